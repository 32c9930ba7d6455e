from random import Random

import pytest

from sotopia_env.stats.differences import clustered_difference


def test_lone_values_get_welchs_error_on_the_smaller_sides_freedom():
    found = clustered_difference([("a", 4), ("b", 6), ("c", 8)], [("d", 1), ("e", 1), ("f", 3), ("g", 3)])
    reach = 4.302653 * (4 / 3 + (4 / 3) / 4) ** 0.5
    assert found == pytest.approx({"mean": 4, "low": 4 - reach, "high": 4 + reach, "n": 7})


def test_too_little_gives_no_figure():
    assert clustered_difference([], [("a", 1)])["mean"] is None
    assert clustered_difference([("a", 3), ("a", 5)], [("b", 1), ("c", 1)]) == {
        "mean": 3,
        "low": None,
        "high": None,
        "n": 4,
    }


def test_the_interval_covers_where_values_share_clusters():
    rng, covered = Random(0), 0
    for _ in range(400):
        sides = [], []
        for cluster in range(30):
            level, side = rng.gauss(0, 1), cluster % 4 == 0
            for _ in range(4):
                sides[side if rng.random() < 0.9 else not side].append((str(cluster), level + rng.gauss(0, 0.3)))
        found = clustered_difference(*sides)
        covered += found["low"] <= 0 <= found["high"]
    assert 0.91 <= covered / 400 <= 0.99
