"""From the gaps of played pairs to values and standard errors."""

from dataclasses import dataclass

import numpy as np

from sotopia_env.savoir.estimator.design import pairs_of_size, size_weight
from sotopia_env.savoir.estimator.surrogate import correct
from sotopia_env.savoir.estimator.types import Floats, Ints, Masks

_FEW = 3
"""Fewer spare observations than this say too little about a variance."""


@dataclass(frozen=True)
class _Rows:
    """For each played pair, its place in the design."""

    size: Ints
    pair: Ints
    """Equal for repeats of one pair."""
    repeats: Ints
    distinct: Floats
    """How many different pairs of its size were played."""


def determined(masks: Masks) -> bool:
    """Whether these pairs fix the values of an additive game, and the total."""
    signs = 2.0 * masks - 1
    return not masks.any(axis=1).all() and np.linalg.matrix_rank(signs.T @ signs, hermitian=True) == masks.shape[1]


def solve(masks: Masks, gaps: Floats, seeds: Ints) -> tuple[Floats, Floats]:
    """Values and standard errors. A row is a pair's smaller side, v(that side) - v(the other), and their seed."""
    n, rows = masks.shape[1], _index(masks)
    # Shapley's formula, with each size's sum over pairs replaced by a mean over those played.
    share = np.array([size_weight(n, size) for size in range(n // 2 + 1)])[rows.size] / rows.distinct / rows.repeats
    weights, residuals = correct(share * (masks.T - rows.size / n), masks, gaps)
    ends = rows.size == 0
    weights -= weights.mean(axis=0) + ends / ends.sum() / n
    return weights @ gaps, _stderr(weights, rows, gaps, residuals, seeds)


def _index(masks: Masks) -> _Rows:
    names: dict[bytes, int] = {}
    pair = np.array([names.setdefault(mask.tobytes(), len(names)) for mask in masks])
    size, repeats = masks.sum(axis=1), np.bincount(pair)[pair]
    return _Rows(size, pair, repeats, np.bincount(size, 1 / repeats).round()[size])


def _stderr(weights: Floats, rows: _Rows, gaps: Floats, residuals: Floats, seeds: Ints) -> Floats:
    """A sandwich estimate, clustered by seed. The more of a size was played, the less its misfit counts."""
    n = len(weights)
    played = rows.distinct / np.array([float(pairs_of_size(n, size)) for size in range(n // 2 + 1)])[rows.size]
    nothing_to_go_by = (played == 1).all() and (rows.repeats == 1).all()
    if nothing_to_go_by or len(gaps) < n + _FEW or len(np.unique(rows.size)) <= n // 2:
        return np.full(n, np.nan)

    errors = np.stack([np.sqrt(1 - played) * residuals, np.sqrt(played) * _noise(rows, gaps, residuals)])
    _, block = np.unique(seeds, return_inverse=True)
    by_block = np.zeros((block.max() + 1, n, 2))
    np.add.at(by_block, block, weights.T[:, :, None] * errors.T[:, None, :])
    parts = (by_block**2).sum(axis=2)
    variance = parts.sum(axis=0)
    # Callers multiply by 1.96, so Student's correction goes in here: t / z is about 1 + 1.2 / degrees of freedom,
    # and Satterthwaite's degrees of freedom are about 3 over this concentration.
    concentration = ((parts / np.where(variance > 0, variance, 1)) ** 2).sum(axis=0)
    stderr: Floats = np.sqrt(variance) * (1 + 0.4 * concentration)
    return stderr


def _noise(rows: _Rows, gaps: Floats, residuals: Floats) -> Floats:
    """Each gap's rollout noise: seen where its pair was repeated, else the part of its residual that repeats allow."""
    repeated = rows.repeats > 1
    means = np.bincount(rows.pair, gaps)[rows.pair] / rows.repeats
    seen = (gaps - means) * np.sqrt(rows.repeats / np.maximum(rows.repeats - 1, 1))
    if len(gaps) - (rows.pair.max() + 1) < _FEW:
        return residuals
    at_size = np.bincount(rows.size, seen**2) / np.maximum(np.bincount(rows.size, repeated), 1)
    noise = np.maximum(at_size, np.mean(seen[repeated] ** 2))
    total = np.bincount(rows.size, residuals**2) / np.bincount(rows.size)
    part = np.divide(noise, total, out=np.ones_like(total), where=total > noise)
    return np.where(repeated, seen, residuals * np.sqrt(part[rows.size]))
