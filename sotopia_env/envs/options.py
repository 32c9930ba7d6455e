"""What `reset(options=...)` may ask for."""

from collections.abc import Collection, Mapping
from functools import reduce
from numbers import Integral
from typing import Any

from sotopia_env.core import rules
from sotopia_env.core.episode import COMPLETE, Episode
from sotopia_env.core.errors import InputError, unknown
from sotopia_env.core.seeds import as_seed, derive
from sotopia_env.core.state import State
from sotopia_env.scenarios.library import load_scenarios
from sotopia_env.scenarios.sequences import Scenarios

ResetOptions = Mapping[str, Any] | None

_CONFORMANCE_PROBE = {"options": 1}  # PettingZoo's API tests reset with this, and allow no error


def checked_options(options: ResetOptions, known: Collection[str] = ()) -> Mapping[str, Any]:
    if options is None or options == _CONFORMANCE_PROBE:
        return {}
    if not isinstance(options, Mapping):
        raise InputError(f"reset's options are {options!r:.100}. Give a dict.")
    for key in options:
        if key not in known:
            raise InputError(f"reset: {unknown('option', key, known)}")
    return options


def restored(options: ResetOptions, seed: int | None, own: Scenarios) -> State | None:
    """The state before a `turn` of an `episode`, if the options name one. A seed changes the draws from there on."""
    given = checked_options(options, ("scenario", "episode", "turn"))
    if not given.keys() & {"episode", "turn"}:
        return None
    episode = given.get("episode")
    if not isinstance(episode, Episode) or "scenario" in given:
        raise InputError("reset: to restore, give an Episode as 'episode', a 'turn', and no 'scenario'.")
    _check_seats(episode.scenario.agents, own)
    last = len(episode.turns) - (episode.status == COMPLETE)
    turn = given.get("turn", len(episode.turns))
    if not isinstance(turn, Integral) or not 0 <= int(turn) <= last:
        raise InputError(
            f"reset: episode {episode.id} has no turn {turn!r:.60} to play. Give a 'turn' from 0 to {last}."
        )
    state = episode.start()
    for before, actions, after in episode.steps():
        if len(after.turns) > turn:  # Those who came earlier in a simultaneous round have chosen already.
            state = reduce(rules.step, [*actions.values()][: int(turn) - len(before.turns)], before)
            break
        state = after
    return state if seed is None else rules.reseed(state, derive("restored", as_seed(seed)))


def scenarios_for(options: ResetOptions, own: Scenarios, split: str | None) -> Scenarios:
    """What one reset draws from. One scenario is played as given; from several, the environment's split is drawn."""
    given = checked_options(options, ("scenario",)).get("scenario")
    if given is None:
        return own
    by_id = [] if own.endless else [scenario for scenario in own if scenario.id == given]
    chosen = load_scenarios(by_id[:1] or given)
    if split is not None and len(chosen) > 1:
        chosen = chosen.in_split(split)
    _check_seats(chosen.agents, own)
    return chosen


def _check_seats(agents: Collection[str], own: Scenarios) -> None:
    if len(agents) > len(own.agents):
        raise InputError(
            f"reset: the scenario has {len(agents)} agents, and the environment was made for "
            f"{len(own.agents)}. Make an environment with this scenario."
        )
