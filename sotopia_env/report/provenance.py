"""Where a run's numbers came from, and what they cost. These parts suit any kind of run."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sotopia_env.cards.seats import played_settings
from sotopia_env.core.html import spoken
from sotopia_env.report.blocks import Code, Fact, PageBlock, Pairs, Section
from sotopia_env.runs.log import RunLog
from sotopia_env.runs.records import credit_note, episode_records, shown_credit
from sotopia_env.runs.tables import listed
from sotopia_env.savoir.attribution import RATING, ROLLOUT
from sotopia_env.savoir.tables import BIASED_CREDIT
from sotopia_env.tables.types import Column, Line, Row, Table, number_text

_SHORT = 160  # characters; a longer value, such as a prompt, is only in the exact settings
_NAMED = 4
_DOLLARS = Column(format="dollars", digits=4)


def title(log: RunLog) -> str:
    return log.folder.resolve().name


def lead(log: RunLog, players: Sequence[str]) -> str:
    """One or two sentences: what was played, by whom, and who judged it."""
    settings = played_settings(log)
    scenario, judge = settings.get("scenario"), settings["judge"]
    who = f"{len(players):,} players" if len(players) > _NAMED else listed(players)
    what = "Episodes from a log" if scenario is None else f"Episodes of {_name_of(scenario)}"
    judged = f" Judged by {listed([model['model'] for model in judge['models']])}." if judge else ""
    return f"{what}, played by {who}.{judged}" if players else f"{what}.{judged}"


def spending(log: RunLog) -> list[Fact]:
    used = log.usage()
    cost = "cost unknown" if used["cost"] is None else number_text(used["cost"], _DOLLARS)
    return [Fact("Model calls", used["calls"], cost)] if used["calls"] else []


def sections(log: RunLog, settings: Mapping[str, Any]) -> list[Section]:
    """The last two of every page."""
    return [Section("Usage", [_usage(log)]), _setup_section(log, settings)]


def _usage(log: RunLog) -> PageBlock:
    used, for_credit = log.usage(), log.usage(ROLLOUT, RATING)
    if not used["calls"]:
        return "This run holds no model call."
    rows = {" · ".join(filter(None, (each["model"], each["version"]))): _usage_row(each) for each in used["models"]}
    if len(rows) > 1:
        rows["In all"] = _usage_row(used)
    if for_credit["calls"]:
        rows["Of which for credit"] = _usage_row(for_credit)
    note = "Every reply that this run stored, failed work included. A sum is unknown if any part of it is."
    if log.settings["command"] == "judge":
        note += " The calls that played the episodes are in the first run."
    return Table(title="", note=note, heading="model", rows=rows, columns={"cost": _DOLLARS})


def _setup_section(log: RunLog, settings: Mapping[str, Any]) -> Section:
    versions, credit = log.versions, [log.note(credit_note(kind)) or {} for kind in shown_credit(log)]
    exact: dict[str, Any] = {"settings": settings, "versions": versions}
    blocks: list[PageBlock] = [Pairs([*pairs(settings), *(("Versions", _brief(each, " ")) for each in versions)])]
    if credit:
        exact |= {"credit": credit[-1]} | ({"earlier_credit": credit[:-1]} if credit[:-1] else {})
        blocks += [Line("Credit", "heading"), *(Pairs(list(pairs(each))) for each in credit)]
        if biased := sum(len(record.get("credit_left_out", ())) for record in episode_records(log)):
            blocks.append(BIASED_CREDIT.format(agents_with_biased_credit=biased))
    text = json.dumps(exact, indent=2, ensure_ascii=False)
    return Section("Set-up", [*blocks, Code("The exact settings, with prompts and hashes", text)])


def _usage_row(used: Mapping[str, Any]) -> Row:
    tokens = {"prompt tokens": used["prompt_tokens"], "reply tokens": used["completion_tokens"]}
    known = {name: "unknown" if count is None else count for name, count in tokens.items()}
    return {"calls": used["calls"], **known, "cost": "unknown" if used["cost"] is None else float(used["cost"])}


def pairs(settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if name == "source" and isinstance(value, dict):
            yield from ((f"First run · {inner}", text) for inner, text in pairs(value))
        elif name in ("agents", "entrants", "partners") and isinstance(value, dict):
            yield from ((who, _brief(identity)) for who, identity in value.items())
        elif text := _brief(value):
            yield spoken(name), text


def _brief(value: Any, between: str = ": ") -> str:
    """A value on one line, without its prompts."""
    if isinstance(value, dict):
        if value.keys() >= {"name", "description", "low", "high", "weight"}:  # a judge's dimension
            return f"{value['name']} ×{value['weight']:g}"
        parts = ((name, _brief(each)) for name, each in value.items() if name not in ("prompt", "prompts"))
        return "  ·  ".join(f"{name}{between}{text}" for name, text in parts if text)
    if isinstance(value, list):
        return ", ".join(map(_brief, value))
    text = "" if value is None else str(value)
    return text if len(text) <= _SHORT else f"{text[:_SHORT]}…"


def _name_of(scenario: Mapping[str, Any]) -> str:
    name = scenario.get("game") or f"a collection of {scenario['count']:,} scenario{'s' * (scenario['count'] != 1)}"
    return f"{name} ({scenario['split']} split)" if scenario.get("split") else str(name)
