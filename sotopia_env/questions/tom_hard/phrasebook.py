"""Reads the files in wording/, whose form is given at the top of en.yaml."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import yaml

LANGUAGES = ("en", "zh")
SPLITS = ("train", "validation", "test")

Wording = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Phrasebook:
    """All that one split can say in one language."""

    entries: Mapping[str, tuple[Wording, ...]]
    space: str
    comma: str
    conjunction: str

    def series(self, names: Sequence[str]) -> str:
        return self.comma.join(names[:-1]) + self.conjunction + names[-1]


@cache
def phrasebooks(language: str) -> Mapping[str, Phrasebook]:
    """By split."""
    file = files("sotopia_env.questions.tom_hard") / "wording" / f"{language}.yaml"
    source = yaml.safe_load(file.read_text(encoding="utf-8"))
    common = {key: _wordings(text) for key, text in source["common"].items()}
    return {
        split: Phrasebook(
            common | {key: _wordings(texts[split]) for key, texts in source["by_split"].items()}, **source["joins"]
        )
        for split in SPLITS
    }


def _wordings(text: str) -> tuple[Wording, ...]:
    return tuple(tuple(part.strip() for part in wording.split("/")) for wording in text.split("|"))
