"""A model is told all that a code policy can read."""

import json
import re
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import pairwise

import pytest

from sotopia_env import chat, load_scenarios, read_episodes, run
from sotopia_env.core import rules
from sotopia_env.core.action import as_action
from sotopia_env.core.observation import observe
from sotopia_env.games.bargain import Bargain
from sotopia_env.runs import resuming
from sotopia_env.runs.turns import played_turns
from sotopia_env.training.grpo.datasets import NewEpisodes
from sotopia_env.training.shortening import shorter_chats
from tests.chat_server import ChatServer
from tests.games.playing import after, move, scenarios
from tests.games.test_own import _bargain_file, trust  # noqa: F401

pytestmark = pytest.mark.usefixtures("trust")


@pytest.fixture
def source(tmp_path):
    return f"py:{tmp_path / 'trust.py'}:Trust"


def asked(state, seat, style="full"):
    return [each["content"] for each in chat(observe(state, seat), style) if each["role"] == "user"]


def test_a_model_is_shown_what_changes_in_its_own_view_and_its_legal_moves(source):
    scenario = load_scenarios(source)[0]
    coins, factor = scenario.game.coins, scenario.game.factor
    state = after(rules.start(scenario), (0, "Hm."), (1, "Well?"), (0, move("send", coins=4)))
    first, second = asked(state, 1)
    assert f'(State: {{"name": "trust", "coins": {coins}, "sent": null, "factor": {factor}}})' in first
    assert "Legal moves: none." in first and "Legal moves: repay." in second and '(State: {"sent": 4})' in second
    assert ["Legal moves" in each for each in asked(state, 0)] == [False, False, True]
    assert "factor" not in "".join(asked(state, 0))
    seen = observe(state, 1)
    assert next(shorter_chats(chat(seen))) == chat(seen, drop=1)


@pytest.mark.parametrize("order", ["round_robin", "random", "simultaneous"])
def test_the_chat_only_grows(source, order):
    state, chats = rules.start(load_scenarios(f"{source}?order={order}")[0]), ([], [])
    while not state.stop_reason:
        seen = observe(state, state.seat)
        chats[state.seat].append(chat(seen))
        sends = state.seat == 0 and len(chats[0]) == 2
        state = rules.step(state, as_action(move("send", coins=2) if sends else "Hm."))
    for each in chats:
        assert len(each) > 3 and all(later[: len(earlier)] == earlier for earlier, later in pairwise(each))
        assert str(each[-1]).count('"sent": 2') == 1


def told(value):
    """The words and numbers in a view's values. A table's keys are words too, but a record's are not."""
    if isinstance(value, dict):
        is_table = not any(isinstance(each, str) for each in value.values())
        return [*(value if is_table else ()), *told([*value.values()])]
    if isinstance(value, list):
        return [word for each in value for word in told(each)]
    return [] if value is None or isinstance(value, bool) else [str(value)]


@pytest.mark.parametrize(
    "name",
    [
        *("bargain", "split", "split?rules=casino", "split?rules=dond", "split?issues=5", "persuade"),
        *("committee?parties=5&options=6", "mutual_friend", "mutual_friend?errors=0.3"),
    ],
)
def test_a_game_that_shows_no_view_tells_it_in_the_briefing(name):
    for scenario in load_scenarios(name)[:20]:
        state = rules.start(scenario)
        for seat in state.present:
            seen = observe(state, seat)
            text = str(chat(seen, "compact"))
            # A role is told by the goal, and a majority by the number of members.
            view = [value for key, value in seen["game"].items() if key not in ("name", "role", "majority")]
            assert told(view) and {*told(view)} <= {*re.findall(r"\w+", text)} and "State:" not in text


def test_other_text_or_another_view_for_a_built_in_game_is_shown(tmp_path):
    @dataclass(frozen=True)
    class Tipped(Bargain):
        name = "tipped"

        def view(self, board, seat):
            return {"tip": self.value}

    (filed,) = load_scenarios(
        _bargain_file(tmp_path, "{name: bargain, fields: {low: 1, high: 9, cost: 3, value: 7, seller: 0}}")
    )
    assert '"limit": 3' in asked(rules.start(filed), 0)[0]
    tipped = replace(scenarios(Bargain, 1)[0], game=Tipped(1, 9, 3, 7, 0))
    assert '"tip": 7' in asked(rules.start(tipped), 0)[0]


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.filterwarnings("ignore:.*keeps that prompt")
def test_a_folder_keeps_one_prompt_and_its_rows_are_what_the_model_saw(source, tmp_path, monkeypatch, is_old):
    out, sent = tmp_path / "run", []

    def reply(request):
        sent.append(json.dumps(request["messages"]))
        return "[send 2] Here."

    with closing(ChatServer(reply)) as server:
        play = lambda out, count: run(source, f"m@{server.url}", out, episodes=count, max_turns=4)  # noqa: E731
        with monkeypatch.context() as patch:
            if is_old:
                patch.setattr("sotopia_env.runs.task.record_defaults", lambda log: None)
            play(out, 1)
        play(out, 2)
        assert sorted(sent) == sorted(json.dumps(each.chat("full")) for each in played_turns(out))
        resuming.pass_on_prompt(tmp_path, tmp_path / "next")
        play(tmp_path / "next", 1)
    assert ["State:" in each for each in sent] == [not is_old] * 12
    assert [each.scenario.shows_plain_view for each in read_episodes(out)] == [not is_old] * 2


def test_a_training_goes_on_with_the_prompt_that_it_began_with(source):
    starts = NewEpisodes(source, None, None, None, False)
    starts.keep_prompt(begun := starts.identity())
    assert "State:" in asked(starts.start(0, 0).state, 0)[0]
    del begun["shows_view"]
    starts.keep_prompt(begun)
    assert "State:" not in asked(starts.start(0, 0).state, 0)[0] and starts.identity() == begun
