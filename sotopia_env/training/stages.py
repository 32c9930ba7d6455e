"""A recipe's stages. Each has a folder and resumes by itself, so the whole does too."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sotopia_env.core.errors import RunStopped

Summary = dict[str, Any]


@dataclass
class Stages:
    out: Path
    progress: bool
    seconds: dict[str, float] = field(default_factory=dict)
    """By stage, of this call alone."""

    def do(self, stage: str, work: Callable[[Path], Summary]) -> Summary:
        """`work` is given the stage's folder."""
        if self.progress:
            print(f"== {stage}", file=sys.stderr)
        began = time.monotonic()
        summary = work(self.out / stage)
        self.seconds[stage] = time.monotonic() - began
        # Later stages are known by their data, so none may start from data that a retry would change.
        if cause := summary.get("stopped") or next(iter(summary.get("errors", ())), None):
            raise RunStopped(f"{stage} is not finished: {cause} The same command goes on from there.")
        return summary
