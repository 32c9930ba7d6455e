"""Which coalitions to play, and which of them share a seed.

The unit is a pair: a coalition and its complement. It is named by its smaller side, so sizes run from 0 to n // 2.
"""

import heapq
import itertools
import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from sotopia_env.core.seeds import derive, draw
from sotopia_env.savoir.estimator.types import Masks

_POOL = 128
"""Candidates among which the next pair of a block is chosen."""
_LISTED = 512
"""A size with no more pairs than this, or than the budget has, is drawn without replacement."""
_IMBALANCE = 0.15
"""A block ends once its players' counts vary this little, as a share of what independent draws would give."""


def pairs_of_size(n: int, size: int) -> int:
    return math.comb(n, size) // (2 if 2 * size == n else 1)


def size_weight(n: int, size: int) -> float:
    """The Shapley kernel's weight on all pairs of one size together. The pair of the two ends is outside it."""
    return n / (size * (n - size)) / (2 if 2 * size == n else 1) if size else 0.0


def design(n: int, pairs: int, seed: int) -> Iterator[tuple[Masks, int]]:
    """Each pair's smaller side and rollout seed, in an order of which any beginning is itself a good design."""
    rng, stream = np.random.default_rng(derive("coalitions", seed)), derive("rollouts", seed)
    seeds = (draw(stream, index) for index in itertools.count())
    sources = [_blocks(_pools(n, size, pairs, rng), seeds) for size in range(n // 2 + 1)]
    return (next(sources[size]) for size in _sizes(n, pairs))


def _sizes(n: int, pairs: int) -> Iterator[int]:
    """Sizes in the proportions that minimise the error from even noise, after each has had what it is owed."""
    sizes = range(n // 2 + 1)
    shares = [size_weight(n, size) * math.sqrt(size * (n - size)) if size else 1.0 for size in sizes]
    everything = [pairs_of_size(n, size) for size in sizes]
    wishes = (
        [count + 2 for count in everything],  # with repeats, to tell noise from interactions at every size
        everything,
        [1, n - 1, *[0] * (len(sizes) - 2)],  # the least that is sure to determine the values
    )
    owed = next(wish for wish in wishes if sum(wish) <= pairs)
    spare, counts = pairs - sum(owed), [0] * len(sizes)
    queue = sorted((0.5 / shares[size], size) for size in sizes)
    while queue:
        _, size = heapq.heappop(queue)
        if counts[size] >= owed[size]:
            if not spare:
                continue
            spare -= 1
        counts[size] += 1
        heapq.heappush(queue, ((counts[size] + 0.5) / shares[size], size))
        yield size


def _pools(n: int, size: int, pairs: int, rng: np.random.Generator) -> Iterator[Masks]:
    """Endless handfuls of pairs of one size. Where they can be listed, none comes twice before all have come once."""
    while True:
        if pairs_of_size(n, size) <= max(pairs, _LISTED):
            listed = rng.permutation(_listed(n, size))
            yield from (listed[start : start + _POOL] for start in range(0, len(listed), _POOL))
        else:
            drawn = rng.permuted(np.tile(np.arange(n), (_POOL, 1)), axis=1) < size
            yield drawn == drawn[:, :1] if 2 * size == n else drawn


@lru_cache(maxsize=64)
def _listed(n: int, size: int) -> Masks:
    # Of two equal halves, the one with player 0 names the pair, and those come first.
    members = list(itertools.islice(itertools.combinations(range(n), size), pairs_of_size(n, size)))
    masks = np.zeros((len(members), n), dtype=bool)
    np.put_along_axis(masks, np.array(members, dtype=int), True, axis=1)
    return masks


def _blocks(pools: Iterator[Masks], seeds: Iterator[int]) -> Iterator[tuple[Masks, int]]:
    """The pools' pairs, in short blocks that hold every player about equally often. A block has one seed.

    Histories of one length tend to meet the same luck on one seed. In a balanced block that luck falls on all
    players alike, so it moves no credit between them. Short blocks leave many seeds to estimate the error from.
    """
    for pool in pools:
        n, size = pool.shape[1], int(pool[0].sum())
        if size == 0 or 2 * size == n:  # such a pair is balanced by itself
            yield from ((mask, next(seeds)) for mask in pool)
            continue
        excess = n * pool - float(size)  # scaled to whole numbers, so that ties are exact on any machine
        used, load, length = np.zeros(len(pool)), np.zeros(n), 0
        for _ in pool:
            if length == 0:
                seed = next(seeds)
            best = (excess @ load + used).argmin()
            used[best], load, length = np.inf, load + excess[best], length + 1
            yield pool[best], seed
            if length == n or load @ load <= _IMBALANCE * length * n * size * (n - size):
                load, length = np.zeros(n), 0
