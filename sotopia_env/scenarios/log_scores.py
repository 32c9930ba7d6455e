"""The judge's scores and reasons in a SOTOPIA episode log. Where its judge failed it logs 0, which here is None."""

import math
import re
from collections.abc import Mapping, Sequence
from statistics import fmean

from sotopia_env.core.episode import SOTOPIA_RANGES
from sotopia_env.inputs.documents import Node, spelling
from sotopia_env.scenarios.sotopia import decoded

_OVERALL = "overall_score"
_UNSCORED = "the log has no score"


def read_reasons(reasoning: str) -> dict[str, dict[str, str]]:
    """The reason for each dimension, by agent. SOTOPIA's headings count the agents from 1."""
    _, *parts = re.split(r"(?m)^Agent ([1-8]) comments:", reasoning)
    reasons = {}
    for number, comments in zip(parts[::2], parts[1::2], strict=True):
        _, *texts = re.split(r"(?m)^([a-z_]+): ", comments.strip())
        if texts:
            reasons[f"agent_{int(number) - 1}"] = dict(zip(texts[::2], map(str.strip, texts[1::2]), strict=True))
    return reasons


def read_scores(
    node: Node | None, agents: Sequence[str], reasons: Mapping[str, object]
) -> tuple[dict[str, float | None], dict[str, dict[str, float]], str | None]:
    """Each agent's overall score and its dimensions, and why any are missing."""
    rewards: dict[str, float | None] = dict.fromkeys(agents)
    scores: dict[str, dict[str, float]] = {agent: {} for agent in agents}
    entries = decoded(node).items() if node else []
    if not node or not entries:
        return rewards, scores, _UNSCORED
    if len(entries) != len(agents):
        raise node.error(f"there are {len(entries)} reward(s) for {len(agents)} agents. Give each its own, or null.")
    problems = []
    for agent, entry in zip(agents, entries, strict=True):
        rewards[agent], scores[agent], problem = _scored(decoded(entry), explained=agent in reasons)
        if problem:
            problems.append(f"{agent}: {problem}")
    return rewards, scores, "; ".join(problems) or None


def _scored(entry: Node, *, explained: bool) -> tuple[float | None, dict[str, float], str | None]:
    """An entry is an overall score, a mapping of dimensions, or the pair of them."""
    overall = None
    if isinstance(entry.value, list):
        if len(entry.value) != 2:
            raise entry.error("a reward is a list of the wrong length. Give [overall, {dimension: score}].")
        overall, entry = _number(entry.child(0)), entry.child(1)
    elif not isinstance(entry.value, dict):
        overall = _number(entry) or None
        return overall, {}, None if overall else _UNSCORED
    fields = entry.fields()
    if _OVERALL in fields and overall is None:
        overall = _number(fields[_OVERALL])
    given = {name: _number(node) for name, node in fields.items() if name != _OVERALL}
    if not overall and not any(given.values()) and not (explained and given):
        return None, {}, _UNSCORED
    scores = {name: score for name, score in given.items() if score is not None and _in_range(name, score)}
    if lost := [name for name in map(spelling, entry.value) if name not in scores and name != _OVERALL]:
        return None, scores, f"the log's score for {', '.join(lost)} is missing or out of range"
    if overall is None and SOTOPIA_RANGES.keys() == scores.keys():
        overall = fmean(scores.values())
    return overall, scores, None if overall is not None else "the log has no overall score"


def _number(node: Node) -> float | None:
    return None if node.text().lower() in ("", "nan", "none", "null", "n/a") else node.number()


def _in_range(dimension: str, score: float) -> bool:
    low, high = SOTOPIA_RANGES.get(dimension, (-math.inf, math.inf))
    return low <= score <= high
