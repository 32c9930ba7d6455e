"""What `credit`, `value` and `labels` print."""

from collections.abc import Mapping
from typing import Any

from sotopia_env.runs.tables import error_lines, usage
from sotopia_env.savoir.forecast import Forecast
from sotopia_env.savoir.held_out import ValueErrors
from sotopia_env.savoir.methods import VALUE
from sotopia_env.savoir.task import CreditSummary
from sotopia_env.tables.types import Block, Column, Table

_AGREEMENT_ROWS = {
    "items": "pairs of scores",
    "groups": "rankings",
    "clusters": "episodes",
    "pooled": "Spearman, pooled",
    "within": "Spearman, within episodes",
    "within_undefined": "rankings left out of that",
    "top": "top utterance agrees",
    "top_chance": "by chance",
    "top_over_chance": "above chance",
    "top_undefined": "rankings without a top",
}
BIASED_CREDIT = (
    "The credit of {agents_with_biased_credit:,} agent(s) is left out: so many of their rollouts failed that the rest "
    "would bias it. Fix the cause and repeat `credit`, which plays only those again."
)
_REMARKS = {
    "replaced": "This replaces the earlier credit in exports, reports and training sets: {replaced}.",
    "agents_without_credit": "No credit for {agents_without_credit:,} agents, which lack a score or rollouts.",
    "agents_with_biased_credit": BIASED_CREDIT,
    "rollouts": "Rollouts: {rollouts:,}, of which {failed_rollouts:,} failed and are left out.",
    "invalid_turns": "Invalid turns in rollouts: {invalid_turns:,}.",
}
"""Each is shown if the summary has a value under its key."""


def credit_summary(summary: CreditSummary) -> list[Block]:
    lines = ["Credited {utterances:,} turns in {credited:,} of {episodes:,} complete episodes.".format(**summary)]
    lines += _left_out(summary)
    lines += [text.format(**summary) for key, text in _REMARKS.items() if summary.get(key)]
    if summary["settings"]["method"]["name"] == VALUE:
        lines.append("This credit is a model's guess, with no intervals. `sotopia-env value DIR` shows its error.")
    if summary["usage"]["calls"]:
        lines.append(f"Usage of all credit in this run: {usage(summary['usage'])}")
    return [*lines, *error_lines(summary)]


def forecast(summary: Forecast) -> list[Block]:
    expected = (
        f"{summary['episodes']:,} episodes need {summary['rollouts']:,} new rollouts "
        f"({summary['stored_rollouts']:,} more are stored).\n"
        f"Expect about {usage(summary)}.\n"
        f"If every rollout ran to the turn limit, it would be {summary['most_calls']:,} calls. Nothing was spent."
    )
    if summary["without_rules"]:
        expected += "\nThe game's code was not run, so this counts rollouts that its rules or stored ones would spare. "
        expected += "To count them exactly, name it with --game."
    return [expected, *_left_out(summary)]


def label_agreement(summary: Mapping[str, Any]) -> list[Block]:
    sides = {
        "credit": f"{summary['method']['name']} credit and people",
        "people": "one person and another",
        "model": "the file's model and people",
    }

    def cell(value: Any) -> Any:
        return "undefined" if value is None or (isinstance(value, dict) and value["mean"] is None) else value

    rows = {
        title: {heading: cell(summary[side][key]) for side, heading in sides.items()}
        for key, title in _AGREEMENT_ROWS.items()
    }
    names = ("labelled", "matched", "without_credit", "compared")
    title = "Utterances: " + ", ".join(f"{summary[name]:,} {name.replace('_', ' ')}" for name in names)
    columns = dict.fromkeys(sides.values(), Column(digits=2))
    return [Table(title=title, note="95% intervals, clustered by episode.", rows=rows, columns=columns)]


def value_errors(summary: ValueErrors) -> list[Block]:
    seen = ["Left out: {seen:,} episodes whose scenario the value function has seen.".format(**summary)]
    if not summary["turns"]:
        fix = "Run `credit DIR --episodes 20` with the default method, and then this again."
        return [*seen[: summary["seen"]], f"The error is unknown: no held-out episode has credit from rollouts. {fix}"]
    guesses = {"learned value": summary["value"], "score shared evenly": summary["even"], "no credit": summary["zero"]}
    rows: dict[str, Any] = {**guesses, "the rollouts' own noise": {"error": summary["noise"]}}
    title = "Against the rollouts' credit of {turns:,} turns in {episodes:,} held-out episodes".format(**summary)
    note = "Root mean square error of a turn's credit. 95% intervals, clustered by scenario."
    columns = dict.fromkeys(("error", "correlation"), Column(digits=2))
    return [Table(title=title, note=note, rows=rows, columns=columns), *seen[: summary["seen"]]]


def _left_out(summary: Mapping[str, Any]) -> list[str]:
    return [f"Left out: {count:,} episodes with a {cause}." for cause, count in summary["left_out"].items()]
