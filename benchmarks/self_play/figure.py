"""Learning curves as an SVG: two panels a row, with each mean and the range of its seeds."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.self_play.reaching import Curves

COLOURS = {"outcome": "#444444", "outcome16": "#cc79a7", "prefix": "#e69f00", "shapley": "#0072b2", "value": "#009e73"}
WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 420, 260, 30, 350, 30, 220


class Panel(NamedTuple):
    title: str
    unit: str
    curves: Mapping[str, Curves]
    levels: Mapping[str, float]


def svg(panels: Sequence[Panel]) -> str:
    size = f"{2 * WIDTH} {math.ceil(len(panels) / 2) * HEIGHT + 24}"
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {size}" font-family="sans-serif" font-size="12">']
    parts.append('<rect width="100%" height="100%" fill="white"/>')
    for at, (kind, colour) in enumerate(COLOURS.items()):
        parts.append(f'<text x="{LEFT + 110 * at}" y="18" fill="{colour}" font-weight="bold">— {kind}</text>')
    for at, panel in enumerate(panels):
        parts += [f'<g transform="translate({at % 2 * WIDTH} {at // 2 * HEIGHT + 24})">', *_panel(panel), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def _panel(panel: Panel) -> Iterator[str]:
    costs, payoffs = np.concatenate([each.reshape(-1, 2) for each in panel.curves.values()]).T
    low, high = math.floor(min(*payoffs, *panel.levels.values())), math.ceil(max(*payoffs, *panel.levels.values()))

    def x(cost: float) -> int:
        return round(np.interp(cost, (0, costs.max()), (LEFT, RIGHT)))

    def y(payoff: float) -> int:
        return round(np.interp(payoff, (low, high), (BOTTOM, TOP)))

    def line(costs: np.ndarray, payoffs: np.ndarray) -> str:
        return " ".join(f"{x(cost)},{y(payoff)}" for cost, payoff in zip(costs, payoffs, strict=True))

    yield f'<text x="{LEFT}" y="{TOP - 10}">{panel.title}: test payoff by {panel.unit}</text>'
    yield f'<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" fill="none" stroke="black"/>'
    for tick in range(low, high + 1):
        yield f'<text x="{LEFT - 14}" y="{y(tick) + 4}">{tick}</text>'
    for tick in range(0, int(costs.max()) + 1, int(float(f"{costs.max() / 4:.1g}"))):
        yield f'<text x="{x(tick)}" y="{BOTTOM + 16}" text-anchor="middle">{tick:,}</text>'
    for name, level in panel.levels.items():
        yield f'<path d="M{LEFT} {y(level)}H{RIGHT}" stroke="grey" stroke-dasharray="4"/>'
        yield f'<text x="{RIGHT + 4}" y="{y(level) + 4}" fill="grey">{name}</text>'
    for kind, curves in panel.curves.items():
        (cost, mean), seeds = curves.mean(axis=0).T, curves[..., 1]
        band = f"{line(cost, seeds.min(axis=0))} {line(cost[::-1], seeds.max(axis=0)[::-1])}"
        yield f'<polygon points="{band}" fill="{COLOURS[kind]}" opacity="0.15"/>'
        yield f'<polyline points="{line(cost, mean)}" fill="none" stroke="{COLOURS[kind]}" stroke-width="2"/>'
