"""Quick forms of the checks in docs/credit.md."""

from statistics import fmean

import pytest

from benchmarks import coverage, planted, regret
from benchmarks.alternatives import positions
from benchmarks.regret import Tried


def choices(source, count, **settings):
    return [regret.tried(source, each, **settings) for each in positions(source, "validation", count)]


def test_the_measures_count_ties_and_reversals_against_credit():
    choice = {"best": Tried(3, 1), "tied": Tried(2, 1), "close": Tried(1.9, 0), "reversed": Tried(0, 0.5)}
    assert regret.in_order([choice]) == [False, True, True, True, False]
    assert regret.regret(choice) == 0.5


@pytest.mark.slow
@pytest.mark.parametrize("source", ["bargain?no_deal=0", "split?rules=dond", "mutual_friend"])
def test_the_best_credited_action_pays_and_a_pass_earns_what_small_talk_does(source):
    found = choices(source, 8)
    assert fmean(regret.in_order(found)) >= 0.95
    assert fmean(map(regret.regret, found)) <= 0.1
    assert fmean(map(abs, regret.idle_gaps(found))) < 0.02


@pytest.mark.slow
def test_the_published_replay_favours_a_pass():
    assert fmean(regret.idle_gaps(choices("bargain?no_deal=0", 8, replay="keep_replies"))) > 0.1


@pytest.mark.slow
def test_planted_causes_are_found_and_share_their_credit_where_prefix_values_do_not():
    one, two = (planted.credited(causes, 4, "validation") for causes in (1, 2))
    assert planted.found(planted.paying(one + two)) == 1
    assert planted.earlier_share(two) == pytest.approx(0.5, abs=0.05)
    assert planted.earlier_share(planted.credited(2, 2, "validation", method="expected_utility")) < 0.1


@pytest.mark.slow
def test_intervals_cover_the_exact_values():
    assert 0.85 <= fmean(coverage.covered("split", 20, "validation")) < 1
