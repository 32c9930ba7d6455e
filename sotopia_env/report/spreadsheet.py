"""A run as CSV."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from sotopia_env.core.errors import InputError, unknown
from sotopia_env.core.transcript import line, move_tag
from sotopia_env.display.spreadsheet import csv_line
from sotopia_env.runs.records import Folder, export

Record = Mapping[str, Any]
Row = dict[str, Any]

_EPISODE = ("id", "scenario", "seed", "status", "stop_reason", "error")
_TURN = ("episode", "turn", "agent", "player", "type", "to", "move", "text", "error", "credit", "credit_stderr")


def csv_lines(folder: Folder, rows: str = "episodes") -> Iterator[str]:
    """A header, and then a record for each episode, or with `rows="turns"` for each turn. A missing value is empty."""
    if rows not in ("episodes", "turns"):
        raise InputError(unknown("kind of row", rows, ("episodes", "turns")))
    if rows == "turns":
        columns, rows_of = [*_TURN], _turn_rows
    else:  # scenarios differ in their seats and dimensions, so the columns take a pass of their own
        found = {name: None for record in export(folder) for name in _figures(record)}
        columns, rows_of = [*_EPISODE, *found, "turns", "transcript"], _episode_rows
    records = export(folder)
    first = next(records, None)  # a folder without a run is refused before the header
    yield csv_line(columns)
    for record in chain([first] if first else [], records):
        for row in rows_of(record):
            yield csv_line(row.get(name) for name in columns)


def _figures(record: Record) -> Row:
    row: Row = {}
    for agent, label in record["agents"].items():
        row |= {agent: label, f"{agent}.reward": record["rewards"][agent]}
        row |= {f"{agent}.scores.{name}": score for name, score in record["scores"].get(agent, {}).items()}
    return row | {f"metrics.{name}": value for name, value in record["metrics"].items()}


def _episode_rows(record: Record) -> Iterator[Row]:
    names = {agent: agent for agent in record["agents"]}
    transcript = "\n".join(line(turn, names) for turn in record["turns"])
    yield {**record, **_figures(record), "turns": len(record["turns"]), "transcript": transcript}


def _turn_rows(record: Record) -> Iterator[Row]:
    earned = {
        position: {"credit": value, "credit_stderr": error}
        for credit in filter(None, record.get("credit", {}).values())
        for position, value, error in zip(credit["turns"], credit["values"], credit["stderr"], strict=True)
    }
    for position, turn in enumerate(record["turns"]):
        yield {
            **turn,
            **earned.get(position, {}),
            "episode": record["id"],
            "player": record["agents"][turn["agent"]],
            "to": " ".join(turn.get("to", ())),
            "move": turn.get("move") and move_tag(turn["move"])[1:-1],
        }
