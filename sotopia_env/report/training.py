"""The page of a trainer's folder: its learning curves and its settings."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sotopia_env.core.errors import InputError
from sotopia_env.core.html import spoken
from sotopia_env.report.blocks import Curve, Curves, Fact, Facts, Page, PageBlock, Pairs, Section
from sotopia_env.report.provenance import pairs
from sotopia_env.stats.means import Estimate
from sotopia_env.tables.types import SCORE, Line, Row, Table
from sotopia_env.training.grpo import validation
from sotopia_env.training.output import HISTORY

_ALL = "All roles"


def training_page(folder: Path, record: Mapping[str, Any]) -> Page:
    """An unfinished training has its validation so far, and no history."""
    curve, history = _read(folder / validation.CURVE), _read(folder / HISTORY) or []
    settings, summary = record["settings"], record["summary"]
    lead = f"Trained by {settings['trainer']}" + (f" from {Path(record['base']).name}" if record["base"] else "")
    lead += f", for {summary['steps']:,} steps." if summary else ". It has not finished."
    sections = [
        Section("Validation", _validation(curve) if curve else []),
        Section("Training", _training(history)),
        Section("Set-up", [Pairs(list(pairs(settings)))]),
    ]
    return Page("Training", folder.resolve().name, lead, [_facts(curve)] if curve else [], sections)


def _facts(curve: validation.Curve) -> Facts:
    first, last = curve["points"][0], curve["points"][-1]
    scores = {"Before": first, "After": last, **curve["baselines"]}
    facts = [Fact(spoken(name), each["reward"]) for name, each in scores.items()]
    return Facts([*facts, Fact("Episodes", last["episodes"]), Fact("Model calls", last["model_calls"])])


def _validation(curve: validation.Curve) -> list[PageBlock]:
    points = curve["points"]
    scores = [_by_role(point) for point in points]
    levels = {name: _by_role(each) for name, each in curve["baselines"].items()}
    curves = [
        Curve(
            spoken(role),
            "episodes",
            [(point["episodes"], each[role]) for point, each in zip(points, scores, strict=True)],
            {name: mean for name, each in levels.items() if (mean := each[role]["mean"]) is not None},
        )
        for role in scores[0]
    ]
    rows: dict[str, Row] = {
        str(point["step"]): {"episodes": point["episodes"], "model calls": point["model_calls"], **each}
        for point, each in zip(points, scores, strict=True)
    }
    note = f"Mean scores in the same {curve['episodes']:,} episodes against {curve['partner']}, with 95% intervals."
    table = Table(title="", note="", heading="step", rows=rows, columns=dict.fromkeys(scores[0], SCORE))
    doubts = [f"Training played against {curve['partner']} too."] if curve["trained_with"] else []
    if lost := max(curve["episodes"] - each["reward"]["n"] for each in (*points, *curve["baselines"].values())):
        doubts.append(f"Up to {lost:,} episodes of a mean have no score and are left out, which may bias it.")
    return [*(Line(each, "warning") for each in doubts), Curves(curves, note), table]


def _by_role(scores: validation.Scores) -> dict[str, Estimate]:
    return {_ALL: scores["reward"], **(scores["roles"] if len(scores["roles"]) > 1 else {})}


def _training(history: list[dict[str, Any]]) -> list[PageBlock]:
    logged = {name: None for entry in history for name in entry}
    names = [name for name in logged if name.partition("/")[0] in ("reward", "kl")] or ["loss"]
    curves = [
        Curve("KL" if name == "kl" else spoken(name.replace("/", ": ")), "steps", points, {})
        for name in names
        if (points := [(each["step"], _bare(each[name])) for each in history if each.get(name) is not None])
    ]
    return [Curves(curves, "Each step has other data, so these are noisy.")] if curves else []


def _bare(value: float) -> Estimate:
    return Estimate(mean=value, low=None, high=None, n=1)


def _read(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes()) if file.is_file() else None
    except ValueError as error:
        raise InputError(f"{file} is not valid JSON: {error}. Restore it, or remove it.") from None
