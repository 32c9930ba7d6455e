"""A training set as a value, as JSON Lines and as `datasets`."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from sotopia_env.agents.prompt import PROMPTS, Style
from sotopia_env.agents.thinking import Think
from sotopia_env.core.errors import InputError, check_format, require
from sotopia_env.core.seeds import digest
from sotopia_env.inputs.documents import read_document
from sotopia_env.inputs.paths import Folder
from sotopia_env.models.types import Message
from sotopia_env.runs.records import DROPPED

Row = dict[str, Any]

FORMAT = 1
FILE = "set.json"
SPLITS = ("train", "validation")
KINDS = {
    "sft": ("prompt", "completion"),
    "regression": ("prompt", "completion", "label"),
    "preference": ("prompt", "chosen", "rejected"),
    "prompts": ("prompt",),
}
"""The columns that a row of each kind must have."""
_PARTS = ("text", "image_url")
_FIXES = {
    "no credit": "Run `sotopia-env credit` on the runs, and again if many of its rollouts failed.",
    "unscored": "Score the runs with `sotopia-env judge`.",
    "no other reply to its chat": "For pairs, give several runs of one --seed, with different agents in a seat.",
    DROPPED: "To use a player that was dropped from a tournament, name it with --label.",
    "too long": "Raise max_length.",
    "has an image": "Train a vision model, such as HuggingFaceTB/SmolVLM-256M-Instruct.",
}


class SetSummary(TypedDict):
    kind: str
    rows: dict[str, int]
    """How many are in `train` and in `validation`."""
    rows_by_label: dict[str, int]
    left_out: Mapping[str, int]
    prompt: Style | None
    scale: Mapping[str, Any] | None


class SavedSet(SetSummary):
    out: str


@dataclass(frozen=True)
class TrainingSet:
    kind: str
    train: Sequence[Row]
    validation: Sequence[Row] = ()
    prompt: Style | None = None
    """The style of most of its chats."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """How many turns of the runs are in no row, by cause."""
    scale: Mapping[str, Any] | None = None
    """For regression: what the labels are `of`, and the `low` and `high` that became 0 and 10."""
    think: Think = "none"
    thought: int | None = None
    """How its replies think, and in how many characters at most."""

    def summary(self) -> SetSummary:
        players = Counter(str(row["player"]) for row in (*self.train, *self.validation) if row.get("player"))
        return {
            "kind": self.kind,
            "rows": {"train": len(self.train), "validation": len(self.validation)},
            "rows_by_label": dict(players.most_common()),
            "left_out": self.left_out,
            "prompt": self.prompt,
            "scale": self.scale,
        }

    def content(self) -> str:
        """A hash of what a trainer reads, so that adding credit to a run leaves its SFT rows the same."""
        columns = (*KINDS[self.kind], *(["stderr"] if self.kind == "regression" else []))
        splits = [[[row.get(each) for each in columns] for row in rows] for rows in (self.train, self.validation)]
        return digest(json.dumps(splits, sort_keys=True))

    def clusters(self) -> set[str]:
        """Of the scenarios or questions that are trained on, with those questions' stories."""
        return {str(row[name]) for row in self.train for name in ("scenario", "story_id") if row.get(name)}

    def save(self, out: Folder) -> SavedSet:
        """Write train.jsonl, validation.jsonl and set.json, in place of any set that is there. Returns the summary."""
        folder = Path(out).expanduser()
        ours = {FILE, f".{FILE}", *(f"{split}.jsonl" for split in SPLITS)}
        names = {entry.name for entry in folder.glob("*")}
        if names and not (names & {FILE, f".{FILE}"} and names <= ours):
            raise InputError(f"{out} holds something other than a training set. Give a new or empty folder.")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # set.json gets its name last, so that half a set is never read as a whole one.
            unfinished = folder / f".{FILE}"
            about = {"format": FORMAT, **self.summary(), "think": self.think, "thought": self.thought}
            unfinished.write_text(json.dumps(about, indent=1) + "\n", encoding="utf-8")
            (folder / FILE).unlink(missing_ok=True)
            for split in SPLITS:
                with (folder / f"{split}.jsonl").open("w", encoding="utf-8") as file:
                    file.writelines(json.dumps(row) + "\n" for row in getattr(self, split))
            unfinished.replace(folder / FILE)
        except OSError as error:
            raise InputError(f"cannot write to {out}: {error.strerror}. Give another folder.") from None
        return SavedSet(**self.summary(), out=str(folder))

    @classmethod
    def load(cls, source: Folder, kind: str) -> "TrainingSet":
        """A folder that `save` wrote, or one JSON Lines file of rows to train on."""
        path = Path(source).expanduser()
        if path.is_file():
            rows = _read_rows(path, kind)
            styles = Counter(row["style"] for row in rows if row.get("style") in tuple(PROMPTS))
            return cls(kind, rows, prompt=styles.most_common(1)[0][0] if styles else None)
        try:
            about = json.loads((path / FILE).read_text(encoding="utf-8"))
            version, found = about["format"], about.get("kind")
        except (OSError, ValueError, TypeError, KeyError):
            raise InputError(f"{path} holds no training set. Make one with `sotopia-env train data`.") from None
        check_format(path / FILE, version, FORMAT)
        if found != kind:
            raise InputError(
                f"{path} holds a {found} set, and this needs a {kind} set. "
                f"Make one with `sotopia-env train data --kind {kind}`."
            )
        train, validation = (_read_rows(path / f"{split}.jsonl", kind) for split in SPLITS)
        for split, rows in zip(SPLITS, (train, validation), strict=True):
            if len(rows) != about["rows"][split]:
                raise InputError(
                    f"{path / split}.jsonl has {len(rows)} rows, and {FILE} counts {about['rows'][split]}. "
                    "Make the set again, or if you edited that file, give it alone."
                )
        notes = {name: about[name] for name in about.keys() & {"prompt", "left_out", "scale", "think", "thought"}}
        return cls(kind, train, validation, **notes)

    def to_datasets(self) -> Any:
        """A `datasets.DatasetDict` of the splits that have rows."""
        datasets = require("datasets", "train")
        splits = {split: list(getattr(self, split)) for split in SPLITS if getattr(self, split)}
        if any(map(has_image, (*self.train, *self.validation))):  # A column has one type, so all content is in parts.
            splits = {split: [_in_parts(row) for row in rows] for split, rows in splits.items()}
        return datasets.DatasetDict({split: datasets.Dataset.from_list(rows) for split, rows in splits.items()})


