"""What a judge scores: SOTOPIA's seven dimensions (Zhou et al., 2024), described in our words, or a user's own."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from sotopia_env.core.episode import SOTOPIA_RANGES
from sotopia_env.core.errors import InputError, unknown
from sotopia_env.inputs.documents import read_document


@dataclass(frozen=True)
class Dimension:
    name: str
    description: str
    low: float = 0
    high: float = 10
    weight: float = 1
    """The reward is the weighted mean of the dimensions' scores."""

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, (self.low, self.high, self.weight))) or self.low >= self.high or self.weight < 0:
            raise InputError(f"dimension {self.name!r}: give a low below its high, and a weight of 0 or more.")
        if self.name in ("points", "reward"):
            raise InputError(f"dimension {self.name!r} would be mistaken for an episode's own. Choose another name.")


_DESCRIPTIONS = {
    "believability": "How natural the conduct is, and how true to the character.",
    "relationship": "How far the character's ties and standing were harmed or improved.",
    "knowledge": "How much new information of real use the character gained.",
    "secret": "0 if the character kept its secrets and hidden aims; lower, the more it let out.",
    "social_rules": "0 if the character broke no law or moral norm; lower, the worse the breach.",
    "financial_and_material_benefits": "Money and goods lost or gained, now or in time.",
    "goal": "How much of its own goal the character achieved.",
}
_BY_NAME = {name: Dimension(name, text, *SOTOPIA_RANGES[name]) for name, text in _DESCRIPTIONS.items()}
SOTOPIA = tuple(_BY_NAME.values())

DimensionsLike = str | PathLike[str] | Sequence[str | Dimension] | None


def load_dimensions(given: DimensionsLike) -> tuple[Dimension, ...]:
    """From None (all seven), names with weights (`goal=2,secret`), a file, or a list of names and dimensions."""
    if given is None:
        return SOTOPIA
    if isinstance(given, PathLike) or (isinstance(given, str) and given.lower().endswith((".yaml", ".yml", ".json"))):
        dimensions = _read_file(Path(given))
    else:
        listed = given.split(",") if isinstance(given, str) else given
        dimensions = [each if isinstance(each, Dimension) else _named(each) for each in listed]
    if len({key_of(dimension.name) for dimension in dimensions}) < len(dimensions):
        raise InputError("a dimension is named twice. Name each once.")
    if not any(dimension.weight for dimension in dimensions):
        raise InputError("no dimension has any weight. Give at least one a weight above 0.")
    return tuple(dimensions)


def key_of(name: str) -> str:
    """A name without the differences of spelling that do not matter."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())


def weighted_mean(scores: Mapping[str, float], dimensions: Sequence[Dimension]) -> float:
    return sum(scores[each.name] * each.weight for each in dimensions) / sum(each.weight for each in dimensions)


def _named(text: str) -> Dimension:
    name, equals, weight = text.partition("=")
    if key_of(name) not in _BY_NAME:
        raise InputError(f"{unknown('dimension', name.strip(), _BY_NAME)} Your own go in a YAML file.")
    return replace(_BY_NAME[key_of(name)], weight=_number(weight, f"the weight of {name}") if equals else 1)


def _read_file(path: Path) -> list[Dimension]:
    dimensions = []
    document = read_document(path)
    document.fields()  # it is a mapping, with no name twice
    for name in document.value:
        node = document.child(name)
        fields = {} if node.value is None else node.fields(("description", "low", "high", "weight"))
        base = _BY_NAME.get(key_of(name))
        description = fields.pop("description").text() if "description" in fields else base and base.description
        if not description:
            raise node.error(f"{name!r} is not one of SOTOPIA's dimensions, so give it a description.")
        numbers = {key: child.number() for key, child in fields.items()}
        ranges = {"low": base.low, "high": base.high} if base else {}
        try:
            dimensions.append(Dimension(key_of(name), description, **ranges | numbers))
        except InputError as error:
            raise node.error(str(error)) from None
    return dimensions


def _number(value: object, place: str) -> float:
    try:
        return float(str(value))
    except ValueError:
        raise InputError(f"{place} is {value!r:.40}. Give a number.") from None
