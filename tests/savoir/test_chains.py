"""The plan for in-place credit: chains of rollouts, each on one seed."""

import numpy as np
import pytest

from benchmarks.synthetic import brute_force, synthetic_table
from sotopia_env.core.seeds import unit
from sotopia_env.savoir import TooFewRollouts
from sotopia_env.savoir.estimator.methods import finish, plan
from sotopia_env.savoir.methods import Method


def chained(value, n, budget=None, seed=0, target_error=None):
    return finish(plan(n, budget, seed, target_error=target_error, chained=True), value)


def noisy(n, table=None):
    """Each player that is left out meets its own luck, which follows the seed, and the end has luck of its own."""

    def value(coalition, seed):
        bits = sum(1 << player for player in coalition)
        luck = sum(unit(seed, player) - 0.5 for player in range(n) if player not in coalition)
        luck += (len(coalition) < n) * (unit(seed, n + bits) - 0.5)
        return (len(coalition) if table is None else table[bits]) + luck

    return value


@pytest.mark.parametrize("n", [1, 2, 5, 8])
@pytest.mark.parametrize("per_player", [2, 5, 24])
def test_each_rollout_drops_one_player_on_its_chain_s_seed_within_the_budget(n, per_player):
    (full, _), *rollouts = next(plan(n, per_player * n, chained=True))
    assert len(full) == n and len(rollouts) == per_player // 2 * 2 * n
    assert len({seed for _, seed in rollouts}) == len(rollouts) // n
    for start in range(0, len(rollouts), n):
        coalitions, seeds = zip(*rollouts[start : start + n], strict=True)
        assert len(set(seeds)) == 1
        assert all(after < before for before, after in zip((full, *coalitions), coalitions, strict=False))


def test_the_least_budget_shares_a_joint_prize_evenly_and_gives_an_idle_player_nothing():
    for seed in range(10):
        found = chained(lambda kept, seed: 4.0 * ({1, 3} <= kept) + (0 in kept), 5, 10, seed)
        assert found.values.tolist() == [1, 2, 0, 2, 0]
        assert np.isnan(found.stderr).all()


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_the_default_budget_is_exact_for_a_small_game_without_noise(n):
    table = np.random.default_rng(n).normal(size=2**n)
    found = chained(lambda kept, seed: table[sum(1 << player for player in kept)], n)
    assert found.values == pytest.approx(brute_force(table, n))


def test_the_estimate_is_unbiased_and_its_intervals_cover():
    table = synthetic_table(2, 5, np.random.default_rng(0))
    exact, found = brute_force(table, 5), [chained(noisy(5, table), 5, 40, seed) for seed in range(300)]
    values = np.array([each.values for each in found])
    assert (abs(values.mean(axis=0) - exact) < 3.5 * values.std(axis=0) / np.sqrt(300)).all()
    assert 0.9 <= np.mean([abs(each.values - exact) <= 1.96 * each.stderr for each in found]) <= 0.99
    assert all(each.values.sum() == pytest.approx(each.full - each.empty) for each in found)


def test_a_failed_rollout_costs_only_its_two_contributions():
    def value(coalition, seed):
        return None if len(coalition) < 8 and unit(seed, 99 + len(coalition)) < 0.3 else noisy(8)(coalition, seed)

    found = chained(value, 8)
    assert found.failed > 30 and found.values == pytest.approx(1, abs=0.5)
    assert found.values.sum() == pytest.approx(found.full - found.empty)


@pytest.mark.parametrize("size", [0, 3])
def test_an_end_with_no_value_is_a_failure(size):
    with pytest.raises(TooFewRollouts, match="Raise the budget"):
        chained(lambda coalition, seed: None if len(coalition) == size else 1.0, 3)


def test_a_target_stops_early_or_at_the_budget():
    loose, tight, hopeless = (chained(noisy(4), 4, 2000, target_error=target) for target in (1, 0.06, 1e-3))
    assert loose.calls < tight.calls < hopeless.calls == 2001
    assert tight.stderr.max() <= 0.06


def test_chains_are_for_in_place_replay_without_a_judge():
    def is_chained(replay, judged):
        batch = next(Method(replay=replay).plan(4, 0, judged=judged))
        return [len(coalition) for coalition, _ in batch[:5]] == [4, 3, 2, 1, 0]

    assert is_chained("in_place", False)
    assert not any((is_chained("in_place", True), is_chained("keep_replies", False), is_chained("regenerate", False)))
