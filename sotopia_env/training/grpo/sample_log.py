"""Each step's samples: the file that lists them, their figures for the history, and warnings."""

import json
import warnings
from collections import deque
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path
from statistics import fmean
from typing import Any

from sotopia_env.core.errors import RunStopped
from sotopia_env.stats.means import grouped
from sotopia_env.training.grpo.partners import Matchmaker
from sotopia_env.training.grpo.samples import Sample
from sotopia_env.training.output import is_main_process

Entry = dict[str, Any]

FILE = "samples.jsonl"
EQUAL_SHARE, EQUAL_WINDOW = 0.5, 8
"""A warning comes when more than this share of this many groups in a row had equal rewards."""
MOST_UNREWARDED_STEPS = 3


def entry_of(sample: Sample) -> Entry:
    return {
        "group": sample.group,
        "member": sample.member,
        "agent": sample.agent,
        **({"role": sample.role} if sample.role else {}),
        "partner": sample.partner,
        **({"question": sample.question.id} if sample.question else {}),
        "replies": [each.text for each in sample.utterances],
        "dropped_turns": sum(each.dropped_turns for each in sample.utterances),
        "reward": sample.reward,
        "error": sample.error,
        **({"credit": list(sample.credit)} if sample.credit is not None else {}),
        **({"parts": dict(sample.parts)} if sample.parts else {}),
    }


class SampleLog:
    """Every process has one, and each is given the entries of all."""

    def __init__(self, folder: Path, partners: Matchmaker | None) -> None:
        self._file, self._partners = folder / FILE, partners
        self._equal: deque[bool] = deque(maxlen=EQUAL_WINDOW)
        self._warned: set[str] = set()
        self._unrewarded_steps = 0

    def resume(self, steps: int) -> None:
        """Forget what came after the checkpoint, and tell the matchmaker again what came before it."""
        kept: list[Entry] = []
        size = 0
        for line in self._file.read_bytes().splitlines(keepends=True) if self._file.exists() else ():
            if not line.endswith(b"\n") or (entry := json.loads(line))["step"] > steps:
                break
            kept.append(entry)
            size += len(line)
        self._tell(kept)
        if is_main_process():
            with self._file.open("ab") as file:
                file.truncate(size)

    def add(self, step: int, entries: Sequence[Entry]) -> tuple[dict[str, float], set[int]]:
        """The step's figures, and the groups in which no sample is better than another."""
        if is_main_process():
            with self._file.open("a", encoding="utf-8") as file:
                file.writelines(json.dumps({"step": step, **entry}) + "\n" for entry in entries)
        self._tell(entries)
        rewarded = [entry for entry in entries if entry["reward"] is not None]
        groups = grouped(rewarded, itemgetter("group"))
        equal = {group: _is_equal(given) for group, given in groups.items() if len({e["member"] for e in given}) > 1}
        self._check_equal(list(equal.values()))
        errors = [entry["error"] for entry in entries if entry["reward"] is None]
        self._check_errors(errors, len(entries))
        figures = {"unrewarded": len(errors) / len(entries)}
        figures["shortened"] = fmean(entry["dropped_turns"] > 0 for entry in entries)
        figures |= {"equal_groups": fmean(equal.values())} if equal else {}
        for role, given in grouped(rewarded, lambda entry: entry.get("role")).items():
            figures |= {f"reward/{role}": fmean(entry["reward"] for entry in given)} if role else {}
        parts = [entry.get("parts", {}) for entry in entries]
        for part in dict.fromkeys(name for each in parts for name in each):
            if known := [value for each in parts if (value := each.get(part)) is not None]:
                figures[f"parts/{part}"] = fmean(known)
        return figures, {group for group, same in equal.items() if same}

    def _tell(self, entries: Sequence[Entry]) -> None:
        """Of the group's own seat, as against any other partner."""
        if self._partners is not None:
            for group in grouped(entries, itemgetter("group")).values():
                rewards = [entry["reward"] for entry in group if entry["agent"] == group[0]["agent"]]
                self._partners.tell(group[0]["partner"], rewards)

    def _check_equal(self, equal: list[bool]) -> None:
        self._equal += equal
        if len(self._equal) == EQUAL_WINDOW and fmean(self._equal) > EQUAL_SHARE:
            self._warn(
                "equal",
                f"all rewards were equal in {sum(self._equal)} of the last {EQUAL_WINDOW} groups, and such a group "
                "teaches nothing. Raise the temperature or the group size, or start from a model that sometimes wins.",
            )

    def _check_errors(self, errors: list[str], samples: int) -> None:
        self._unrewarded_steps = self._unrewarded_steps + 1 if len(errors) == samples else 0
        if self._unrewarded_steps == MOST_UNREWARDED_STEPS:
            raise RunStopped(
                f"no sample had a reward in {MOST_UNREWARDED_STEPS} steps in a row. The last: {errors[-1]}"
            )
        if errors:
            self._warn("errors", f"a sample has no reward, and is left out: {errors[0]}. {FILE} lists any others.")

    def _warn(self, kind: str, message: str) -> None:
        if kind not in self._warned and is_main_process():
            self._warned.add(kind)
            warnings.warn(message, stacklevel=1)


def _is_equal(group: list[Entry]) -> bool:
    """Whether each agent earned the same in every member, and no turn of it has credit."""
    rewards, agents = {(e["agent"], e["reward"]) for e in group}, {entry["agent"] for entry in group}
    return len(rewards) == len(agents) and not any(any(entry.get("credit", ())) for entry in group)
