import pytest

from sotopia_env.referential.records import Play
from sotopia_env.referential.tables import gain, recall, tables, win_rate

FIRST, SHARED, THIRD, TIED = (9, 1, 2, 3), (5, 5, 1, 1), (2, 4, 3, 1), (0, 0, 0, 0)


def plays(*results):
    """The target is the first picture. A result is scores, None for an unparsed reply, or an error."""
    return [
        Play(index, [f"{index}{letter}" for letter in "abcd"], 0, "Hm.", **{"error" if each == "x" else "scores": each})
        for index, each in enumerate(results)
    ]


@pytest.mark.parametrize(
    ("scores", "wanted"),
    [(FIRST, [1, 1, 1]), (SHARED, [0.5, 1, 1]), (THIRD, [0, 0, 1]), (TIED, [0.25, 0.5, 0.75]), (None, [0, 0, 0])],
)
def test_recall(scores, wanted):
    assert [recall(plays(scores), k)["mean"] for k in (1, 2, 3)] == wanted


def test_a_failure_is_counted_and_left_out_and_an_unparsed_reply_is_a_miss():
    found = tables({"mine": plays(FIRST, None, "x", TIED)}, 4, None)
    rows = {name: row["recall at 1"] for name, row in found["recall"]["rows"].items()}
    assert (rows["mine"]["mean"], rows["mine"]["n"]) == (pytest.approx(1.25 / 3), 3)
    assert (rows["mine, parsed only"]["mean"], rows["chance"]) == (0.625, 0.25)
    counts = found["rounds"]["rows"]["mine"]
    assert [counts[name] for name in ("ranked", "unparsed", "failed", "all tied")] == [2, 1, 1, 1]


def test_a_perfect_score_on_few_rounds_is_not_certain():
    assert 0.4 < recall(plays(*[FIRST] * 8), 1)["low"] < 0.7


def test_rounds_with_one_target_are_one_cluster():
    assert recall(plays(FIRST) * 5 + plays(THIRD) * 5, 1)["low"] is None


def test_speakers_are_compared_on_the_same_rounds():
    ours, theirs = plays(FIRST, SHARED, THIRD, SHARED, None, "x"), plays(SHARED, SHARED, TIED, THIRD, FIRST, FIRST)
    won, gained = win_rate(ours, theirs[::-1]), gain(ours, theirs[::-1], 1)
    assert (won["mean"], won["n"]) == (2.5 / 4, 4)
    assert (gained["mean"], gained["n"]) == (pytest.approx((0.5 + 0 - 0.25 + 0.5 - 1) / 5), 5)
    assert win_rate(ours, [Play(0, "wxyz", 0, "Hm.", scores=THIRD)])["mean"] is None
