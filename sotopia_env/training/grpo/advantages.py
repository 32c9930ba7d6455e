"""The advantage of each turn of a step's whole episodes, from their outcomes or their credit."""

import math
from collections.abc import Sequence
from operator import itemgetter
from statistics import fmean

from sotopia_env.stats.means import grouped
from sotopia_env.training.grpo.sample_log import Entry

_LEAST_SPREAD = 1e-4
"""As in TRL, so that rounding errors are not scaled up."""


def with_advantages(entries: Sequence[Entry]) -> list[Entry]:
    """The entries with `advantages`, one for each reply. A sample with no reward gets zeros, and affects no other.

    Each role is scaled by its spread over the whole step. A group's own spread is noisy, and dividing by it would
    weigh a group that differs by little as much as one that differs by a lot.
    """
    scored = [entry | {"advantages": [0.0] * len(entry["replies"])} for entry in entries]
    for role in grouped((entry for entry in scored if entry["reward"] is not None), itemgetter("role")).values():
        gains = _over_mean_credit(role) if "credit" in role[0] else _over_the_others(role)
        squares = [gain**2 for turns in gains for gain in turns]
        spread = math.sqrt(fmean(squares or [0])) + _LEAST_SPREAD
        for entry, turns in zip(role, gains, strict=True):
            entry["advantages"] = [gain / spread for gain in turns]
    return scored


def _over_the_others(role: Sequence[Entry]) -> list[list[float]]:
    """Every turn gets its episode's reward, less the mean of that seat in the rest of the group."""
    seat = itemgetter("group", "agent")
    groups = grouped(role, seat)
    gaps = [[each["reward"] - other["reward"] for other in groups[seat(each)] if other is not each] for each in role]
    return [[fmean(gap or [0])] * len(each["replies"]) for each, gap in zip(role, gaps, strict=True)]


def _over_mean_credit(role: Sequence[Entry]) -> list[list[float]]:
    mean = fmean([value for entry in role for value in entry["credit"]] or [0])
    return [[value - mean for value in entry["credit"]] for entry in role]
