"""What an estimator asks for, and what it gives back."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sotopia_env.core.errors import SotopiaError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Masks = NDArray[np.bool_]
"""One row a coalition, one column a player."""


class TooFewRollouts(SotopiaError):
    """So many rollouts failed that the rest do not determine the values."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """Each player's Shapley value. The values sum to `full - empty`."""

    values: Floats
    stderr: Floats
    """Counts the choice of coalitions and the noise of rollouts. NaN where it cannot be estimated."""
    empty: float
    """The estimate of v(none)."""
    full: float
    """The estimate of v(all)."""
    calls: int
    """Rollouts asked for, the failed ones included."""
    failed: int

    def __post_init__(self) -> None:
        self.values.flags.writeable = self.stderr.flags.writeable = False


Batch = list[tuple[frozenset[int], int]]
"""Rollouts that can run at once, each a coalition and its seed."""

Plan = Generator[Batch, list[float | None], Estimate]
"""Yields batches and is sent their values, with None for a rollout that failed."""
