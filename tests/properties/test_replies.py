import json
import re

import pytest

from sotopia_env import Character, Scenario, load_scenarios
from sotopia_env.agents.reply import read_reply, write_reply
from sotopia_env.core import rules
from sotopia_env.core.action import ACT, GESTURE, LEAVE, SPEAK, as_action
from sotopia_env.core.observation import observe
from sotopia_env.core.transcript import line
from tests.properties.inputs import growth, holds, soup
from tests.samples import GAMES, played

TOKENS = (
    *'[]{}":,=` \n.!*<>a5',
    *("[offer", "[accept]", "[vote yes]", "[guess 1]", "[leave]", "[pass]", "[say]", "[action ", "[to ", "[to Bo]"),
    *("price", "food=", " and ", "Bo", "Ana", "1,000", "-", '{"text": "', '", "move": {"kind": "accept"}}', '"to"'),
    *("```", "```json\n", "<think>", "</think>", "[THINK]", "<|im_end|>", '"\nBo [accept]: "', "\\u"),
)
NAMES = ("Ana", "Bo", "Lee, MD", "Sales and Marketing")
TABLE = played(Scenario("table", "A table.", tuple(Character(name, "Talk.") for name in NAMES)))
STATES = (TABLE, *(played(load_scenarios(name)[0]) for name in GAMES))
OPEN, BARGAIN = observe(TABLE, 0), observe(STATES[1], 0)


def reply(state, text):
    return rules.step(state, as_action(read_reply(text, observe(state, state.seat))))


def any_reply_is_one_turn_on_one_line(rng):
    state, text = rng.choice(STATES), soup(rng, TOKENS)
    after = reply(state, text)
    (turn,) = after.turns
    assert turn.seat == state.seat
    assert turn.type != "invalid" or turn.error
    assert turn.move or turn.type == LEAVE or after.board == state.board
    assert not turn.move or "[" in text or "{" in text
    heard = observe(after, 1)
    for entry in heard["history"]:
        (shown,) = line(entry, heard["names"]).splitlines()
        assert "<|" not in shown and shown.encode()
        assert not turn.text or not entry["text"] or json.loads(shown.partition(": ")[2]) == joined(turn.text)


def joined(text):
    """JSON reads two halves of a character as the character."""
    return json.loads(json.dumps(text))


def words_change_nothing_else_in_a_turn(rng):
    observation, text = rng.choice((OPEN, BARGAIN)), joined(soup(rng, TOKENS)).strip() or "Hi"
    others = [agent for agent in observation["names"] if agent != "agent_0"]
    turn = {
        "type": rng.choice((SPEAK, GESTURE, ACT, LEAVE)),
        "text": text,
        "to": [agent for agent in others if not rng.randrange(3)],
        "move": {"kind": "offer", "price": BARGAIN["move_fields"]["offer"]["price"]["max"]}
        if observation is BARGAIN and rng.randrange(2)
        else None,
    }
    state = TABLE if observation is OPEN else STATES[1]
    assert observe(reply(state, write_reply(turn, observation)), 0) == observe(rules.step(state, as_action(turn)), 0)


def a_json_action_is_read_as_it_stands(rng):
    text = joined(soup(rng, TOKENS)) or "Hi"
    action = {"type": SPEAK, "text": text, "to": ["Bo"], "move": rng.choice((None, {"kind": "accept"}))}
    if not re.search("think|thought|reasoning|channel", text, re.I):  # a thought is cut out wherever it stands
        assert read_reply(json.dumps(action), BARGAIN) == action


def what_follows_a_whisper_is_not_said_aloud(rng):
    opening = rng.choice(("[to Bo] ", "[to Bo ", "[whisper to Bo]\n", "[to "))
    text = f"{opening}{soup(rng, TOKENS, 6)} PRIVATE {soup(rng, TOKENS, 4)}"
    after = reply(TABLE, text)
    if not re.search(r"</|\[/", text):  # a thought that is only closed takes the tag with it
        assert "PRIVATE" not in str(observe(after, 2)["history"]) or 2 in after.turns[0].to, text


PROPERTIES = (
    any_reply_is_one_turn_on_one_line,
    words_change_nothing_else_in_a_turn,
    a_json_action_is_read_as_it_stands,
    what_follows_a_whisper_is_not_said_aloud,
)


@pytest.mark.parametrize("check", PROPERTIES)
def test_property(check):
    holds(check, 600)


@pytest.mark.parametrize(
    "text",
    [
        "[to Bo\nPRIVATE",
        "[to ,] PRIVATE",
        '[to Bo] ```json\n{"text": "PRIVATE"}\n```',
        '{"text": "PRIVATE", "to": "Bo", "recipient": null}',
    ],
)
def test_a_whisper_in_bad_form_is_not_said_aloud(text):
    assert "PRIVATE" not in str(observe(reply(TABLE, text), 2))


@pytest.mark.parametrize("text", ["[offer price=50 price=60]", "[offer 50 or price=60]", "[offer 50.000]"])
def test_a_number_in_doubt_is_not_offered(text):
    assert read_reply(text, BARGAIN)["move"] not in ({"kind": "offer", "price": 50}, {"kind": "offer", "price": 60})


def test_tags_inside_a_sentence_take_linear_time():
    assert growth(lambda text: read_reply(text, BARGAIN), "😀" * 400 + " [accept] ", 100) < 4
