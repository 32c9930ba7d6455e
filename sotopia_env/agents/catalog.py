"""From an agent string, or a callable, to an agent."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sotopia_env.agents import human, llm, user
from sotopia_env.agents.reseed import reseeded
from sotopia_env.agents.types import Agent, Policy
from sotopia_env.core.errors import InputError
from sotopia_env.core.observation import Observation
from sotopia_env.core.scenario import SEATS
from sotopia_env.inputs.locate import plugins
from sotopia_env.models.blocking import wait
from sotopia_env.models.model import without_incidentals
from sotopia_env.models.presets import expand, prefix_of, preset_file
from sotopia_env.models.session import Session, together

AgentLike = str | Callable[..., Any] | user.BatchPolicy | Agent
Seating = AgentLike | Sequence[AgentLike] | Mapping[str, AgentLike]


def load_agent(given: AgentLike) -> Agent:
    if isinstance(given, Agent):
        return given
    if isinstance(given, BlockingPolicy):
        return given.agent
    if callable(given) or user.batch_of(given):
        return user.from_callable(given)
    if not isinstance(given, str):
        raise InputError(f"an agent is a string, a callable or an object with a `batch` method, not {given!r:.100}.")
    name, settings = expand(given)
    label = settings.pop("label", without_incidentals(given))
    prefix = prefix_of(name)
    seed = None if prefix == "py" else settings.pop("seed", None)  # a user's policy may have a setting of this name
    load = plugins("agents")[prefix].load() if prefix else human.load if name.lower() == "human" else llm.load
    try:
        agent: Agent = load(name, settings)
        if seed is not None:
            agent = reseeded(agent, seed, name.rpartition("@")[2])
    except InputError as error:
        if preset := preset_file(given):
            raise InputError(f"{preset}: {error}") from None
        raise
    return replace(agent, label=label, spec=given.strip())


def seat_agents(given: Seating, seats: Sequence[str]) -> dict[str, Agent]:
    """An agent for each seat. A list fills the seats in order, and its last one fills the rest."""
    if isinstance(given, Mapping):
        if not set(seats) <= given.keys() <= SEATS.keys():
            raise InputError(
                f"agents are given for {', '.join(map(str, given))}. Give one for each of {', '.join(seats)}."
            )
        return {seat: load_agent(given[seat]) for seat in seats}
    listed = list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    if not 1 <= len(listed) <= len(seats):
        raise InputError(f"{len(listed)} agents are given for {len(seats)} seats. Give 1 to {len(seats)}.")
    agents = [load_agent(each) for each in listed]
    return {seat: agents[min(index, len(agents) - 1)] for index, seat in enumerate(seats)}


class BlockingPolicy:
    """A policy for a plain loop. In async code, `await policy.act(observation)` lets calls overlap."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self._policy: Policy = agent.start(Session())

    def __reduce__(self) -> tuple[Any, ...]:
        return BlockingPolicy, (self.agent,)

    def __call__(self, observation: Observation) -> Any:
        action = self._policy(observation)
        return wait(action) if inspect.isawaitable(action) else action

    async def act(self, observation: Observation) -> Any:
        action = self._policy(observation)
        return await action if inspect.isawaitable(action) else action

    def batch(self, observations: Sequence[Observation]) -> list[Any]:
        """An action for each observation. A model gets the calls together."""
        if batch := user.batch_of(self._policy):
            return list(batch(list(observations)))
        return wait(together(map(self.act, observations)))


def policy(agent: AgentLike) -> BlockingPolicy:
    """The policy that an agent string names: call it with an observation, and get an action.

    Args:
        agent: An agent string, such as `scripted:conceder` or `hf:NAME`, or a callable.
    """
    return BlockingPolicy(load_agent(agent))
