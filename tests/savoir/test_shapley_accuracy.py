"""Seeded, small versions of the benchmark, and the closed forms that the surrogate rests on."""

import numpy as np
import pytest

from benchmarks.estimators import compare, game_episode
from benchmarks.synthetic import brute_force, coalitions, synthetic_game
from sotopia_env.core.seeds import unit
from sotopia_env.savoir import shapley
from sotopia_env.savoir.estimator import surrogate

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("noise", "ratio"), [("independent", 1.3), ("half by seed", 2), ("deal or no deal", 1.3), ("faint", 4)]
)
def test_less_error_than_shap_and_intervals_that_cover(noise, ratio):
    ours, peer, _, covered = np.mean([compare(*synthetic_game(noise, 10, t), t) for t in range(1000, 1032)], axis=0)
    assert peer / ours > ratio
    assert 0.9 <= covered <= 0.99


def test_intervals_cover_on_a_real_game():
    value = game_episode("bargain", ("reciprocator", "hardliner"), "keep_replies", 5)
    exact = shapley(value, 5, 3000, seed=-1).values
    results = [shapley(value, 5, seed=seed) for seed in range(30)]
    assert 0.9 <= np.mean([abs(result.values - exact) <= 1.96 * result.stderr for result in results]) <= 0.99


@pytest.mark.parametrize(("n", "budget"), [(1, None), (3, None), (7, None), (10, 100), (14, 1000), (40, None)])
def test_intervals_cover_at_other_sizes_and_budgets(n, budget):
    team = frozenset(range(min(n, 3)))

    def value(coalition, seed):  # luck of the coalition's own, and luck that follows the seed and one player
        return 2 * (team <= coalition) + unit(seed, hash(coalition)) + (unit(seed, 0) - 0.5) * (0 in coalition)

    exact = [2 / len(team) * (player in team) for player in range(n)]
    results = [shapley(value, n, budget, seed) for seed in range(400 // n)]
    assert 0.9 <= np.mean([abs(result.values - exact) <= 1.96 * result.stderr for result in results]) <= 0.99


def test_luck_that_follows_the_seed_and_the_length_mostly_cancels():
    def error(luck):
        return np.mean([np.var(shapley(luck, 10, seed=seed).values) for seed in range(10)])

    by_length = error(lambda coalition, seed: unit(seed, len(coalition)))
    assert by_length < error(lambda coalition, seed: unit(seed, hash(coalition))) / 3


@pytest.mark.parametrize("n", [3, 6, 7])
def test_the_surrogates_values_are_those_of_its_game(n):
    masks = coalitions(n)
    smaller = np.flatnonzero(2 * masks.sum(axis=1) <= n)
    covariance, values = surrogate._process(masks[smaller], np.arange(len(smaller)))
    table = np.zeros((len(smaller), 2**n))
    table[:, smaller], table[:, 2**n - 1 - smaller] = covariance.T / 2, -covariance.T / 2
    exact = brute_force(table, n)
    assert values == pytest.approx(exact.T - exact.mean(axis=1), abs=1e-12)
