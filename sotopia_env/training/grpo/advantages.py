"""The advantage of each turn of a step's whole episodes, from their outcomes or their credit."""

import math
from collections.abc import Sequence
from operator import itemgetter
from statistics import fmean

from sotopia_env.stats.means import grouped
from sotopia_env.training.grpo.sample_log import Entry

_ROUNDING = 1e-4
"""As in TRL, so that rounding errors are not scaled up."""


def with_advantages(entries: Sequence[Entry]) -> list[Entry]:
    """The entries with `advantages`, one for each reply. A sample with no reward gets zeros, and affects no other.

    Each role is scaled by its spread over the whole step, since a group's own is noisy. That of all roles together is
    the least, or a role whose turns hardly matter would have its noise scaled up, and drift.
    """
    scored = [entry | {"advantages": [0.0] * len(entry["replies"])} for entry in entries]
    roles = grouped((entry for entry in scored if entry["reward"] is not None), itemgetter("role")).values()
    gains = [_over_mean_credit(role) if "credit" in role[0] else _over_the_others(role) for role in roles]
    least = _spread([turns for own in gains for turns in own])
    for role, own in zip(roles, gains, strict=True):
        spread = max(_spread(own), least) + _ROUNDING
        for entry, turns in zip(role, own, strict=True):
            entry["advantages"] = [gain / spread for gain in turns]
    return scored


def _spread(gains: Sequence[Sequence[float]]) -> float:
    return math.sqrt(fmean([gain**2 for turns in gains for gain in turns] or [0]))


def _over_the_others(role: Sequence[Entry]) -> list[list[float]]:
    """Every turn gets its episode's reward, less the mean of that seat in the rest of the group."""
    seat = itemgetter("group", "agent")
    groups = grouped(role, seat)
    gaps = [[each["reward"] - other["reward"] for other in groups[seat(each)] if other is not each] for each in role]
    return [[fmean(gap or [0])] * len(each["replies"]) for each, gap in zip(role, gaps, strict=True)]


def _over_mean_credit(role: Sequence[Entry]) -> list[list[float]]:
    mean = fmean([value for entry in role for value in entry["credit"]] or [0])
    return [[value - mean for value in entry["credit"]] for entry in role]
