"""shapiq's estimators on the synthetic games, with our number of rollouts and our trick of one seed for a pair."""

# mypy: disable-error-code="import-not-found"

from functools import partial

import numpy as np
from numpy.typing import NDArray
from shapiq.approximator import LeverageSHAP, OddSHAP, PolySHAP, RegressionMSR

from benchmarks.sides.common import check, serve, stay_on_loopback
from benchmarks.synthetic import Floats, synthetic_game
from sotopia_env.core.seeds import derive

METHODS = {
    "OddSHAP": OddSHAP,
    "RegressionMSR": partial(RegressionMSR, index="SV"),
    "LeverageSHAP": LeverageSHAP,
    "PolySHAP": lambda n, **seed: PolySHAP(n, max_order=3, max_terms=9 * n, pairing_trick=True, **seed),
}


def squared_error(method: str, noise: str, n: int, trial: int, budget: int) -> float:
    value, exact = synthetic_game(noise, n, trial)
    played = []

    def game(masks: NDArray[np.bool_]) -> Floats:
        """A peer asks for no coalition twice, so what it leaves of the budget goes on repeats, extreme sizes first."""
        pairs = [np.flatnonzero(mask == mask[0]).tolist() for mask in masks]
        order = sorted(range(len(masks)), key=lambda row: (min(len(pairs[row]), n - len(pairs[row])), pairs[row]))
        rows = np.resize(order, budget)
        seeds = [derive(trial, pairs[row], index // len(masks)) for index, row in enumerate(rows)]
        values = [
            value(frozenset(np.flatnonzero(masks[row]).tolist()), seed) for row, seed in zip(rows, seeds, strict=True)
        ]
        played.extend(values)
        return np.bincount(rows, values) / np.bincount(rows)

    found = METHODS[method](n, random_state=trial).approximate(min(budget, 2**n), game)
    check(len(played) == budget, "the peer played as many rollouts as we do")
    return float(np.mean(([found[(player,)] for player in range(n)] - exact) ** 2))


if __name__ == "__main__":
    stay_on_loopback()
    serve(squared_error)
