"""A recipe's stages. Each has a folder and resumes by itself, so the whole does too."""

import json
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from sotopia_env.core.errors import RunStopped
from sotopia_env.core.seeds import derive
from sotopia_env.questions.library import QuestionSource, is_generated, load_trainable
from sotopia_env.questions.types import Questions
from sotopia_env.runs.settings import differences, require_same
from sotopia_env.training.backend import require_one_process
from sotopia_env.training.output import write_json

RESULTS = "results.json"
Summary = dict[str, Any]
S = TypeVar("S", bound=Mapping[str, Any])


@dataclass
class Stages:
    out: Path
    progress: bool
    seconds: dict[str, float] = field(default_factory=dict)
    """By stage, of this call alone."""

    def __post_init__(self) -> None:
        require_one_process("a recipe")

    def claim(self, name: str, settings: Summary) -> None:
        """Store settings that no stage checks for itself, and refuse a resumed call that changes them."""
        file = self.out / name
        if not file.is_file():
            self.out.mkdir(parents=True, exist_ok=True)
            write_json(file, settings)
        require_same(self.out, "training", differences(json.loads(file.read_bytes()), json.loads(json.dumps(settings))))

    def save(self, name: str, results: Mapping[str, object]) -> None:
        """Write the recipe's results, with the time that each stage took."""
        write_json(self.out / name, {**results, "seconds": self.seconds})

    def do(self, stage: str, work: Callable[[Path], S]) -> S:
        """Run `work` in the stage's folder. Raises `RunStopped` if it leaves anything unfinished."""
        if self.progress:
            print(f"== {stage}", file=sys.stderr)
        began = time.monotonic()
        summary = work(self.out / stage)
        self.seconds[stage] = time.monotonic() - began
        # Later stages are known by their data, so none may start from data that a retry would change.
        if cause := summary.get("stopped") or next(iter(summary.get("errors", ())), None):
            raise RunStopped(f"{stage} is not finished: {cause} The same command goes on from there.")
        return summary


def stage_questions(
    recipe: str, stage: str, source: QuestionSource, seed: int, language: str | None, items: int | None
) -> Questions:
    """The questions to train one stage on. A generator gives each stage different ones."""
    seed = derive(recipe, seed, stage) % 10**9 if is_generated(source) else seed
    return load_trainable(source, seed=seed, language=language, items=items)
