"""How well two sets of scores for the same items agree, with 95% intervals that allow for clusters.

What is undefined, such as a correlation with a constant, is None and is counted. It is never 0.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sotopia_env.stats.means import ClusteredMean, Estimate

RESAMPLES = 2000
_DIGITS = 9  # scores that differ by rounding error alone are tied


class Group(NamedTuple):
    """Items that are ranked among themselves, such as one agent's utterances. A cluster may hold several groups."""

    cluster: str
    scores: Sequence[float]
    reference: Sequence[float]


class Agreement(TypedDict):
    items: int
    groups: int
    clusters: int
    pooled: Estimate
    """Spearman's correlation over all items."""
    within: Estimate
    """The mean of the groups' own correlations."""
    within_undefined: int
    top: Estimate
    """How often the item with the top score is a top item of the reference."""
    top_chance: float | None
    top_over_chance: Estimate
    top_undefined: int


def spearman(one: ArrayLike, other: ArrayLike) -> float | None:
    """Ties share their mean rank. None unless both sides vary."""
    from scipy.stats import rankdata

    ranks = [rankdata(_rounded(side)) for side in (one, other)]
    if any(len(side) < 2 or np.ptp(side) == 0 for side in ranks):
        return None
    return float(np.corrcoef(ranks)[0, 1])


def top_match(scores: ArrayLike, reference: ArrayLike) -> tuple[float, float] | None:
    """How likely a top-scored item is to be top in the reference, and how likely any item is.

    A tie is split evenly, so equal scores earn just the second number. None if the reference prefers no item.
    """
    ours, theirs = (_rounded(side) for side in (scores, reference))
    if len(theirs) < 2 or np.ptp(theirs) == 0:
        return None
    best = theirs == theirs.max()
    return float(best[ours == ours.max()].mean()), float(best.mean())


def pooled_spearman(groups: Iterable[Group], *, mutual: bool = False, seed: int = 0) -> Estimate:
    """The correlation over all items, with a percentile interval from resampling whole clusters."""
    by_cluster: dict[str, list[tuple[float, float]]] = {}
    for group in groups:
        by_cluster.setdefault(group.cluster, []).extend(zip(group.scores, group.reference, strict=True))
    tables = [np.array(by_cluster[name], dtype=float) for name in sorted(by_cluster) if by_cluster[name]]
    size = sum(map(len, tables))
    if mutual:
        tables = [np.concatenate([table, table[:, ::-1]]) for table in tables]
    # A lone pair, entered in both orders, would correlate at -1 whatever it is.
    whole = spearman(*np.concatenate(tables).T) if size > 1 else None
    if whole is None or len(tables) < 2:
        return Estimate(mean=whole, low=None, high=None, n=size)
    random = np.random.default_rng(seed)
    draws = (random.integers(len(tables), size=len(tables)) for _ in range(RESAMPLES))
    found = (spearman(*np.concatenate([tables[at] for at in draw]).T) for draw in draws)
    low, high = np.quantile([each for each in found if each is not None], (0.025, 0.975))
    return Estimate(mean=whole, low=float(low), high=float(high), n=size)


def agreement(groups: Iterable[Group], *, mutual: bool = False) -> Agreement:
    """With `mutual` the two sides are interchangeable, as two raters are, and each is the other's reference."""
    kept = sorted((group for group in groups if len(group.scores)), key=lambda group: group.cluster)
    within = [(each, group.cluster) for group in kept if (each := spearman(group.scores, group.reference)) is not None]
    tops = [(*top, group.cluster) for group in kept if (top := _top(group, mutual))]
    # Plain hits and misses are a rate, whose interval does not shrink to nothing when all are hits.
    hits = [(bool(hit) if hit in (0, 1) else hit, cluster) for hit, _, cluster in tops]
    return Agreement(
        items=sum(len(group.scores) for group in kept),
        groups=len(kept),
        clusters=len({group.cluster for group in kept}),
        pooled=pooled_spearman(kept, mutual=mutual),
        within=_mean(within, least=-1),
        within_undefined=len(kept) - len(within),
        top=_mean(hits, least=0),
        top_chance=fmean(chance for _, chance, _ in tops) if tops else None,
        top_over_chance=_mean([(hit - chance, cluster) for hit, chance, cluster in tops], least=-1),
        top_undefined=len(kept) - len(tops),
    )


def rater_pairs(cluster: str, items: Sequence[Mapping[str, float]]) -> list[Group]:
    """From each item's scores by rater: a group for every two raters, of the items that both scored."""
    groups = []
    for one, other in combinations(sorted({rater for item in items for rater in item}), 2):
        if shared := [item for item in items if one in item and other in item]:
            groups.append(Group(cluster, [item[one] for item in shared], [item[other] for item in shared]))
    return groups


def _top(group: Group, mutual: bool) -> tuple[float, float] | None:
    ways = [top_match(group.scores, group.reference), top_match(group.reference, group.scores) if mutual else None]
    found = [way for way in ways if way]
    return (fmean(hit for hit, _ in found), fmean(chance for _, chance in found)) if found else None


def _mean(values: Iterable[tuple[float, str]], least: float) -> Estimate:
    """The clustered mean of values from `least` to 1, with its interval kept inside that range."""
    mean = ClusteredMean()
    for value, cluster in values:
        mean.add(value, cluster)
    found = mean.estimate()
    if found["low"] is not None and found["high"] is not None:
        found["low"], found["high"] = max(found["low"], least), min(found["high"], 1.0)
    return found


def _rounded(scores: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(scores, dtype=np.float64).round(_DIGITS)
