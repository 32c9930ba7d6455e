"""Permutation sampling, for a game whose rollouts share calls and luck, and whose full coalition is known for free.

A chain drops the players one by one, on one seed. Each rollout then repeats the last one up to the player just dropped,
so it pays only for what follows, and the luck that the two share cancels in that player's marginal contribution.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from sotopia_env.core.seeds import derive, draw
from sotopia_env.savoir.estimator.types import Batch, Estimate, Floats, Ints, Masks, Plan, TooFewRollouts
from sotopia_env.stats.means import Z95, t_quantile

_FIRST, _MARGIN = 12, 1.5
"""Towards a target: the chains of the first batch, and how far later ones aim beyond what seems needed."""


def plan(n: int, budget: int, seed: int, target_error: float | None) -> Plan:
    """A chain takes n rollouts, and chains come in twos. The full coalition is asked for once, beyond the budget."""
    most, stream = budget // (2 * n) * 2, derive("rollouts", seed)
    source, orders, values = _orders(n, seed), list[tuple[int, ...]](), list[float | None]()
    goal = most if target_error is None else min(most, _FIRST)
    while True:
        batch: Batch = [] if orders else [(frozenset(range(n)), draw(stream, 0))]
        for order in itertools.islice(source, goal - len(orders)):
            batch += [(frozenset(order[dropped:]), draw(stream, len(orders))) for dropped in range(1, n + 1)]
            orders.append(order)
        values += yield batch
        estimate = _estimate(np.array(orders), np.array(values, dtype=float))
        if target_error is None or goal == most:
            break
        excess = math.nan if estimate is None else float(estimate.stderr.max()) / target_error
        if excess <= 1:
            break
        goal = 2 * math.ceil(min(most, goal * _MARGIN * (2 if math.isnan(excess) else excess * excess)) / 2)
    if estimate is None:
        raise TooFewRollouts(
            f"{values.count(None)} of {len(values)} rollouts failed, and the rest do not determine {n} values: each "
            "player needs a rollout with it and one without. Raise the budget, or fix the cause of the failures."
        )
    return estimate


def _orders(n: int, seed: int) -> Iterator[tuple[int, ...]]:
    """Random orders, each followed by its reverse, so that any two players share evenly what they earn together.

    They are the rows of Williams squares, in which each player has each place, and each neighbour, equally often.
    None comes twice before all have come once.
    """
    rng = np.random.default_rng(derive("orders", seed))
    zigzag = np.array([(place + 1) // 2 * (-1) ** place for place in range(n)])
    while True:
        used: set[tuple[int, ...]] = set()
        while len(used) < math.factorial(n):
            players = rng.permutation(n)
            for shift in rng.permutation(n if n % 2 else n // 2):
                if (order := tuple(players[(zigzag + shift) % n].tolist())) not in used:
                    used.update(pair := (order, order[::-1]))
                    yield from pair


def _estimate(orders: Ints, values: Floats) -> Estimate | None:
    """Each player's mean marginal contribution, over the chains in which both of its rollouts have a value."""
    full, table = values[0], values[1:].reshape(orders.shape)
    gains = np.take_along_axis(-np.diff(table, prepend=full), orders.argsort(axis=1), axis=1)
    seen, failed = ~np.isnan(gains), int(np.isnan(values).sum())
    if np.isnan(full) or np.isnan(table[:, -1]).all() or not seen.any(axis=0).all():
        return None
    credit, empty = np.nanmean(gains, axis=0), np.nanmean(table[:, -1])
    stderr = _stderr(np.where(seen, gains - credit, 0), seen)
    if failed:  # the players' means are then over different chains, and miss the total a little
        credit += (full - empty - credit.sum()) / len(credit)
    return Estimate(credit, stderr, float(empty), float(full), len(values), failed)


def _stderr(residuals: Floats, seen: Masks) -> Floats:
    """From the spread between pairs of chains, widened so that 1.96 of them make a 95% interval."""
    pairs = (seen[::2] | seen[1::2]).sum(axis=0)
    if pairs.min() < 2:
        return np.full(len(pairs), np.nan)
    sums = (residuals[::2] + residuals[1::2]) ** 2
    squares = sums.sum(axis=0)
    # A few chains can all miss a rare turn of events, so each player has one more pair. It has the players' mean
    # spread, or more where a few large swings make up most of it.
    tail = (sums**2).sum() / 2 / sums.sum() if sums.any() else 0.0
    variance = (squares + max(np.mean(squares / (pairs - 1)), tail)) / seen.sum(axis=0) ** 2
    stderr: Floats = np.sqrt(variance) * t_quantile(int(pairs.min()) - 1) / Z95
    return stderr
