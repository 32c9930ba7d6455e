"""Episodes in a store: writing them with their scenarios, and reading them back."""

import contextlib
import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from sotopia_env.core.episode import Episode
from sotopia_env.core.errors import InputError
from sotopia_env.core.game import Game
from sotopia_env.core.scenario import Scenario
from sotopia_env.core.seeds import digest
from sotopia_env.games.catalog import reference
from sotopia_env.games.stored import StoredGame, recorded_rules
from sotopia_env.inputs.documents import read_document
from sotopia_env.inputs.paths import Folder, expanded
from sotopia_env.runs.games import check_payoffs, claim_game, game_reader, is_users, rebuild
from sotopia_env.runs.log import SETTINGS, RunLog, first_settings
from sotopia_env.runs.own import mark_own
from sotopia_env.runs.store import Job, Note, Result
from sotopia_env.scenarios.exports import DEFINITION, MAX_LOG_BYTES, from_export, read_exports
from sotopia_env.scenarios.library import ScenarioSource, load_scenarios
from sotopia_env.scenarios.stored import dump_scenario, load_stored

EPISODE = "episode"
PLANNED = Note[int]("episodes")
"""How many episodes the latest command set out to play."""
AGENT_SPECS = Note[dict[str, str | None]]("agents")
"""By seat, the string that names its agent, if one does."""
JUDGE_SPECS = Note[Sequence[str]]("judge")
CREDIT = Note[str]("credit")
"""The kind of the latest credit's results."""
ROSTER, SCHEDULE = Note[dict[str, Any]]("roster"), Note[dict[str, Any]]("schedule")
"""A tournament's notes: each label's `spec` and `identity`, and what the latest command set out to play."""
DROPPED = "dropped player"
"""A cause in `left_out`."""
FAILED_ROLLOUT = "a rollout failed"
MOST_FAILED = 0.05
"""The share of an episode's rollouts that its credit may do without."""
_checked_games = WeakKeyDictionary[RunLog, set[type]]()
"""For each open log, the games that have been checked against its stored episodes."""


def episode_job(log: RunLog, key: str, position: int, scenario: Scenario) -> Job:
    """The job of one episode. A scenario that many episodes may share, images and all, is stored once here."""
    game = scenario.game
    if game is None:
        if log.note(note := _note_of(scenario)) is None:
            log.put_note(note, dump_scenario(scenario))
    elif isinstance(game, StoredGame):
        claim_game(log, game)
    elif type(game) not in (checked := _checked_games.setdefault(log, set())):
        if is_users(game):
            _check_game(log, game)
        checked.add(type(game))
    return Job(EPISODE, key, position, cluster_of(scenario))


def _check_game(log: RunLog, game: Game[Any]) -> None:
    """Refuse a user's game unless its code and its payoffs are those of the stored episodes."""
    claim_game(log, game)
    name = reference(type(game))
    for body in log.results(EPISODE):
        if isinstance(stored := body["scenario"], dict) and stored["game"]["name"] == name:
            scenario = load_stored(stored, lambda each: rebuild(log, type(game), each))
            check_payoffs(Episode.from_json(body["episode"], scenario))
    mark_own(name)


def cluster_of(scenario: Scenario) -> str:
    """Scenarios that differ only in their cast are one cluster, as are SOTOPIA's five pairings of a scenario."""
    if scenario.game is not None:
        return scenario.id
    return digest(scenario.setting, *(character.goal for character in scenario.characters))


def episode_result(episode: Episode) -> Result:
    scenario = episode.scenario
    stored = _note_of(scenario) if scenario.game is None else dump_scenario(scenario)
    if isinstance(stored, dict) and is_users(scenario.game):
        with contextlib.suppress(Exception):  # a bug in a view that no player asked for must not lose the episode
            stored["game"]["rules"] = recorded_rules(episode)
    body = {"episode": episode.to_json(), "scenario": stored, "cluster": cluster_of(scenario)}
    return Result(body, episode.error)


def require_episodes(log: RunLog) -> None:
    if log.note(PLANNED) is None and not log.count(EPISODE):
        raise InputError(
            f"{log.folder} holds the work of `{log.settings['command']}`, and no episodes. Read it with "
            "`sotopia-env report`, `card` or `export`. Here, give the --out of run, tournament, import or judge."
        )


def stored_episodes(log: RunLog, *, replay: bool = False) -> Iterator[Episode]:
    """With `replay`, a user's game is loaded and checked, so that play can go on. Without it, no code is run."""
    require_episodes(log)
    read_game = game_reader(log, replay=replay)
    for body in _with_credit(log):
        stored = body["scenario"]
        scenario = load_stored(_scenario(log, stored) if isinstance(stored, str) else stored, read_game)
        episode = Episode.from_json(body["episode"], scenario)
        if replay:
            check_payoffs(episode)
        yield episode


