"""From rewards and credit to the advantage of each turn."""

import math

import pytest

from sotopia_env.training.grpo.advantages import with_advantages


def advantages(*samples):
    """A sample is a group, a role, a reward, and a number of turns or their credit."""
    entries = [
        {"group": group, "agent": role, "role": role, "reward": reward}
        | ({"replies": [""] * turns} if isinstance(turns, int) else {"replies": [""] * len(turns), "credit": turns})
        for group, role, reward, turns in samples
    ]
    return [entry["advantages"] for entry in with_advantages(entries)]


def scaled(*gains):
    spread = math.sqrt(sum(gain**2 for turns in gains for gain in turns) / sum(map(len, gains)))
    return [pytest.approx([gain / spread for gain in turns], abs=1e-3) for turns in gains]


def test_an_outcome_is_compared_with_the_rest_of_its_group_and_scaled_over_the_step():
    found = advantages((0, "a", 1, 2), (0, "a", 2, 1), (0, "a", 6, 1), (1, "a", 9, 1), (1, "a", 9.5, 1))
    assert found == scaled([-3, -3], [-1.5], [4.5], [-0.5], [0.5])


def test_a_role_is_scaled_by_its_own_spread_and_at_least_by_that_of_all():
    found = advantages((0, "a", 1, 1), (0, "b", 107, 1), (0, "a", 2, 1), (0, "b", 100, 1))
    assert [turn for (turn,) in found] == pytest.approx([-1 / 5, 1, 1 / 5, -1], abs=1e-3)


def test_credit_is_centred_for_each_role():
    found = advantages((0, "a", 5, [7, 1]), (0, "b", 5, [17, 23]), (1, "a", 5, [1, 7]), (1, "b", 5, []))
    assert found == scaled([3, -3], [-3, 3], [-3, 3], [])


def test_a_sample_with_no_reward_counts_for_nothing():
    assert advantages((0, "a", None, 2), (0, "a", 4, 1), (0, "a", 6, 1)) == [[0, 0], *scaled([-1], [1])]
    assert advantages((0, "a", None, 1), (0, "a", 4, [1, 3])) == [[0], *scaled([-1, 1])]
    assert advantages((0, "a", None, 1), (0, "a", 4, 1)) == [[0], [0]]


def test_equal_rewards_give_exactly_nothing():
    assert advantages(*[(0, "a", 0.1 + 0.2, 1)] * 7) == [[0]] * 7
