"""`numeric`: any API of a game, with arrays for observations and numbers for actions."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
from gymnasium.utils import RecordConstructorArgs
from pettingzoo.utils.wrappers import BaseParallelWrapper, BaseWrapper

from sotopia_env.core import rules
from sotopia_env.core.episode import Episode
from sotopia_env.core.errors import InputError
from sotopia_env.core.observation import Observation, observe
from sotopia_env.core.scenario import AGENTS, SEATS, Scenario
from sotopia_env.envs.aec import SocialEnv
from sotopia_env.envs.batched import BatchedEnv
from sotopia_env.envs.numeric.encoding import Arrays, Encoding
from sotopia_env.envs.numeric.survey import survey
from sotopia_env.envs.options import ResetOptions
from sotopia_env.envs.parallel import ParallelSocialEnv
from sotopia_env.envs.single import SingleAgentEnv


def numeric(env: Any, *, levels: int = 21, probes: int = 100, encoding: Encoding | None = None) -> Any:
    """Observations become `{"observation", "action_mask"}`, and actions `Discrete`. Speech is left out.

    Args:
        env: A Gymnasium, AEC, Parallel or batched environment of a game.
        levels: A range of more values than this is reduced to this many evenly spaced ones.
        probes: How many random episodes are played to find the observation's columns.
        encoding: Another numeric environment's `.encoding`, to use in place of a new one.
    """
    wrappers: dict[type, Any] = {
        SingleAgentEnv: NumericSingle,
        SocialEnv: NumericAEC,
        ParallelSocialEnv: NumericParallel,
        BatchedEnv: NumericBatched,
    }
    inner: Any = getattr(env, "unwrapped", env)
    wrapper = next((wrapper for api, wrapper in wrappers.items() if isinstance(inner, api)), None)
    if wrapper is None or isinstance(env, wrapper):
        raise InputError(f"numeric takes an environment of sotopia-env, in text, not {env!r:.100}.")
    for scenario in () if inner.scenarios.endless else inner.scenarios:
        _need_game(scenario)
    for name, given, least in (("levels", levels, 2), ("probes", probes, 1)):
        if not isinstance(given, int) or given < least:
            raise InputError(f"{name} is {given!r}. Give a whole number from {least}.")
    if encoding is None:
        encoding = Encoding(*survey(inner.scenarios, inner.max_turns, levels, probes))
    elif not isinstance(encoding, Encoding):
        raise InputError(f"encoding is {encoding!r:.100}. Give the `.encoding` of another numeric environment.")
    return wrapper(env, encoding)


def _need_game(scenario: Scenario) -> None:
    if scenario.game is None:
        raise InputError(f"scenario {scenario.id!r} is open, so it has no moves to number. Choose a game.")


class NumericSingle(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    def __init__(self, env: gymnasium.Env[Any, Any], encoding: Encoding) -> None:
        RecordConstructorArgs.__init__(self, encoding=encoding)
        gymnasium.Wrapper.__init__(self, env)
        self.encoding = encoding
        self.observation_space, self.action_space = encoding.observation_space(), encoding.action_space()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Arrays, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        inner: Any = self.unwrapped
        _need_game(inner.state().setup.scenario)
        return self.encoding.encode(observation), info

    def step(self, action: Any) -> tuple[Arrays, Any, bool, bool, dict[str, Any]]:
        inner: Any = self.unwrapped
        action = self.encoding.decode(action, observe(inner.state(), SEATS[inner.agent]))
        observation, reward, terminated, truncated, info = self.env.step(action)
        return self.encoding.encode(observation), reward, terminated, truncated, info


class _SameSpaces:
    """Every seat has the same spaces, so one network can play them all."""

    def __init__(self, env: Any, encoding: Encoding) -> None:
        super().__init__(env)  # type: ignore[call-arg]
        self.encoding = encoding
        self.observation_spaces = {agent: encoding.observation_space() for agent in env.possible_agents}
        self.action_spaces = {agent: encoding.action_space() for agent in env.possible_agents}

    def observation_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.action_spaces[agent]


class NumericAEC(_SameSpaces, BaseWrapper[str, Any, Any]):
    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.env.reset(seed=seed, options=options)
        inner: Any = self.unwrapped
        _need_game(inner.state().setup.scenario)

    def observe(self, agent: str) -> Arrays:
        return self.encoding.encode(self._plain(agent))

    def last(self, observe: bool = True) -> tuple[Arrays | None, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.last(observe)
        return observation and self.encoding.encode(observation), reward, terminated, truncated, info

    def step(self, action: Any) -> None:
        self.env.step(None if action is None else self.encoding.decode(action, self._plain(self.agent_selection)))

    def _plain(self, agent: str) -> Any:
        return self.env.observe(agent)


class NumericParallel(_SameSpaces, BaseParallelWrapper[str, Any, Any]):
    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observations, infos = self.env.reset(seed=seed, options=options)
        inner: Any = self.unwrapped
        _need_game(inner.state().setup.scenario)
        return self._encoded(observations), infos

    def step(self, actions: Mapping[str, Any]) -> Any:
        inner: Any = self.unwrapped
        seen = {AGENTS[seat]: observe(inner.state(), seat) for seat in rules.to_act(inner.state())}
        decoded = {agent: self.encoding.decode(actions[agent], seen[agent]) for agent in seen if agent in actions}
        observations, *rest = self.env.step(decoded)
        return self._encoded(observations), *rest

    def _encoded(self, observations: Mapping[str, Observation]) -> dict[str, Arrays]:
        return {agent: self.encoding.encode(observation) for agent, observation in observations.items()}


class NumericBatched:
    """Each observation also has its `episode` and its `agent`. The spaces are those of one observation and action."""

    def __init__(self, env: Any, encoding: Encoding) -> None:
        self.env, self.encoding, self.unwrapped = env, encoding, getattr(env, "unwrapped", env)
        self.observation_space, self.action_space = encoding.observation_space(), encoding.action_space()
        self._seen: list[Observation] = []

    def __getattr__(self, name: str) -> Any:
        if name == "env" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.env, name)

    def reset(
        self, seed: int | None = None, episodes: int | None = None, options: ResetOptions = None
    ) -> tuple[list[dict[str, Any]], list[Episode]]:
        return self._encoded(*self.env.reset(seed, episodes, options))

    def step(self, actions: Sequence[Any]) -> tuple[list[dict[str, Any]], list[Episode]]:
        if len(actions) != len(self._seen):
            raise InputError(f"step takes {len(self._seen)} actions, one for each observation, in their order.")
        return self._encoded(*self.env.step([*map(self.encoding.decode, actions, self._seen)]))

    def _encoded(self, seen: list[Observation], ended: list[Episode]) -> tuple[list[dict[str, Any]], list[Episode]]:
        self._seen = seen
        labels = [{"episode": each["episode"], "agent": each["agent"]} for each in seen]
        return [self.encoding.encode(each) | label for each, label in zip(seen, labels, strict=True)], ended
