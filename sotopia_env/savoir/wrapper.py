"""`SavoirWrapper`: Shapley credit at the end of each episode, for the AEC, Parallel, Gymnasium and batched APIs."""

import copy
import warnings
from collections.abc import Mapping
from typing import Any, NoReturn, Self, Unpack

import gymnasium
from pettingzoo.utils.wrappers import BaseParallelWrapper, BaseWrapper

from sotopia_env.agents.catalog import Seating, load_agent
from sotopia_env.core.config import configured
from sotopia_env.core.episode import COMPLETE, Episode
from sotopia_env.core.errors import InputError
from sotopia_env.core.scenario import Scenario
from sotopia_env.envs.aec import SocialEnv
from sotopia_env.envs.base import Info, final_rewards
from sotopia_env.envs.batched import BatchedEnv
from sotopia_env.envs.options import ResetOptions
from sotopia_env.envs.parallel import ParallelSocialEnv
from sotopia_env.envs.single import SingleAgentEnv
from sotopia_env.runs.turns import as_names
from sotopia_env.savoir.coalitions import IN_PLACE
from sotopia_env.savoir.live import LiveCredit, is_lone, live_crediting, live_method
from sotopia_env.savoir.methods import VALUE, MethodConfig

TOGETHER = 64


class SavoirWrapper:
    """An agent's final reward is v(none) plus its credit, which is v(all), and its final info has the `credit`.

    Around a `BatchedEnv`, the episodes that end come back with `credit` for the seats that you play. They are held
    until 64 (or `size`, if less) or all have ended, so that batches are large; `score()` gives those held at once.
    If a batch policy fails, the same `step` goes on from that batch.
    """

    env: Any

    def __new__(cls, env: Any = None, *_: object, **__: object) -> Self:
        if cls is not SavoirWrapper:
            return object.__new__(cls)
        wrappers = {SocialEnv: _AEC, ParallelSocialEnv: _Parallel, SingleAgentEnv: _Single, BatchedEnv: _Batched}
        for api, wrapper in wrappers.items():
            if isinstance(getattr(env, "unwrapped", None), api):
                return object.__new__(wrapper)  # type: ignore[return-value]
        raise InputError(
            f"SavoirWrapper takes an AEC, Parallel, Gymnasium or batched env of sotopia-env, not {env!r:.100}."
        )

    @configured
    def __init__(
        self,
        env: Any,
        policies: Seating | None = None,
        budget: int | None = None,
        replay: str = IN_PLACE,
        **config: Unpack[MethodConfig],
    ) -> None:
        """Wrap an environment. Of the methods, it takes those with rollouts, value and shapley_only.

        Args:
            env: An AEC, Parallel, Gymnasium or batched environment of sotopia-env.
            policies: Who plays the rollouts: one policy, a list that fills the seats, or a mapping by agent.
                The env's partners keep the seats that a mapping leaves out. In place, they keep them beside one
                policy too. One with `.batch` is called through that.
            budget: Rollouts for each agent. The default is 24 a turn, up to 400.
            replay: `in_place`, `keep_replies` or `regenerate`, as for `credit_episodes`.
        """
        super().__init__(env)  # type: ignore[call-arg]
        inner = env.unwrapped
        chosen = live_method(config, replay, budget)
        all_games = inner.scenarios.endless or all(scenario.game for scenario in inner.scenarios)
        if not all_games and inner.judge is None:
            raise InputError("an open scenario has no score to share without a judge. Make the env with judge=MODEL.")
        only = as_names(config["only"])
        if isinstance(inner, SingleAgentEnv):
            only = (inner.agent,)
        elif isinstance(inner, BatchedEnv):
            only = only or tuple(agent for agent in inner.scenarios.agents if agent not in inner.partners)
        if isinstance(inner, (SingleAgentEnv, BatchedEnv)):
            if is_lone(policies) and chosen.replay == IN_PLACE:
                # A stand-in would take over wherever a turn is redrawn, and that turn would earn the difference.
                kept = {seat: each for seat, each in inner.partners.items() if each.identity().get("policy") != "human"}
                policies = dict.fromkeys(inner.scenarios.agents, load_agent(policies)) | kept
            elif isinstance(policies, Mapping):
                policies = {**inner.partners, **policies}
        self._crediting = live_crediting(
            chosen, policies, inner.scenarios.agents, only, all_games, inner.judge, config["value"]
        )
        self._only = only
        self._credited: tuple[object, Episode] | None = None

    def episode(self) -> Episode:
        """The record of the episode so far, with its `credit` once it has ended."""
        inner = self.env.unwrapped
        return self._credited[1] if self._credited and self._credited[0] is inner.state() else inner.episode()

    def score(self) -> Episode:
        """Score and credit the ended episode again, after the judge or the rollouts failed."""
        if self.env.unwrapped.episode().error or not self.env.unwrapped.state().stop_reason:
            self.env.unwrapped.score()
        self._credit()
        return self.episode()

    def fork(self) -> Self:
        """An independent copy that is still wrapped."""
        inner = self.env.unwrapped
        shared = {id(inner): inner.fork(), id(self._crediting): self._crediting, id(self._credited): self._credited}
        return copy.deepcopy(self, shared)

    def _repr_html_(self) -> str | None:
        """A notebook draws the episode so far, with its credit once it has ended."""
        return None if self.env.unwrapped._state is None else self.episode()._repr_html_()

    def _check(self, scenario: Scenario) -> None:
        if scenario.game is None and self._crediting.rollouts.judge is None and self._crediting.method.name != VALUE:
            raise InputError("this wrapper was made for games. For an open scenario, make the env with it and a judge.")

    def _credit(self) -> tuple[dict[str, float], dict[str, Info]]:
        inner = self.env.unwrapped
        self._check(inner.state().setup.scenario)
        if inner.episode().status != COMPLETE:
            raise InputError("the episode did not reach its end, so it has no score to share.")
        (episode,) = LiveCredit([inner.episode()], self._crediting, self._only).run()
        self._credited = (inner.state(), episode)
        rewards, infos = final_rewards(inner.state(), episode)
        for agent, credit in (episode.credit or {}).items():
            assert credit is not None
            rewards[agent], infos[agent]["credit"] = credit["full"], copy.deepcopy(credit)
        rewards = inner._rest_of(rewards)
        inner._pay(rewards, infos)
        return rewards, infos


