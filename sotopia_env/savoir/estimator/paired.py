"""Our method: each coalition is played beside its complement, on one seed."""

import itertools
import math

import numpy as np

from sotopia_env.core.seeds import derive, draw
from sotopia_env.savoir.estimator.types import Estimate, Plan, TooFewRollouts


def least_budget(n: int) -> int:
    return 2 * n


def plan(n: int, budget: int, seed: int, target_error: float | None) -> Plan:
    rng, stream = np.random.default_rng(derive("coalitions", seed)), derive("rollouts", seed)
    sizes = range(n // 2 + 1)
    total = np.array([math.comb(n, s) / (2 if 2 * s == n else 1) for s in sizes])
    weight = np.array([n / (s * (n - s) * math.comb(n, s)) if s else 0 for s in sizes])
    mass = total * [weight[s] * math.sqrt(s * (n - s) / n) if s else n**-0.5 for s in sizes]
    counts = total.astype(int) if budget >= 2**n else np.array([1, n - 1] + [0] * (len(sizes) - 2))
    for _ in range(budget // 2 - counts.sum()):
        counts[np.argmax(mass / (counts + 0.5))] += 1
    chosen = []
    for s in sizes:
        if total[s] <= 2 * counts[s]:
            pool = [c for c in itertools.combinations(range(n), s) if 2 * s < n or 0 in c]
            chosen += [pool[i] for i in np.resize(rng.permutation(len(pool)), counts[s])]
        else:
            chosen += [tuple(rng.permutation(n)[:s].tolist()) for _ in range(counts[s])]
    everyone = frozenset(range(n))
    batch = [(side, draw(stream, i)) for i, c in enumerate(chosen) for side in (frozenset(c), everyone - set(c))]
    sent = np.array((yield batch), dtype=float).reshape(-1, 2)
    good = ~np.isnan(sent).any(axis=1)
    x = np.array([[i in c for i in range(n)] for c in chosen])[good]
    if not good[: counts[0]].any() or np.linalg.matrix_rank(2.0 * x - 1) < n:
        raise TooFewRollouts("too many rollouts failed to determine the values.")
    y, size, z = (sent[:, 0] - sent[:, 1])[good], x.sum(axis=1), 2.0 * x - 1
    _, row, repeats = np.unique(x, axis=0, return_inverse=True, return_counts=True)
    distinct = np.bincount(size, 1 / repeats[row])
    share = (total[size] / distinct[size] / repeats[row])[:, None]
    direct = share * np.where(size[:, None] == 0, -1 / n, weight[size, None] * (x - size[:, None] / n))
    fit = np.linalg.pinv(z)
    linear = direct.T + (np.eye(n) - direct.T @ z) @ fit
    spare = len(y) - n
    stderr = np.sqrt(linear**2 @ (y - z @ fit @ y) ** 2 * len(y) / spare) if spare else np.full(n, np.nan)
    empty, full = sent[good][size == 0].mean(axis=0).tolist()
    return Estimate(linear @ y, stderr, empty, full, len(batch), int(np.isnan(sent).sum()))
