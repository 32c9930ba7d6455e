import json
from decimal import Decimal

import numpy as np
import pytest

from sotopia_env import InputError, load_scenarios, policy
from sotopia_env.agents.reply import read_reply
from sotopia_env.core import rules
from sotopia_env.core.action import as_action
from sotopia_env.core.episode import Episode, record
from sotopia_env.core.observation import observe
from sotopia_env.core.transcript import move_tag
from tests.properties.inputs import holds, soup
from tests.samples import GAMES, party, played

WORDS = ("offer", "accept", "reject", "propose", "vote", "guess", "yes", "NO", "A", "speak", "leave", "none", "agent_1")
KEYS = ("kind", "price", "food", "option", "choice", "friend", "type", "text", "to", "move", "error")
VALUES = (
    *(None, True, False, 0, 1, -1, 2**70, 1.0, 1.5, 1e300, float("nan"), float("inf"), "1", b"1", 1j, Decimal(1)),
    *(np.int64(1), np.float32(1), np.bool_(True), np.str_("yes"), np.array(1), np.array([1, 2]), (), {1}),
)


def positions(scenario):
    state, play = played(scenario, max_turns=6), policy("scripted:conceder")
    while not state.stop_reason:
        yield state
        state = rules.step(state, as_action(play(observe(state, state.seat))))


STATES = [state for scenario in (party(3), *(load_scenarios(n)[0] for n in GAMES)) for state in positions(scenario)]


def anything(rng, depth=2):
    shape = rng.randrange(6 if depth else 4)
    if shape == 4:
        return [anything(rng, depth - 1) for _ in range(rng.randrange(3))]
    if shape == 5:
        return {rng.choice((*KEYS, 1, None)): anything(rng, depth - 1) for _ in range(rng.randrange(4))}
    return soup(rng, WORDS, 2) if shape < 2 else rng.choice(VALUES)


def in_range(rng, kind, fields):
    values = {
        name: rng.choice(each["options"]) if "options" in each else rng.randint(each["min"], each["max"])
        for name, each in fields.items()
    }
    return {"kind": kind} | values


def any_action_is_refused_or_recorded_and_only_a_legal_move_binds(rng):
    state = rng.choice(STATES)
    observation = observe(state, state.seat)
    move = in_range(rng, *rng.choice([*observation["move_fields"].items()] or [("accept", {})]))
    given = {"text": soup(rng, WORDS, 2), "move": move}
    for _ in range(rng.randrange(3)):
        rng.choice((move, move, given))[rng.choice((*move, *KEYS))] = anything(rng)
    try:
        action = as_action(given if rng.randrange(10) else anything(rng))
    except InputError:
        return
    assert as_action(action) == action
    after = rules.step(state, action)
    turn = after.turns[-1]
    if turn.move:
        fields = observation["move_fields"][turn.move["kind"]]
        assert turn.move["kind"] in observation["legal_moves"] and turn.move.keys() == {"kind", *fields}
        for name, each in fields.items():
            value = turn.move[name]
            assert value in each.get("options", ()) or (type(value) is int and each["min"] <= value <= each["max"])
            assert "options" in each or value == given["move"][name]
    else:
        assert turn.error or not action.move
        assert after.board == state.board or turn.type == "leave"
    stored = json.loads(json.dumps(record(after).to_json(), allow_nan=False))
    again = Episode.from_json(stored, state.setup.scenario).state()
    assert (again.board, again.stop_reason, again.present) == (after.board, after.stop_reason, after.present)


def speech_moves_nothing(rng):
    state = rng.choice(STATES)
    after = rules.step(state, as_action(soup(rng, (*WORDS, *"[] ", "[accept]", '{"move": {"kind": "accept"}}'))))
    assert (after.board, after.present, after.turns[-1].move) == (state.board, state.present, None)


def a_move_of_any_game_is_read_back_from_its_tag(rng):
    options = ("10:30", "Plan B", "a, b", "re: rent", "50", "x-ray", "是")
    limits = ({"options": options}, {"min": -(10**6), "max": 10**6})
    fields = {name: rng.choice(limits) for name in ("time", "Day", "per-head", "x")[: rng.randrange(5)]}
    move = in_range(rng, "meet", fields)
    observation = observe(STATES[0], 0) | {"move_fields": {"meet": fields}}
    assert read_reply(f"{move_tag(move)} Well?", observation) == {"type": "speak", "text": "Well?", "move": move}


PROPERTIES = (
    any_action_is_refused_or_recorded_and_only_a_legal_move_binds,
    speech_moves_nothing,
    a_move_of_any_game_is_read_back_from_its_tag,
)


@pytest.mark.parametrize("check", PROPERTIES)
def test_property(check):
    holds(check, 600)


def test_an_error_that_is_not_text_is_refused():
    with pytest.raises(InputError, match="error must be a str"):
        as_action({"text": "Hi", "error": np.array([1, 2])})
