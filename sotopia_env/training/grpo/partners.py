"""Whom the policy plays against."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from sotopia_env.agents.catalog import AgentLike, load_agent
from sotopia_env.agents.types import Agent
from sotopia_env.core.errors import InputError
from sotopia_env.core.seeds import draw

SELF = "self"
"""Names the policy in training, as it is at that step."""


@runtime_checkable
class Matchmaker(Protocol):
    """Chooses each group's partner. Every process has its own, and each is told every result in the same order."""

    def pick(self, seed: int) -> AgentLike:
        """An agent, or `"self"`. It must depend only on the seed and on what was told."""

    def tell(self, partner: str, rewards: Sequence[float | None]) -> None:
        """The policy's rewards in one group against the agent with this label."""


Partners = AgentLike | Sequence[AgentLike] | Matchmaker


class Pool:
    """Draws evenly, whatever the results."""

    def __init__(self, partners: Sequence[AgentLike]) -> None:
        if not partners:
            raise InputError(f"the pool of partners is empty. Give at least one agent, or {SELF!r}.")
        self.partners = [load_seat(each) or SELF for each in partners]

    def pick(self, seed: int) -> AgentLike:
        return self.partners[draw(seed, 0) % len(self.partners)]

    def tell(self, partner: str, rewards: Sequence[float | None]) -> None:
        pass

    def identity(self) -> list[Any]:
        return identities(self.partners)


def as_matchmaker(given: Partners) -> Matchmaker:
    return given if isinstance(given, Matchmaker) else Pool(listed(given))


def listed(given: AgentLike | Sequence[AgentLike]) -> Sequence[AgentLike]:
    return given if isinstance(given, Sequence) and not isinstance(given, str) else [given]


def identities(partners: Sequence[Agent | str]) -> list[Any]:
    return [each if isinstance(each, str) else [each.label, each.identity()] for each in partners]


def load_seat(given: AgentLike) -> Agent | None:
    """None stands for the policy in training."""
    return None if given == SELF else load_agent(given)
