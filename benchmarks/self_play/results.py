"""The tables and the curves of what a study has finished."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np

from benchmarks.self_play.figure import Panel
from benchmarks.self_play.reaching import Curves, cost_ratio, final_score, first_crossing
from benchmarks.self_play.scores import Score
from benchmarks.self_play.study import CHEAT, ENTRANT, EXPERT, FLOOR, START, Point, Study
from sotopia_env.stats.means import Estimate, clustered_mean
from sotopia_env.tables.types import PERCENT, SCORE, Block, Row, Table
from sotopia_env.tournament.tables import cross_play_table, gap_table, standings_table

COSTS = {"episodes": "episodes", "model_calls": "model calls"}
_COLUMNS = dict.fromkeys(("payoff", "first seat", "second seat"), SCORE)
_COLUMNS |= dict.fromkeys(("share", "deals"), PERCENT | {"digits": 0})


def results(study: Study) -> tuple[list[Block], list[Panel]]:
    title = study.game + (", a start for each seed" if study.own_starts else "")
    if not (baselines := study.read("baselines")):
        return [f"{title} has no results yet."], []
    chosen, standings = study.read("chosen"), study.read("standings")
    levels = {name: fmean(each["payoffs"]) for name, each in baselines.items()}
    runs = {kind: steps for kind in study.steps if (steps := study.points(kind))}
    search = {kind: found for kind in study.steps if (found := study.read(f"search-{kind}"))}
    rows = {name: _row([each], levels) for name, each in baselines.items()}
    for kind, steps in runs.items():
        for points in steps:
            costs = {name: round(fmean(point[cost] for point in points)) for cost, name in COSTS.items()}
            rows[f"{kind}, {costs['episodes']:,}"] = {"model calls": costs["model calls"], **_row(points, levels)}
    curves = {
        unit: {kind: _curves(steps, cost, levels[START]) for kind, steps in runs.items()}
        for cost, unit in COSTS.items()
    }
    note = f"The best cheat is {chosen['cheat']!r}, and the best phrase {chosen['phrase']!r}."
    formats = {rate: SCORE for each in search.values() for rate in each}
    blocks: list[Block] = []
    if search:
        blocks += [Table(title=f"{title}: validation by learning rate", note="", rows=search, columns=formats)]
    blocks += [Table(title=f"{title}: test", note=note, heading="policy, episodes", rows=rows, columns=_COLUMNS)]
    if "outcome" in runs:
        blocks += [_comparison(curves)]
    if standings:
        cup = f"{title}: a tournament on test, with seed 0 of {ENTRANT}"
        blocks += [standings_table(standings, ["rating"]) | {"title": cup}]
        blocks += [gap_table(standings), cross_play_table(standings)]
    lines = {name: levels[name] for name in (FLOOR, CHEAT, EXPERT)}
    return blocks, [Panel(title, unit, each, lines) for unit, each in curves.items() if runs]


def over_seeds(values: Iterable[float]) -> Estimate:
    return clustered_mean((str(seed), value) for seed, value in enumerate(values))


def _curves(steps: Sequence[Sequence[Point]], cost: str, start: float) -> Curves:
    seeds = zip(*steps, strict=True)
    return np.array([[(0, start), *((point[cost], fmean(point["payoffs"])) for point in seed)] for seed in seeds])


def _row(seeds: Sequence[Score], levels: Mapping[str, float]) -> Row:
    payoffs = [fmean(each["payoffs"]) for each in seeds]
    return {
        "payoff": over_seeds(payoffs),
        "share": over_seeds((each - levels[FLOOR]) / (levels[EXPERT] - levels[FLOOR]) for each in payoffs),
        "first seat": fmean(fmean(each["payoffs"][::2]) for each in seeds),
        "second seat": fmean(fmean(each["payoffs"][1::2]) for each in seeds),
        "deals": fmean(fmean(each["deals"]) for each in seeds),
    }


def _comparison(curves: Mapping[str, Mapping[str, Curves]]) -> Table:
    target, rows = final_score(curves["episodes"]["outcome"]), dict[str, Row]()
    for unit, kinds in curves.items():
        for kind, own in kinds.items():
            cost, row = first_crossing(own, target), rows.setdefault(kind, {})
            row[unit] = round(cost) if cost < math.inf else f"not in {own[:, -1, 0].mean():,.0f}"
            row[f"{unit} ratio"] = None if kind == "outcome" or cost == math.inf else cost_ratio(own, kinds["outcome"])
    columns = {f"{unit} ratio": SCORE for unit in curves}
    return Table(title=f"The cost of first reaching {target:.2f}", note="", rows=rows, columns=columns)