def as_reply(text: str) -> list[Row]:
    """The value of a `completion`, `chosen` or `rejected` column."""
    return [{"role": "assistant", "content": text}]


def sft_row(prompt: Sequence[Message], reply: str, cluster: str, story_id: str = "") -> Row:
    return {"prompt": prompt, "completion": as_reply(reply), "scenario": cluster, "story_id": story_id}


def has_image(row: Row) -> bool:
    contents = (message["content"] for message in row["prompt"])
    return any(part["type"] != "text" for content in contents if not isinstance(content, str) for part in content)


def nothing_left(left_out: Mapping[str, int]) -> InputError:
    causes = {cause: count for cause, count in left_out.items() if count}
    counted = ", ".join(f"{cause}: {count}" for cause, count in causes.items()) or "there was none to begin with"
    fixes = " ".join(_FIXES[cause] for cause in causes if cause in _FIXES) or "Loosen the filters, or add runs."
    return InputError(f"no row is left to train on ({counted}). {fixes}")


def _in_parts(row: Row) -> Row:
    def parts(content: Any) -> Any:
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    chats = row.keys() & {"prompt", "completion", "chosen", "rejected"}
    return row | {key: [each | {"content": parts(each["content"])} for each in row[key]] for key in chats}


def _read_rows(file: Path, kind: str) -> list[Row]:
    if not file.is_file():
        raise InputError(f"{file} is missing. Make the set again.")
    size = file.stat().st_size  # A split may be empty, or of any size.
    nodes = read_document(file, max_bytes=size).items() if size else []
    for node in nodes:
        if not isinstance(row := node.value, dict):
            raise node.error("this is not a JSON object. Write one row a line.")
        for column in (*KINDS[kind], "stderr"):
            if fix := _needed(column, row.get(column)):
                raise node.error(f"{column} is {row.get(column)!r:.60}. A {kind} row needs {fix}.")
    return [node.value for node in nodes]


def _needed(column: str, value: Any) -> str | None:
    """What the column should hold, if it does not."""
    is_number = type(value) in (int, float) and math.isfinite(value)
    if column in ("label", "stderr"):
        return None if is_number or (column == "stderr" and value is None) else "a number there"
    whole = isinstance(value, list) and value and all(map(_is_message, value))
    if column == "prompt":
        return None if whole else "a list of messages there, each with content and a role: system, user or assistant"
    whole = whole and len(value) == 1 and isinstance(value[0]["content"], str)
    return None if whole else 'one reply there: [{"role": "assistant", "content": "..."}]'


def _is_message(value: Any) -> bool:
    if not isinstance(value, dict) or value.get("role") not in ("system", "user", "assistant"):
        return False
    content = value.get("content")
    if not isinstance(content, list):
        return isinstance(content, str)
    return all(isinstance(part, dict) and part.get("type") in _PARTS and part["type"] in part for part in content)
