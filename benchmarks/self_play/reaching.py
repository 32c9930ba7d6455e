"""When a learning curve reaches the outcome reward's final score."""

import math
from itertools import pairwise

import numpy as np

from sotopia_env.stats.means import RESAMPLES, Estimate

Curves = np.ndarray
"""By seed and point, the cost so far and the payoff. The first point is the start."""


def first_crossing(curves: Curves, target: float) -> float:
    """The cost at which the mean curve, with straight lines between its points, first has that payoff."""
    curve = curves.mean(axis=0).tolist()
    if curve[0][1] >= target:
        return 0.0
    for (before, low), (after, high) in pairwise(curve):
        if high >= target:
            return before + (after - before) * (target - low) / (high - low)
    return math.inf


def final_score(curves: Curves) -> float:
    return float(curves.mean(axis=0)[-1, 1])


def cost_ratio(curves: Curves, outcome: Curves) -> Estimate:
    """The cost of reaching the outcome's final score, over the outcome's own cost of first reaching it.

    So a longer run of the outcome, once it is level, flatters no other. Never reaching it costs infinitely much, and
    so does a target that is no gain on the start. The interval resamples each side's seeds, and so the target too.
    """

    def ratio(own: Curves, other: Curves) -> float:
        cost = first_crossing(other, target := final_score(other))
        return first_crossing(own, target) / cost if cost else math.inf

    random = np.random.default_rng(0)
    draws = [ratio(*(random.choice(each, len(each)) for each in (curves, outcome))) for _ in range(RESAMPLES)]
    low, high = np.quantile(draws, (0.025, 0.975), method="nearest").tolist()
    return Estimate(mean=ratio(curves, outcome), low=low, high=high, n=len(curves))