class _AEC(SavoirWrapper, BaseWrapper[str, Any, Any]):
    def step(self, action: Any) -> None:
        inner = self.env.unwrapped
        playing = bool(inner.agents) and not inner.state().stop_reason
        self.env.step(action)
        if playing and inner.state().stop_reason:
            self._credit()


class _Parallel(SavoirWrapper, BaseParallelWrapper[str, Any, Any]):
    def step(self, actions: Any) -> Any:
        observations, rewards, terminations, truncations, infos = self.env.step(actions)
        if self.env.unwrapped.state().stop_reason:
            rewards, credited = self._credit()
            infos = {agent: info | credited[agent] for agent, info in infos.items()}
        return observations, dict(rewards), terminations, truncations, infos


class _Single(SavoirWrapper, gymnasium.Wrapper[Any, Any, Any, Any]):
    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated:
            agent = self.env.unwrapped.agent
            rewards, infos = self._credit()
            reward, info = rewards[agent], info | infos[agent]
        return observation, reward, terminated, truncated, info


class _Holder:
    """The base that PettingZoo and Gymnasium give the other APIs."""

    def __init__(self, env: Any) -> None:
        self.env = env

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "env":
            raise AttributeError(name)
        return getattr(self.env, name)


class _Batched(SavoirWrapper, _Holder):
    """Episodes end a few at a time, which would make small batches. So they are held, and credited together."""

    _held: tuple[Episode, ...] = ()
    _work: LiveCredit | None = None
    """The credit of the held episodes, once it has begun."""
    _observations: Any = None
    """Those of a step that raised."""

    def reset(
        self, seed: int | None = None, episodes: int | None = None, options: ResetOptions = None
    ) -> tuple[Any, list[Episode]]:
        if self._held:
            warnings.warn(f"reset drops {len(self._held)} ended episodes. Take them first with score().", stacklevel=2)
        self._held, self._work, self._observations = (), None, None
        return self._after(*self.env.reset(seed, episodes, options))

    def step(self, actions: Any) -> tuple[Any, list[Episode]]:
        return self._after(*(self.env.step(actions) if self._observations is None else (self._observations, [])))

    def score(self) -> list[Episode]:  # type: ignore[override]
        for episode in self._held:
            self._check(episode.scenario)
        self._work = self._work or LiveCredit(self._held, self._crediting, self._only)
        episodes = self._work.run(raises=False)
        self._held, self._work = (), None
        return episodes

    def episode(self) -> NoReturn:
        raise InputError("a BatchedEnv plays many episodes. Take them from `step` or `score`.")

    def fork(self) -> NoReturn:
        raise InputError("a BatchedEnv cannot be forked. Fork an AEC, Parallel or Gymnasium env.")

    def _repr_html_(self) -> None:
        return None

    def _after(self, observations: Any, ended: list[Episode]) -> tuple[Any, list[Episode]]:
        inner = self.env.unwrapped
        if ended:
            self._held, self._work = (*self._held, *ended), None
        self._observations = observations
        episodes = self.score() if len(self._held) >= min(inner.size, TOGETHER) or not inner.in_play else []
        self._observations = None
        return observations, episodes
