"""From the values of positions to the values of coalitions, and their Shapley values.

A turn drawn from the policy changes nothing on average. So a coalition is worth the empty one plus the advantage of
each kept turn, which is the value after it less the value before (Kakade and Langford, 2002). What the others do by
chance is in no advantage: as in a replay in place, it goes to the empty coalition.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from random import Random

import numpy as np

from sotopia_env.savoir.estimator.types import Estimate, Floats, Plan
from sotopia_env.savoir.value.positions import Position, Positions, Rows

ORDERS = 2
"""Each is also taken backwards, which is exact where turns interact only in pairs."""
CONTROL_ORDERS = 64
_CHUNK = 2048


class Coalitions:
    """One agent's turns in one episode."""

    def __init__(self, positions: Positions, predict: Callable[[Rows], Floats]) -> None:
        self._positions, self._predict = positions, predict
        self._advantages: dict[tuple[int, int], float] = {}

    def gains(self, coalitions: Iterable[Iterable[int]]) -> Floats:
        """What each coalition adds to the empty one."""
        masks = [sum(1 << turn for turn in each) for each in coalitions]
        turns = range(self._positions.size)
        terms = [[(turn, mask & ((1 << turn) - 1)) for turn in turns if mask >> turn & 1] for mask in masks]
        new = sorted({each for row in terms for each in row} - self._advantages.keys())
        self._advantages |= dict.fromkeys(new, 0.0)
        new = [each for each in new if self._positions.playable(*each)]
        for start in range(0, len(new), _CHUNK):
            chunk = new[start : start + _CHUNK]
            rows = self._positions.rows([Position(*each, after) for each in chunk for after in (False, True)])
            values = self._predict(rows)
            self._advantages.update(zip(chunk, (values[1::2] - values[::2]).tolist(), strict=True))
        return np.array([sum(self._advantages[each] for each in row) for row in terms], dtype=float)

    def estimate(self, score: float, seed: int) -> Estimate:
        """The credit for this score. It has no standard errors, since the fit's own error is unknown."""
        values = self._shapley(seed, ORDERS).mean(axis=0)
        return Estimate(values, np.full(len(values), np.nan), score - float(values.sum()), score, 0, 0)

    def controlling(self, plan: Plan, seed: int) -> Plan:
        """The same rollouts, which now estimate only what the learned values miss. Their own credit is added back."""
        batch = next(plan)
        while True:
            sent = yield batch
            gains = self.gains(coalition for coalition, _ in batch).tolist()
            try:
                batch = plan.send([None if v is None else v - gain for v, gain in zip(sent, gains, strict=True)])
            except StopIteration as done:
                rest: Estimate = done.value
                draws = self._shapley(seed, CONTROL_ORDERS)
                own, error = draws.mean(axis=0), draws.std(axis=0, ddof=1) / np.sqrt(len(draws))
                stderr = np.hypot(rest.stderr, error)
                return replace(rest, values=rest.values + own, stderr=stderr, full=rest.full + float(own.sum()))

    def _shapley(self, seed: int, orders: int) -> Floats:
        """One unbiased estimate a row, each from a random order of the turns. Each sums to the full gain."""
        n, rng = self._positions.size, Random(seed)
        drawn = [rng.sample(range(n), n) for _ in range(orders)]
        both = [way for order in drawn for way in (order, order[::-1])]
        steps = np.diff(self.gains(order[:count] for order in both for count in range(n + 1)).reshape(-1, n + 1))
        by_turn = np.take_along_axis(steps, np.argsort(np.array(both, dtype=int), axis=1), axis=1)
        return (by_turn[::2] + by_turn[1::2]) / 2
