"""A report card: what a score supports, what it cannot show, and the figures behind it. The same value is JSON."""

import json
from collections.abc import Mapping
from typing import Any, TypedDict

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table as Grid

from sotopia_env.display.summary import estimate
from sotopia_env.display.transcript import plain
from sotopia_env.stats.means import Estimate

Cell = Estimate | float | str | None
Rows = Mapping[str, Mapping[str, Cell]]
"""By row, and then by column. A row may lack a column."""


class Table(TypedDict):
    """With no rows, the note says why it was not measured."""

    title: str
    note: str
    rows: Rows


class Card(TypedDict):
    title: str
    claim: str
    limits: list[str]
    tables: dict[str, Table]
    setup: dict[str, Any]
    """The exact models, prompts, seeds and versions."""


def columns_of(table: Table) -> list[str]:
    return list(dict.fromkeys(column for row in table["rows"].values() for column in row))


def cell_text(cell: Cell) -> str:
    if isinstance(cell, dict):
        return estimate(cell, digits=3)
    if cell is None or isinstance(cell, str):
        return cell or ""
    return f"{cell:,}" if isinstance(cell, int) else f"{cell:.3f}"


def draw_table(table: Table) -> RenderableType:
    grid, columns = Grid(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False), columns_of(table)
    for column in ("", *columns):
        grid.add_column(plain(column), justify="right" if column else "left", overflow="fold")
    for name, row in table["rows"].items():
        grid.add_row(plain(name), *(plain(cell_text(row.get(column))) for column in columns))
    return Group(plain(table["title"], "bold"), *([grid] if table["rows"] else []), plain(table["note"], "dim"), "")


def draw_card(card: Card) -> RenderableType:
    # Prompts and versions are long, and are in the JSON and the HTML.
    setup = {name: value for name, value in card["setup"].items() if name not in ("prompts", "versions")}
    return Group(
        plain(card["title"], "bold underline"),
        plain(f"Supports: {card['claim']}"),
        *(plain(f"Limit: {limit}") for limit in card["limits"]),
        "",
        *map(draw_table, card["tables"].values()),
        *(plain(f"{name}: {json.dumps(value, ensure_ascii=False)}", "dim") for name, value in setup.items()),
    )
