"""A mean that weighs its strata equally, however many values each has, with errors clustered across them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sotopia_env.stats.means import t_quantile

Floats = NDArray[np.float64]
_PRIOR_SIZE = 4
"""The mixture's precision. Any value is valid, and this one is tightest at some tens of clusters."""


@dataclass(frozen=True)
class Mean:
    value: float
    stderr: float
    clusters: int

    def interval(self, level: float = 0.95, *, anytime: bool = False) -> tuple[float, float] | tuple[None, None]:
        """With `anytime`, it holds even though the values decided when to stop collecting them."""
        if self.clusters < 2:
            return None, None
        quantile = anytime_quantile(self.clusters, level) if anytime else t_quantile(self.clusters - 1, level)
        if math.isinf(quantile):
            return None, None
        return self.value - quantile * self.stderr, self.value + quantile * self.stderr


def stratified_mean(values: Floats, clusters: NDArray[np.intp]) -> Mean | None:
    """The mean of the rows' means, where `clusters` numbers the columns. NaN is missing, and an empty row is skipped.

    With nothing missing, the error is the usual clustered one (CR1). The thinnest row sets the degrees of freedom.
    """
    rows = [(row[known], clusters[known]) for row in values if (known := ~np.isnan(row)).any()]
    if not rows:
        return None
    influence, sizes = np.zeros(clusters.max() + 1), []
    for row, members in rows:
        size = len(np.unique(members))
        residuals = np.bincount(members, row - row.mean(), len(influence))
        influence += residuals / len(row) * math.sqrt(size / max(1, size - 1))
        sizes.append(size)
    mean = float(np.mean([row.mean() for row, _ in rows]))
    return Mean(mean, float(np.linalg.norm(influence)) / len(rows), min(sizes))


def anytime_quantile(size: int, level: float = 0.95) -> float:
    """The standard errors to each side of a confidence sequence: intervals that hold at all sizes at once.

    It inverts the t test's martingale under a normal mixture of effect sizes, so it is exact for normal values.
    """
    total = size + _PRIOR_SIZE
    root = ((1 - level) ** 2 * _PRIOR_SIZE / total) ** (1 / size)
    room = total * root - _PRIOR_SIZE
    return math.sqrt((size - 1) * total * (1 - root) / room) if room > 0 else math.inf
