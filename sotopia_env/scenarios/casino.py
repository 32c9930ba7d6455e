"""CaSiNo's dialogues between people, replayed through the rules of `split`. Recorded points are only a check."""

from dataclasses import replace
from typing import Any

from sotopia_env.core import rules
from sotopia_env.core.action import LEAVE, Action, Move, as_action
from sotopia_env.core.episode import Episode
from sotopia_env.core.episode import record as recorded
from sotopia_env.core.errors import InputError, unknown
from sotopia_env.core.scenario import AGENTS, Scenario
from sotopia_env.core.seeds import digest
from sotopia_env.core.state import State
from sotopia_env.games.split import CASINO_NAMES, CASINO_VALUES, ISSUES, Split

SOURCE = 'Chawla et al., "CaSiNo" (NAACL 2021), and their participants'
# People had no deadline. This one is seldom near, and a longer dialogue gets a later one.
MAX_TURNS = 40

_ISSUES = ISSUES[:3]
_POINTS = dict(zip(("high", "medium", "low"), CASINO_VALUES, strict=True))
_BUTTONS = {
    "Accept-Deal": Action(move={"kind": "accept"}),
    "Reject-Deal": Action(move={"kind": "reject"}),
    "Walk-Away": Action(LEAVE),
}
_KINDS = {dict: "an object", list: "a list", str: "text", int: "a whole number"}


def is_casino(record: object) -> bool:
    return isinstance(record, dict) and "chat_logs" in record and "participant_info" in record


def read_dialogue(record: object, place: str) -> Episode:
    """The episode of one dialogue. Participants take seats in the order of their ids; `place` starts each error."""
    info = _field(record, "participant_info", dict, place)
    if len(info) != 2:
        raise InputError(f"{place}: participant_info has {len(info)} participant(s). Give it 2.")
    people = {person: info[person] for person in sorted(info)}
    log = _field(record, "chat_logs", list, place)
    number = record.get("dialogue_id") if isinstance(record, dict) else None
    scenario = _scenario(f"casino:{digest(record)[:12] if number is None else number}", people, place)
    state = _replay(scenario, log, list(people), place)
    episode = recorded(state, id=scenario.id, agents=dict(zip(AGENTS, people, strict=False)))
    for agent, person in episode.agents.items():
        where = f"{place}: participant_info.{person}"
        theirs = _field(_field(people[person], "outcomes", dict, where), "points_scored", int, f"{where}.outcomes")
        ours = episode.scores[agent]["points"]
        if ours != theirs:
            raise InputError(f"{where}: points_scored is {theirs}, but the moves earn {ours:g}. Correct one of them.")
    return episode


def _scenario(id: str, people: dict[str, Any], place: str) -> Scenario:
    priorities = [_priorities(info, f"{place}: participant_info.{person}") for person, info in people.items()]
    first, second = ([_POINTS[levels[issue]] for issue in _ISSUES] for levels in priorities)
    scenario = Split.casino(first, second).scenario(CASINO_NAMES)
    characters = tuple(
        replace(character, private_info=_reasons(info, levels))
        for character, info, levels in zip(scenario.characters, people.values(), priorities, strict=True)
    )
    return replace(scenario, id=id, characters=characters, source=SOURCE)


def _priorities(info: object, place: str) -> dict[str, str]:
    """Each issue's level: high, medium or low."""
    levels = {str(issue).lower(): level for level, issue in _lowered(_field(info, "value2issue", dict, place)).items()}
    if set(levels) != set(_ISSUES) or set(levels.values()) != set(_POINTS):
        raise InputError(f"{place}: value2issue must give High, Medium and Low one each of Food, Water and Firewood.")
    return levels


def _reasons(info: dict[str, Any], levels: dict[str, str]) -> str:
    """Why the participant wants each issue, in their own words."""
    given = info.get("value2reason")
    reasons = _lowered(given) if isinstance(given, dict) else {}
    return " ".join(f"On {issue}: {str(reasons[at]).strip()}" for issue, at in levels.items() if reasons.get(at))


def _replay(scenario: Scenario, log: list[Any], people: list[str], place: str) -> State:
    state = rules.start(scenario, max_turns=max(MAX_TURNS, len(log) + 1))
    for index, entry in enumerate(log):
        where = f"{place}: chat_logs[{index}]"
        if state.stop_reason:
            raise InputError(f"{where}: the dialogue is already over ({state.stop_reason}). Remove what follows.")
        person = _field(entry, "id", str, where)
        if person not in people:
            raise InputError(f"{where}: {unknown('participant', person, people)}")
        # Not `step`, which plays whoever is due: people take two turns in a row.
        state = rules.play_round(state, {people.index(person): _action(entry, where)})
        if state.turns[-1].error:
            raise InputError(f"{where}: {state.turns[-1].error}. Correct or remove this entry.")
    if not state.stop_reason:
        raise InputError(f"{place}: chat_logs stops early. End it with Accept-Deal or Walk-Away.")
    return state


def _action(entry: object, place: str) -> Action:
    text = _field(entry, "text", str, place)
    if text == "Submit-Deal":
        return Action(move=_offer(_field(entry, "task_data", dict, place), f"{place}.task_data"))
    return _BUTTONS.get(text) or as_action(text)


def _offer(deal: dict[str, Any], place: str) -> Move:
    """A deal is written from its submitter's side, as an offer is."""
    mine, theirs = (_lowered(_field(deal, side, dict, place)) for side in ("issue2youget", "issue2theyget"))
    splits = {(str(taken), str(3 - taken)): taken for taken in range(4)}
    move: Move = {"kind": "offer"}
    for issue in _ISSUES:
        shares = (str(mine.get(issue)), str(theirs.get(issue)))
        if shares not in splits:
            given = f"{shares[0]:.20} and {shares[1]:.20}"
            raise InputError(f"{place}: {issue} is split into {given}. Give two whole numbers that add up to 3.")
        move[issue] = splits[shares]
    return move


def _lowered(mapping: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).lower(): value for key, value in mapping.items()}


def _field(holder: object, key: str, kind: type, place: str) -> Any:
    value = holder.get(key) if isinstance(holder, dict) else None
    if not isinstance(value, kind):
        found = "missing" if value is None else f"{value!r:.60}"
        raise InputError(f"{place}: {key} is {found}. Give {_KINDS[kind]}.")
    return value
