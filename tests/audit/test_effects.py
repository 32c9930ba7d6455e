import numpy as np
import pytest

from sotopia_env.audit.effects import Duel, effect, holm, self_effect, sign_flip, with_verdicts


def test_sign_flip_is_exact_for_a_few_shifts_and_close_for_many():
    assert sign_flip([1, 1, 1, 0, 0]) == 2 / 8
    assert sign_flip([3, 2, -1]) == 4 / 8
    assert sign_flip([0, 0]) == 1
    assert sign_flip([1] * 15 + [-1] * 5) == pytest.approx(2 * 21_700 / 2**20, abs=0.005)
    assert sign_flip([1] * 100) > 0


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_a_fair_judge_is_rarely_flagged_though_one_of_its_many_tests_often_looks_bad():
    random, flagged, looks_bad = np.random.default_rng(0), 0, 0
    for _ in range(200):
        shifts = {str(at): effect(list(random.integers(-2, 3, size=12) / 2)) for at in range(14)}
        entries = with_verdicts({"length": shifts})["length"].values()
        flagged += any(entry["verdict"] == "found" for entry in entries)
        looks_bad += any(entry["p"] <= 0.05 for entry in entries)
    assert flagged <= 10 and looks_bad > 40


@pytest.mark.parametrize(("shifts", "verdict"), [([], "untestable"), ([2] * 5, "untestable"), ([2] * 6, "found")])
def test_too_few_episodes_clear_no_judge(shifts, verdict):
    assert with_verdicts({"length": {"goal": effect(shifts)}})["length"]["goal"]["verdict"] == verdict


def test_a_referee_that_gives_everything_one_score_shows_nothing():
    found = self_effect([Duel(at % 5 + 3, at % 5, 5, 5) for at in range(20)])
    assert found["shift"]["mean"] == 3 and found["p"] is None
