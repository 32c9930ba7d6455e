"""What a command takes from the folder that it resumes, and the check that a user's policies are the same."""

import contextlib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, cast

from sotopia_env.agents.carried import Carried, is_opaque
from sotopia_env.agents.catalog import load_agent
from sotopia_env.agents.llm import trained_settings
from sotopia_env.agents.prompt import FIRST_STYLES
from sotopia_env.agents.types import Agent
from sotopia_env.core.errors import InputError
from sotopia_env.core.scenario import Scenario
from sotopia_env.inputs.paths import Folder
from sotopia_env.inputs.spec import split_spec, with_settings
from sotopia_env.models.local.backend import LocalBackend
from sotopia_env.models.model import Model
from sotopia_env.models.presets import expand, prefix_of
from sotopia_env.runs.log import SETTINGS, RunLog
from sotopia_env.runs.store import FILE, Note

T = TypeVar("T")
_DEFAULTS = Note[int]("defaults")
"""A note, which the folders of version 0.1 lack."""
STATELESS = Note[dict[str, bool]]("stateless policies")
"""For each `py:` policy, whether it keeps no state. A forecast needs that, and may not load the policy."""
_FIRST_PROMPT = Note[bool]("first prompt")


def earlier_note(folder: Folder, key: Note[T]) -> T | None:
    """A note of the work in a folder, or None if there is none to go on from."""
    with contextlib.suppress(InputError), RunLog(folder) as log:  # the command itself says what is wrong with it
        return log.note(key) if log.holds_work() else None
    return None


def record_defaults(log: RunLog) -> None:
    if not log.holds_work():
        log.put_note(_DEFAULTS, 2)


def has_first_defaults(folder: Folder) -> bool:
    """Whether its work began under version 0.1, which played a fixed count of episodes and asked a whole file."""
    return bool(earlier_note(folder, SETTINGS)) and not earlier_note(folder, _DEFAULTS)


def keep_prompt(log: RunLog, scenario: Scenario, models: Sequence[Model]) -> Scenario:
    """The scenario without its view shown, if version 0.1 began this folder."""
    if not scenario.shows_plain_view or (log.note(_DEFAULTS) is not None and log.note(_FIRST_PROMPT) is None):
        return scenario
    if models:
        warnings.warn(
            f"{log.folder} goes on from version 0.1, which did not show a model the game's view or legal moves. "
            "This folder keeps that prompt. A new folder shows them.",
            stacklevel=1,
        )
    return replace(scenario, shows_view=False)


def keep_style(folder: Folder, agent: Agent) -> Agent:
    """The agent with the default prompt style of version 0.1, if that began this folder."""
    is_first = False
    if agent.solver:
        with contextlib.suppress(InputError), RunLog(folder) as log:  # the command itself says what is wrong with it
            is_first = bool(log.note(_FIRST_PROMPT)) or (log.holds_work() and not log.note(_DEFAULTS))
    return with_first_style(agent) if is_first else agent


def keep_styles(folder: Folder, agents: Mapping[str, Agent]) -> dict[str, Agent]:
    kept = {key: keep_style(folder, agent) for key, agent in {id(agent): agent for agent in agents.values()}.items()}
    return {name: kept[id(agent)] for name, agent in agents.items()}


def with_first_style(agent: Agent) -> Agent:
    """What the agent's string meant in version 0.1. A style that the string or a checkpoint names stays."""
    if not (agent.spec and agent.solver and (style := FIRST_STYLES.get(agent.solver.prompt))):
        return agent
    checkpoint = agent.solver.model.folder
    if "prompt" in split_spec(agent.spec)[1] or (checkpoint and "prompt" in trained_settings(checkpoint)):
        return agent
    return replace(load_agent(with_settings(agent.spec, prompt=style)), label=agent.label, spec=agent.spec)


def pass_on_prompt(recipe: Path, out: Folder) -> None:
    """Have a new stage keep the prompt of version 0.1, if that began any run in the `recipe`'s folder."""
    if any(has_first_defaults(file.parent) for file in recipe.rglob(FILE)):
        with RunLog(out, write=True, create=True) as log:
            if not log.holds_work():
                log.put_note(_FIRST_PROMPT, True)


def keep_sampling(log: RunLog, models: Sequence[Model]) -> set[str]:
    """The served models whose sampling stays their servers' own, because version 0.1 began this folder so.

    That version also took a local model's thought for its speech. Such a model cannot go on, and is refused.
    """
    old = log.first_release_models()
    begun = f"{log.folder} was begun by version 0.1, which"
    for model in models:
        if model.name in old and model.local and cast(LocalBackend, model.backend).opens_thought():
            raise InputError(
                f"{begun} read the thoughts of {model.name} as its speech. New replies would be read differently, "
                "so they cannot join the same figures. What is finished can still be read. Use a new folder."
            )
    served = {model.name for model in models if model.name in old and not model.local}
    if served:
        warnings.warn(
            f"{begun} left top_p, top_k and the like to the server of {', '.join(sorted(served))}. "
            "This folder keeps that sampling. A new folder samples as its settings say.",
            stacklevel=1,
        )
    return served


def change_in(log: RunLog, name: str, now: Carried) -> str | None:
    """Why the policy of this name may not be the one that played in the folder, or None if it is."""
    return changed_part(log.note(_note(name)) or [], now)


def changed_part(seen: Sequence[Carried], now: Carried) -> str | None:
    """Playing may itself change a policy, as by filling a cache. So each part may be as in any state `seen` earlier."""
    for part in sorted(now.keys() | seen[0].keys()) if seen else ():
        if now.get(part, "") is None:
            return (
                f"{part} cannot be compared with what played before (hold it in an object whose __getstate__ "
                "returns what identifies it, such as a version)"
            )
        if all(each.get(part, "") != now.get(part, "") for each in seen):
            return f"{part} is not as it was"
    return None


def forget(log: RunLog, name: str) -> None:
    log.put_note(_note(name), None)


@contextlib.contextmanager
def unchanged(log: RunLog, agents: Mapping[str, Agent]) -> Iterator[None]:
    """Refuse policies that have changed since they played in the folder, and record them for the next command."""
    before = _read(agents)
    for name, now in before.items():
        if not log.holds_work():
            forget(log, name)
        elif change := change_in(log, name, now):
            raise InputError(f"{log.folder} holds the play of another {name}: {change}. Use a new folder.")
        elif now and not (log.note(_DEFAULTS) or log.note(_note(name))) and is_opaque(agents[name].identity()):
            doubt = f"{log.folder} is too old to have a record of the objects that {name} carries"
            warnings.warn(f"{doubt}. If they have changed since it played there, use a new folder.", stacklevel=4)
    _record(log, before)
    named = [agent for agent in agents.values() if agent.spec and prefix_of(expand(agent.spec)[0]) == "py"]
    if stateless := {agent.identity()["policy"]: agent.stateless for agent in named}:
        log.put_note(STATELESS, (log.note(STATELESS) or {}) | stateless)
    try:
        yield
    finally:
        _record(log, _read(agents))


def _read(agents: Mapping[str, Agent]) -> dict[str, Carried]:
    """An agent in several seats is read once, since it may hold a large model."""
    found = {key: agent.carried() for key, agent in {id(agent): agent for agent in agents.values()}.items()}
    return {name: found[id(agent)] for name, agent in agents.items()}


def _record(log: RunLog, found: Mapping[str, Carried]) -> None:
    for name, now in found.items():
        if now and now not in (seen := log.note(_note(name)) or []):
            log.put_note(_note(name), [*seen, now])


def _note(name: str) -> Note[list[Carried]]:
    return Note(f"carried by {name!a}")
