"""Policies on one evaluation set. Differences are paired by episode, and intervals clustered by scenario."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import TypedDict

from sotopia_env.core.scenario import SEATS
from sotopia_env.runs.records import cluster_of, read_episodes
from sotopia_env.savoir.replay import Weights, scores_of, utility
from sotopia_env.stats.means import Estimate, clustered_statistic
from sotopia_env.training.grpo.datasets import role_of
from sotopia_env.training.recipes.evaluation import Values, gain, mean_of

BASELINES = {"floor": "scripted:silent", "expert": "scripted:expert"}
Seated = dict[str | None, Path]
"""A policy's runs, by the seat that it has in each. With None it has all seats."""


class PolicyRow(TypedDict):
    score: Estimate
    over_base: Estimate | None
    over_sft: Estimate | None
    share: Estimate | None
    """Of the way from the floor to the expert, if they played."""
    roles: dict[str, Estimate]
    """The score in each, if the policy played in several seats."""
    deal_rate: float | None
    legal_rate: float | None


class PolicyComparison(TypedDict):
    scenarios: int
    policies: dict[str, PolicyRow]
    baselines: dict[str, PolicyRow]
    methods: dict[str, PolicyRow]
    between_methods: dict[str, Estimate]


@dataclass
class _Outcomes:
    utilities: Values = field(default_factory=dict)
    roles: defaultdict[str, set[tuple[str, str]]] = field(default_factory=lambda: defaultdict(set))
    """The keys of the utilities, by role."""
    deals: list[float] = field(default_factory=list)
    legal: int = 0
    illegal: int = 0


def compare(runs: Mapping[str, Seated], groups: Mapping[str, Sequence[str]], weights: Weights) -> PolicyComparison:
    """`groups` are the policies of each method, which differ in their seed. A method's figure is their mean."""
    read = {name: _read(seated, weights) for name, seated in runs.items()}
    values = {name: outcomes.utilities for name, outcomes in read.items()}
    for method, names in groups.items():
        shared = set.intersection(*(set(values[name]) for name in names))
        values[method] = {key: fmean(values[name][key] for name in names) for key in shared}

    def row(name: str, members: Sequence[str]) -> PolicyRow:
        legal, illegal = (sum(getattr(read[each], count) for each in members) for count in ("legal", "illegal"))
        deals, own = [deal for each in members for deal in read[each].deals], values[name]
        is_model = name not in BASELINES
        return {
            "score": mean_of(own),
            "over_base": gain(own, values["base"]) if is_model and name != "base" else None,
            "over_sft": gain(own, values["sft"]) if is_model and name not in ("base", "sft") else None,
            "share": _share(own, values["floor"], values["expert"]) if is_model and "floor" in runs else None,
            "roles": {
                role: mean_of({key: own[key] for key in keys & own.keys()})
                for role, keys in read[members[0]].roles.items()
            },
            "deal_rate": fmean(deals) if deals else None,
            "legal_rate": legal / (legal + illegal) if legal + illegal else None,
        }

    return {
        "scenarios": len({cluster for cluster, _ in values["base"]}),
        "policies": {name: row(name, [name]) for name in runs if name not in BASELINES},
        "baselines": {name: row(name, [name]) for name in runs if name in BASELINES},
        "methods": {method: row(method, names) for method, names in groups.items()},
        "between_methods": {
            f"{one} - {other}": gain(values[one], values[other]) for one, other in combinations(groups, 2)
        },
    }


def _share(own: Values, floor: Values, expert: Values) -> Estimate:
    """Of the way from the floor to the expert. It has no mean where the expert is no better than the floor."""
    shared = own.keys() & floor.keys() & expert.keys()
    rows = ((key[0], (own[key] - floor[key], expert[key] - floor[key])) for key in shared)
    return clustered_statistic(rows, lambda gained, possible: gained / possible if possible > 0 else None)


def _read(seated: Seated, weights: Weights) -> _Outcomes:
    outcomes = _Outcomes()
    for seat, episode in ((seat, each) for seat, folder in seated.items() for each in read_episodes(folder)):
        key = (cluster_of(episode.scenario), f"{episode.id} {seat}")
        seats, scores = [seat] if seat else episode.scenario.agents, scores_of(episode)
        earned = [value for each in seats if (value := utility(scores[each], weights)) is not None]
        if len(earned) == len(seats):
            outcomes.utilities[key] = fmean(earned)
        if seat and len(seated) > 1:
            outcomes.roles[role_of(episode.start(), SEATS[seat])].add(key)
        if (deal := episode.metrics.get("deal")) is not None:
            outcomes.deals.append(deal)
        for turn in episode.turns if episode.scenario.game else ():
            if turn["agent"] in seats:
                outcomes.legal += "move" in turn
                outcomes.illegal += "error" in turn
    return outcomes
