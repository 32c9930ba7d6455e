"""Noisy games whose Shapley values are known. A peer's environment imports this too, so it stays light."""

import math
import random
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from sotopia_env.core.seeds import derive, unit

Floats = NDArray[np.float64]
Value = Callable[[frozenset[int], int], float]
NOISES = ("independent", "half by seed", "by seed and player", "deal or no deal", "faint", "heavy")


def coalitions(n: int) -> NDArray[np.bool_]:
    return (np.arange(2**n)[:, None] >> np.arange(n) & 1).astype(bool)


def brute_force(table: Floats, n: int) -> Floats:
    masks = coalitions(n)
    sizes, weight = masks.sum(axis=1), np.array([1 / (n * math.comb(n - 1, size)) for size in range(n)] + [0])
    return table @ np.where(masks, weight[sizes - 1, None], -weight[sizes, None])


def synthetic_table(family: int, n: int, rng: np.random.Generator) -> Floats:
    """Every coalition's value in one of four families, scaled to a standard deviation of 1."""
    masks = coalitions(n)
    table = masks @ rng.normal(size=n)
    if family == 0:  # teams of two and three that add or cancel
        for _ in range(2 * n):
            table += rng.normal() * masks[:, rng.choice(n, rng.integers(2, 4), replace=False)].all(axis=1)
    elif family == 1:  # diminishing returns
        table = np.sqrt(masks @ rng.exponential(size=n))
    elif family == 2:  # a prize that needs one of two openers and a closer, and that a blunder spoils
        table += 8 * (masks[:, :2].any(axis=1) & masks[:, -1] & ~masks[:, 2])
    else:  # the best point made, and the last word
        last = (masks * np.arange(1, n + 1)).max(axis=1)
        table = (masks * rng.exponential(size=n)).max(axis=1) + rng.normal(size=n + 1)[last]
    scaled: Floats = table / table.std()
    return scaled


def synthetic_game(noise: str, n: int, trial: int) -> tuple[Value, Floats]:
    rng = np.random.default_rng(derive("game", noise, n, trial))
    table = synthetic_table(trial % 4, n, rng)
    if noise == "deal or no deal":  # a third of the coalitions are sure of a deal, or of none
        low, high = np.quantile(table, [1 / 6, 5 / 6])
        table = np.clip((table - low) / (high - low), 0, 1)
    own = random.Random(derive("noise", noise, n, trial)).gauss

    @cache
    def luck(seed: int) -> list[float]:
        gauss = random.Random(seed).gauss
        return [gauss() for _ in range(n)]

    def value(coalition: frozenset[int], seed: int) -> float:
        mean = float(table[sum(1 << player for player in coalition)])
        if noise == "deal or no deal":
            return float(unit(seed, len(coalition)) < mean)
        if noise == "by seed and player":
            return mean + 0.5 * sum(luck(seed)[player] for player in coalition) / math.sqrt(n / 2)
        if noise == "half by seed":
            return mean + 0.5 * (luck(seed)[0] + own()) / math.sqrt(2)
        return mean + {"independent": 0.5, "faint": 0.05, "heavy": 2.0}[noise] * own()

    return value, brute_force(table, n)
