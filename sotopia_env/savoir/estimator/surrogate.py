"""A cheap stand-in for the game, whose Shapley values are known: a control variate for the choice of coalitions.

It is additive, plus a Gaussian process for what players do together. What it fits is a pair's gap,
v(coalition) - v(complement), since Shapley values depend on nothing else.
"""

from functools import lru_cache

import numpy as np

from sotopia_env.savoir.estimator.types import Floats, Ints, Masks

_ROWS = 400
"""The process costs the cube of its rows, so it is fitted to no more than this, evenly spaced."""
_ROUGHNESS = 4.0
"""Higher gives more weight to interactions of many players."""
_SLOPE = 20.0
"""Beside interactions, the weight of players' effects that change with the coalition's size."""
_STRENGTHS = np.logspace(-2, 2, 13)
"""Candidates for the variance of the process over that of the noise."""


def correct(weights: Floats, masks: Masks, gaps: Floats) -> tuple[Floats, Floats]:
    """Better weights from gaps to centred values, and each gap's residual as if it had been left out of the fit.

    The new weights give the surrogate's own values, plus the old weights' estimate of what it misses. So where
    the old ones are exact, nothing changes.
    """
    rows, n = masks.shape
    signs = 2.0 * masks - 1
    additive = np.linalg.solve(signs.T @ signs, signs.T)
    weights = weights + (np.eye(n) - 1 / n - weights @ signs) @ additive
    if rows == n:
        return weights, np.full(rows, np.nan)

    fitted = np.linspace(0, rows - 1, min(rows, _ROWS)).round().astype(int)
    covariance, values = _process(masks, fitted)
    strength, precision = _fit(covariance[fitted], signs[fitted], gaps[fitted])
    weights[:, fitted] += strength * (values - weights @ covariance) @ precision

    rest = gaps - strength * covariance @ (precision @ gaps[fitted])
    kept = np.ones(rows)  # the share of a row's error that stays in its residual
    kept[fitted] = np.maximum(precision.diagonal(), 1e-9)
    return weights, (rest - signs @ (additive @ rest)) / kept


def _process(masks: Masks, fitted: Ints) -> tuple[Floats, Floats]:
    """The covariance of every row with the fitted ones, and the centred Shapley values of each of its columns."""
    n = masks.shape[1]
    signs, sizes = 2.0 * masks - 1, masks.sum(axis=1)
    centred = masks - sizes[:, None] / n
    rate, contrasts = _interactions(n)
    scale = np.sinh(rate * n)
    extremity = (1 - 2 * np.arange(n // 2 + 1) / n) ** 2
    slopes = extremity[sizes, None] * centred

    covariance = np.sinh(rate * signs @ signs[fitted].T) / scale
    covariance += _SLOPE / n * slopes @ slopes[fitted].T
    values = contrasts[sizes[fitted]] * centred[fitted].T / scale
    values += _SLOPE / n * extremity[1:].sum() / max(n - 1, 1) * slopes[fitted].T
    return covariance, values


@lru_cache(maxsize=64)
def _interactions(n: int) -> tuple[float, Floats]:
    """The rate in sinh(rate * agreement with T), and for each size of T how far a member's value exceeds another's.

    The exponential is a product over players, so Owen's integral for its Shapley values is of a polynomial,
    which Gauss-Legendre quadrature gives exactly.
    """
    rate = _ROUGHNESS / max(n, 4)
    nodes, weights = np.polynomial.legendre.leggauss(n // 2 + 1)
    inside, outside = np.cosh(rate) + nodes * np.sinh(rate), np.cosh(rate) - nodes * np.sinh(rate)
    sizes = np.arange(n // 2 + 1)[:, None]
    others = inside ** (sizes - 1) * outside ** (n - sizes - 1)
    return rate, np.sinh(rate) * np.cosh(rate) * others @ weights


def _fit(covariance: Floats, signs: Floats, gaps: Floats) -> tuple[float, Floats]:
    """The likeliest strength, and the inverse covariance with the additive part left free (restricted likelihood)."""
    additive = signs @ np.linalg.pinv(signs.T @ signs, 1e-10, hermitian=True) @ signs.T
    rest = np.eye(len(gaps)) - additive
    # The additive directions get the eigenvalue -1, which tells them from the others.
    spectrum, basis = np.linalg.eigh(rest @ covariance @ rest - additive)
    spectrum, basis = spectrum[spectrum > -0.5], basis[:, spectrum > -0.5]
    variances = 1 + _STRENGTHS[:, None] * spectrum
    misfit = ((gaps @ basis) ** 2 / variances).sum(axis=1)
    best = np.argmin(np.log(variances).sum(axis=1) + len(spectrum) * np.log(misfit + np.finfo(float).tiny))
    return _STRENGTHS[best], basis / variances[best] @ basis.T
