"""A game's moves under fixed numbers, although their fields' ranges differ from one scenario to the next."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sotopia_env.core.action import Move
from sotopia_env.core.errors import InputError
from sotopia_env.core.game import Fields

MOST_MOVES = 10_000

Limits = Mapping[str, Any]
"""A field as an observation's `move_fields` gives it."""
Form = tuple[str, tuple[tuple[str, bool], ...]]
"""A kind of move, and for each of its fields the name and whether it is a range."""


@dataclass(frozen=True)
class Listed:
    """A field with a choice for each value that it ever takes."""

    values: tuple[int, ...] | tuple[str, ...]

    def __len__(self) -> int:
        return len(self.values)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(str, self.values))

    def value(self, choice: int, limits: Limits | None) -> int | str | None:
        return self.values[choice]

    def allowed(self, limits: Limits) -> list[bool] | None:
        """None if the field now takes a value that has no choice."""
        now = limits["options"] if "options" in limits else range(limits["min"], limits["max"] + 1)
        return [value in now for value in self.values] if all(value in self.values for value in now) else None


@dataclass(frozen=True)
class Spaced:
    """A range too wide to list. Its choices lie evenly from the scenario's own lowest value to its highest."""

    levels: int

    def __len__(self) -> int:
        return self.levels

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(f"{100 * choice / (self.levels - 1):.4g}%" for choice in range(self.levels))

    def value(self, choice: int, limits: Limits | None) -> int | str | None:
        if limits is None:
            return None
        steps = self.levels - 1
        return int(limits["min"] + (2 * choice * (limits["max"] - limits["min"]) + steps) // (2 * steps))

    def allowed(self, limits: Limits) -> list[bool] | None:
        return [limits["min"] <= limits["max"]] * self.levels


@dataclass(frozen=True)
class Block:
    """The moves of one form: every combination of its fields' choices, the last field changing fastest."""

    form: Form
    choices: tuple[Listed | Spaced, ...]

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(map(len, self.choices))

    def labels(self) -> Iterator[str]:
        kind, fields = self.form
        for labels in product(*(each.labels for each in self.choices)):
            yield " ".join([kind, *(f"{name}={label}" for (name, _), label in zip(fields, labels, strict=True))])

    def mask(self, fields: Mapping[str, Limits]) -> NDArray[np.bool_] | None:
        """Which moves are within these limits, or None if some move within them is not here."""
        allowed = [each.allowed(fields[name]) for (name, _), each in zip(self.form[1], self.choices, strict=True)]
        if None in allowed:
            return None
        return reduce(np.logical_and.outer, map(np.array, allowed), np.ones(1, np.bool_)).ravel()

    def move(self, place: int, fields: Mapping[str, Limits]) -> Move:
        kind, names = self.form
        fits = form_of(kind, fields) == self.form
        move: Move = {"kind": kind}
        for (name, _), each, choice in zip(names, self.choices, np.unravel_index(place, self.sizes), strict=True):
            move[name] = each.value(int(choice), fields[name] if fits else None)
        return move


def form_of(kind: str, fields: Mapping[str, Limits]) -> Form:
    return kind, tuple((name, "min" in limits) for name, limits in fields.items())


def tabulate(met: Iterable[Mapping[str, Fields]], levels: int) -> tuple[Block, ...]:
    """Blocks for all of these seats' moves, in an order that does not depend on theirs."""
    forms: dict[Form, list[Fields]] = {}
    for moves in met:
        for kind, fields in moves.items():
            form = kind, tuple((name, isinstance(allowed, range)) for name, allowed in fields.items())
            forms.setdefault(form, []).append(fields)
    blocks = tuple(
        Block(form, tuple(_choices([fields[name] for fields in forms[form]], levels) for name, _ in form[1]))
        for form in sorted(forms)
    )
    if (count := sum(prod(block.sizes) for block in blocks)) > MOST_MOVES:
        kind = max(blocks, key=lambda block: prod(block.sizes)).form[0]
        raise InputError(
            f"the game has {count:,} moves, and the limit is {MOST_MOVES:,}. "
            f"Give fewer levels than {levels}, or give the move {kind!r} fewer fields or words."
        )
    return blocks


def _choices(met: list[Any], levels: int) -> Listed | Spaced:
    if not isinstance(met[0], range):
        return Listed(tuple(sorted({word for words in met for word in words})))
    low, stop = min(each.start for each in met), max(each.stop for each in met)
    return Listed(tuple(range(low, stop))) if stop - low <= levels else Spaced(levels)
