"""The difference of two means whose values are not paired, though they may share clusters."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from sotopia_env.stats.means import Estimate, t_quantile


def clustered_difference(one: Sequence[tuple[str, float]], other: Sequence[tuple[str, float]]) -> Estimate:
    """The first mean less the second, from (cluster, value) pairs.

    The interval is cluster-robust, on the degrees of freedom of the side with fewer clusters. So it holds where one
    side is rare, and there is none unless each has two.
    """
    if not one or not other:
        return Estimate(mean=None, low=None, high=None, n=0)
    means = [fmean(value for _, value in side) for side in (one, other)]
    clusters = [len({cluster for cluster, _ in side}) for side in (one, other)]
    gap, size = means[0] - means[1], len(one) + len(other)
    if min(clusters) < 2:
        return Estimate(mean=gap, low=None, high=None, n=size)
    pulls: defaultdict[str, float] = defaultdict(float)
    for side, mean, count, sign in zip((one, other), means, clusters, (1, -1), strict=True):
        for cluster, value in side:
            pulls[cluster] += sign * (value - mean) / len(side) * math.sqrt(count / (count - 1))
    reach = t_quantile(min(clusters) - 1) * math.hypot(*pulls.values())
    return Estimate(mean=gap, low=gap - reach, high=gap + reach, n=size)
