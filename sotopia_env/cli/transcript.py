"""A transcript with each utterance's credit beside it, as a bar and an interval."""

from collections.abc import Mapping
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from sotopia_env.core.episode import Episode
from sotopia_env.envs.render import speaker, words
from sotopia_env.stats.means import Z95
from sotopia_env.tables.terminal import grid, plain

_HALF = 6  # cells on each side of zero


def credited(episode: Episode, title: str | None = None) -> RenderableType:
    scenario, credits, earned = episode.scenario, episode.credit or {}, episode.earned()
    longest = max((abs(value) for value, _ in earned.values()), default=0.0)
    rows = [[plain(heading, "bold") for heading in ("", "", "credit   ", "95% interval")]]
    positions = {id(turn): position for position, turn in enumerate(episode.turns)}
    for turn in episode.transcript():
        rows.append([speaker(scenario, turn["agent"]), words(scenario, turn)])
        if (position := positions.get(id(turn), -1)) in earned:
            value, error = earned[position]
            reach = "(no interval)" if error is None else f"±{Z95 * error:.2f}"
            rows[-1] += [_bar(value, longest), plain(f"{value:+z.2f} {reach}")]
    names, figures = (max(row[column].cell_len for row in rows if row[column:]) for column in (0, 3))
    totals = [Text.assemble(speaker(scenario, agent), _total(credit)) for agent, credit in credits.items()]
    title = title or (f"Episode {episode.id}: {scenario.id}" if episode.id else "Credit for each utterance")
    return Group(plain(title, "bold"), grid(rows, (min(16, names), None, 2 * _HALF + 1, figures)), *totals, "")


def _bar(value: float, longest: float) -> Text:
    cells = "█" * (round(_HALF * abs(value) / longest) if abs(value) >= 0.005 else 0)
    left, right = (cells, "") if value < 0 else ("", cells)
    return Text.assemble(
        (left.rjust(_HALF, "·"), "red" if left else "dim"), "│", (right.ljust(_HALF, "·"), "green" if right else "dim")
    )


def _total(credit: Mapping[str, Any] | None) -> str:
    if credit is None:
        return ": no credit"
    failed = f" ({credit['failed']} failed rollouts left out)" if credit["failed"] else ""
    if credit["empty"] is None:
        return f": scored {credit['full']:.2f}"
    return f": {credit['empty']:.2f} with none of these turns, {credit['full']:.2f} with all{failed}"
