import pytest

from sotopia_env.stats.significance import holm, sign_flip


def test_sign_flip_is_exact_for_a_few_shifts_and_close_for_many():
    assert sign_flip([1, 1, 1, 0, 0]) == 2 / 8
    assert sign_flip([3, 2, -1]) == 4 / 8
    assert sign_flip([0, 0]) == 1
    assert sign_flip([1] * 15 + [-1] * 5) == pytest.approx(2 * 21_700 / 2**20, abs=0.005)
    assert sign_flip([1] * 100) > 0


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