def dropped_players(log: RunLog) -> set[str]:
    """The labels that a tournament once had, and that its latest command did not name."""
    if (schedule := log.note(SCHEDULE)) is None:
        return set()
    return set(log.note(ROSTER) or ()) - {*schedule["entrants"], *schedule["partners"]}


def shown_credit(log: RunLog) -> list[str]:
    """The kinds of credit that exports show, oldest first: the latest command's, and those that it added to."""
    kind = log.note(CREDIT)
    return [*(log.note(_earlier_credit(kind)) or ()), kind] if kind else []


def show_credit(log: RunLog, kinds: Sequence[str]) -> None:
    *earlier, latest = kinds
    log.put_note(_earlier_credit(latest), earlier)
    log.put_note(CREDIT, latest)


def credit_note(kind: str) -> Note[dict[str, Any]]:
    """The settings of the credit whose results are of this kind."""
    return Note(kind)


def credit_method_of(log: RunLog) -> dict[str, Any] | None:
    """The method of the latest credit, with its settings."""
    settings = log.note(credit_note(kind)) if (kind := log.note(CREDIT)) else None
    return settings["method"] if settings else None


def read_episodes(
    folder: Folder | Iterable[Mapping[str, Any]], scenario: ScenarioSource | None = None
) -> Iterator[Episode]:
    """The episodes of a run or of an export, in order, each with its whole scenario. No code that they name is run.

    Args:
        folder: A run's folder, a file that `export` printed, or records from `export` or `Episode.to_json`.
        scenario: What was played, as for `env`. Only records without a `definition` need it.
    """
    scenarios = None if scenario is None else load_scenarios(scenario)
    if not isinstance(folder, (str, os.PathLike)):
        yield from (from_export(each, scenarios) for each in ([folder] if isinstance(folder, Mapping) else folder))
    elif os.path.isfile(file := expanded(folder)) and file.suffix != ".sqlite":  # noqa: PTH113
        yield from read_exports(read_document(file, max_bytes=MAX_LOG_BYTES).records(), scenarios)
    else:
        with RunLog(folder) as log:
            yield from stored_episodes(log)


def episode_records(log: RunLog, *, defined: bool = False) -> Iterator[dict[str, Any]]:
    """A run's episodes as plain values, in order. A game's code is not needed to read them."""
    chosen = (first_settings(log).get("scenario") or {}).get("split") if log.note(SETTINGS) else None
    noted = cache(lambda note: _without_images(_scenario(log, note)))
    for body in _with_credit(log):
        scenario = noted(stored) if isinstance(stored := body["scenario"], str) else stored
        record = body["episode"] | {"split": chosen or next(iter(scenario["splits"]), None), "cluster": body["cluster"]}
        yield record | {DEFINITION: copy.deepcopy(scenario)} if defined and scenario.get("images") == [] else record


def usable_credit(body: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The credit of a stored result by agent, and why any is left out of it."""
    failed = sum(count for error, count in body["errors"].items() if error.startswith(FAILED_ROLLOUT))
    cause = f"{failed} of {body['rollouts']} rollouts failed"
    left_out = dict.fromkeys(biased_agents(body["credit"], failed, body["rollouts"]), cause)
    return body["credit"] | dict.fromkeys(left_out), left_out


def biased_agents(credit: Mapping[str, Any], failed: int, rollouts: int) -> list[str]:
    """Those whose credit lost rollouts, if many of the episode's failed. They seldom fail at random."""
    return [agent for agent, each in credit.items() if each and each["failed"] and failed > MOST_FAILED * rollouts]


def _with_credit(log: RunLog) -> Iterator[dict[str, Any]]:
    """The stored episodes, each with the credit that has reached it."""
    kinds = shown_credit(log)
    for body in log.results(EPISODE):
        episode, credit, left_out = body["episode"], dict[str, Any](), dict[str, str]()
        for kind in kinds:
            found, _ = log.result(Job(kind, episode["id"]))
            if found and found.body["scores"] == episode["scores"]:  # not if it was scored since
                usable, causes = usable_credit(found.body)
                credit |= usable
                left_out = {agent: cause for agent, cause in left_out.items() if agent not in usable} | causes
        if left_out:
            episode["credit_left_out"] = left_out
        if credit:
            episode["credit"] = {agent: credit[agent] for agent in episode["agents"] if agent in credit}
        yield body


def _without_images(scenario: dict[str, Any]) -> dict[str, Any]:
    """Images would repeat in every record, so a scenario that has any is not exported."""
    return {"splits": scenario["splits"]} if scenario["images"] else scenario


def _earlier_credit(kind: str) -> Note[list[str]]:
    return Note(f"before {kind}")


def _note_of(scenario: Scenario) -> Note[dict[str, Any]]:
    return Note(f"scenario {digest(scenario)}")


def _scenario(log: RunLog, key: str) -> dict[str, Any]:
    return log.note(Note[dict[str, Any]](key)) or {}
