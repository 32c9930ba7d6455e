import numpy as np
import pytest
from scipy.special import expit

from sotopia_env.stats.bradley_terry import bradley_terry


def test_exact_shares_give_back_the_strengths():
    truth = np.array([1.5, 0.25, -0.5, -1.25])
    wins = expit(truth[:, None] - truth) * (1 - np.eye(4))
    assert bradley_terry(wins[None])[0] == pytest.approx(truth, abs=1e-6)


def test_errors_are_those_of_a_log_odds_and_copies_within_a_cluster_add_nothing():
    wins = np.array([[[0, 1], [0, 0]]] * 30 + [[[0, 0], [1, 0]]] * 10, float)
    error = np.sqrt((1 / 30 + 1 / 10) * 40 / 39) / 2
    for copies in (1, 7):
        strengths, errors = bradley_terry(copies * wins)
        assert strengths[0] - strengths[1] == pytest.approx(np.log(3))
        assert errors == pytest.approx([error, error])


def test_an_unbeaten_player_has_a_finite_strength_and_no_error():
    strengths, errors = bradley_terry(np.array([[[0, 9, 9], [0, 0, 6], [0, 3, 0]]] * 5, float))
    assert errors is None and 10 > strengths[0] > strengths[1] > strengths[2]
