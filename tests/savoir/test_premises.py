"""In place, a member of the coalition is drawn afresh once what it rested on is gone."""

import pytest

from sotopia_env.core import rules
from sotopia_env.core.action import as_action
from sotopia_env.core.episode import record
from sotopia_env.savoir import credit_episodes
from sotopia_env.savoir.in_place import InPlace
from sotopia_env.scenarios.library import load_scenarios

BARGAIN, FRIEND = (load_scenarios(name, "train").pick(0) for name in ("bargain?no_deal=0", "mutual_friend"))
LOW = BARGAIN.game.low


def move(kind, **fields):
    return {"text": "So.", "move": {"kind": kind, **fields}}


def after(scenario, *actions):
    state = rules.start(scenario, 0, 4)
    for action in actions:
        state = rules.step(state, as_action(action))
    return state


@pytest.mark.parametrize(
    ("scenario", "recorded", "same", "gone"),
    [
        (
            BARGAIN,
            ["Hi.", move("offer", price=LOW), move("accept")],
            ["Hello.", move("offer", price=LOW)],
            ["Hello.", move("offer", price=LOW + 1)],
        ),
        (
            BARGAIN,
            [move("offer", price=LOW), "Hm.", move("withdraw")],
            [move("offer", price=LOW + 1), "Hm."],
            ["Hello.", "Hm."],
        ),
        (FRIEND, [move("guess", friend=1), "Hm.", "Over to you."], [move("guess", friend=2), "Hm."], ["Hi.", "Hm."]),
    ],
    ids=["other terms", "now illegal", "had no move"],
)
def test_a_turn_stands_until_its_premise_is_gone(scenario, recorded, same, gone):
    replay = InPlace(record(after(scenario, *recorded)))
    assert replay.slot(after(scenario, *same), 0).kept == as_action(recorded[2])
    assert replay.slot(after(scenario, *gone), 0).kept is None


def test_a_move_that_was_illegal_in_the_episode_stays_void():
    replay = InPlace(record(after(BARGAIN, "Hi.", "Hm.", move("accept"))))
    kept = replay.slot(after(BARGAIN, "Hello.", move("offer", price=LOW)), 0).kept
    assert (kept.text, kept.move) == ("So.", None)


def test_closing_is_not_blamed_when_the_partners_price_follows_the_words():
    """Any price closes the deal, and the greeting moves it by $1. A voided acceptance would lose the whole deal."""
    middle = (BARGAIN.game.cost + BARGAIN.game.value) // 2

    def partner(seen):
        return move("offer", price=middle + (seen["history"][0]["text"] == "Hi."))

    def closer(seen):
        return move("accept") if seen["history"] else "Hello."

    episode = record(after(BARGAIN, "Hi.", move("offer", price=middle + 1), move("accept")))
    (credited,) = credit_episodes([episode], [closer, partner], only="agent_0")
    greeting, closing = credited.credit["agent_0"]["values"]
    assert abs(greeting) == pytest.approx(5 / (BARGAIN.game.high - LOW))
    assert closing == pytest.approx(0, abs=1e-9)
