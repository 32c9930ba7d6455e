"""The entry points: check the input, choose a method, drive it."""

import math
from collections.abc import Callable
from numbers import Integral, Real

import numpy as np

from sotopia_env.core.errors import InputError, unknown
from sotopia_env.core.seeds import derive, draw
from sotopia_env.savoir.estimator import chains, kernel, paired
from sotopia_env.savoir.estimator.types import Estimate, Plan, TooFewRollouts

METHODS = ("paired", "kernel")


def default_budget(n: int) -> int:
    """The rollouts that SAVOIR reports for n utterances: two each for min(12n + 2, 200) coalitions."""
    return 2 * min(12 * n + 2, 200)


def shapley(
    value: Callable[[frozenset[int], int], float | None],
    n: int,
    budget: int | None = None,
    seed: int = 0,
    *,
    method: str = "paired",
    target_error: float | None = None,
) -> Estimate:
    """The Shapley values of players 0 to n - 1, from at most `budget` calls of `value(coalition, seed)`.

    Args:
        value: Plays one rollout, and returns None if that failed. It should draw all its randomness from the seed.
        n: The number of players.
        budget: The most calls. The default is 2 * min(12 * n + 2, 200).
        seed: Decides the coalitions and their seeds.
        method: `paired`, which has standard errors, or `kernel`, which is the shap package's KernelSHAP.
        target_error: Stop early once no standard error is above this.
    """
    return finish(plan(n, budget, seed, method=method, target_error=target_error), value)


def finish(steps: Plan, value: Callable[[frozenset[int], int], float | None]) -> Estimate:
    """Play a plan's rollouts one by one."""
    batch = next(steps)
    while True:
        values = [_checked(value(*rollout), *rollout) for rollout in batch]
        try:
            batch = steps.send(values)
        except StopIteration as done:
            estimate: Estimate = done.value
            return estimate


def plan(
    n: int,
    budget: int | None = None,
    seed: int = 0,
    *,
    method: str = "paired",
    target_error: float | None = None,
    chained: bool = False,
) -> Plan:
    """As `shapley`, for a caller that plays the rollouts itself, a batch at a time.

    There are a few batches, none empty. They depend only on the arguments and on the values sent so far.
    `chained` plays `chains` in place of the pairs, which suits a tree of rollouts whose full coalition has no noise.
    """
    n, seed = _whole("n", n), _whole("seed", seed)
    if n < 0:
        raise InputError(f"n is {n}, but it counts players. Give 0 or more.")
    if method not in METHODS:
        raise InputError(unknown("method", method, METHODS))
    if target_error is not None:
        if not (isinstance(target_error, Real) and 0 < target_error < math.inf):
            raise InputError(f"target_error is {target_error!r}. Give a number above 0, or leave it out.")
        if method == "kernel":
            raise InputError("the method 'kernel' has no standard errors. Use 'paired', or leave target_error out.")
    budget = default_budget(n) if budget is None else _whole("budget", budget)
    least = 1 if n == 0 else (kernel if method == "kernel" else paired).least_budget(n)
    if budget < least:
        raise InputError(
            f"a budget of {budget} cannot determine {n} values with the method {method!r}. Give at least {least}."
        )
    if n == 0:
        return _guarded(_no_players(min(budget, default_budget(0)), seed))
    if method == "kernel":
        return _guarded(kernel.plan(n, budget, seed))
    return _guarded((chains if chained else paired).plan(n, budget, seed, target_error))


def _no_players(budget: int, seed: int) -> Plan:
    stream = derive("rollouts", seed)
    sent = yield [(frozenset(), draw(stream, index)) for index in range(budget)]
    values = [value for value in sent if value is not None]
    if not values:
        raise TooFewRollouts(f"all {budget} rollouts of the empty coalition failed. Fix their cause.")
    mean = float(np.mean(values))
    return Estimate(np.zeros(0), np.zeros(0), mean, mean, budget, budget - len(values))


def _guarded(steps: Plan) -> Plan:
    """The same plan, which now refuses values that would spoil the result in silence."""
    batch = next(steps)
    while True:
        sent = yield list(batch)
        if sent is None or len(sent) != len(batch):
            given = "none" if sent is None else len(sent)
            raise InputError(f"a batch of {len(batch)} rollouts needs as many values, and was sent {given}.")
        try:
            batch = steps.send([_checked(value, *rollout) for value, rollout in zip(sent, batch, strict=True)])
        except StopIteration as done:
            estimate: Estimate = done.value
            return estimate


def _checked(value: object, coalition: frozenset[int], seed: int) -> float | None:
    if value is None:
        return None
    if isinstance(value, float | Real | np.bool_) and math.isfinite(value):
        return float(value)
    raise InputError(
        f"the value of coalition {sorted(coalition)} with seed {seed} is {value!r:.80}. "
        "Give a finite number, or None for a rollout that failed."
    )


def _whole(name: str, given: object) -> int:
    if isinstance(given, bool) or not isinstance(given, Integral):
        raise InputError(f"{name} is {given!r:.80}. Give a whole number.")
    return int(given)
