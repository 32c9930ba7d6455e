"""Whom the policy plays against: a pool of partners, or a league that its own snapshots join as training goes on."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from random import Random
from statistics import fmean
from typing import Any, Protocol, runtime_checkable

from sotopia_env.agents.catalog import AgentLike, load_agent
from sotopia_env.agents.types import Agent
from sotopia_env.core.errors import InputError
from sotopia_env.core.observation import Observation
from sotopia_env.core.seeds import draw
from sotopia_env.training.grpo.samples import Utterance

SELF = "self"
"""Names the policy in training, as it is at that step."""
MEMORY = 20
"""How many of its latest groups a partner is judged by. Older ones were played by a weaker policy."""
_SNAPSHOT = re.compile(r"step-\d+")
Replies = Callable[[list[tuple[Observation, int]]], list[Utterance]]
"""The policy's replies to a batch of observations with their seeds."""
Player = Agent | None
"""None is the policy in training."""


@runtime_checkable
class Matchmaker(Protocol):
    """Chooses each group's partner. Every process has its own, and each is told every result in the same order."""

    def pick(self, seed: int) -> AgentLike:
        """An agent, or `"self"`. It must depend only on the seed and on what was told."""

    def tell(self, partner: str, rewards: Sequence[float | None]) -> None:
        """The policy's rewards in one group against the agent with this label."""


Partners = AgentLike | Sequence[AgentLike] | Matchmaker


class PartnerPool:
    """Draws evenly, whatever the results."""

    def __init__(self, partners: Sequence[AgentLike]) -> None:
        if not partners:
            raise InputError(f"the pool of partners is empty. Give at least one agent, or {SELF!r}.")
        self.partners: list[Agent | str] = [SELF if each == SELF else load_agent(each) for each in partners]

    def pick(self, seed: int) -> AgentLike:
        return self.partners[draw(seed, 0) % len(self.partners)]

    def tell(self, partner: str, rewards: Sequence[float | None]) -> None:
        pass

    def identity(self) -> list[Any]:
        return _identities(self.partners)


class League:
    """A matchmaker. The trainer saves a snapshot of the policy every `every` steps, and adds it with `join`."""

    def __init__(self, partners: Partners | None, every: int | None, draw: str) -> None:
        if isinstance(partners, Matchmaker):
            raise InputError("a league draws the partners itself. Give it agents, or leave out league and draw.")
        self.every, self.draw = every, draw
        self._members: dict[str, Agent | str] = {}
        for each in () if partners is None else _listed(partners):
            self.join(load_player(each) or SELF)
        if every and (label := next(filter(_SNAPSHOT.fullmatch, self._members), None)):  # it would clash mid-training
            raise InputError(f"the label {label!r} is kept for a snapshot. Give another, as in ?label=old-{label}.")
        if every is None and len(self._members) < 2:
            raise InputError("there is nobody to draw among. Give two or more partners, or a league.")
        self.partners: list[Any] = list(self._members.values())
        self._groups: Counter[str] = Counter()
        self._recent: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=MEMORY))

    def join(self, member: Agent | str) -> None:
        label = member if isinstance(member, str) else member.label
        if label in self._members:
            raise InputError(f"two partners have the label {label!r}. Give each its own, as in ?label=other.")
        self._members[label] = member

    def pick(self, seed: int) -> AgentLike:
        return Random(seed).choices(list(self._members.values()), self._weights())[0]

    def tell(self, partner: str, rewards: Sequence[float | None]) -> None:
        self._groups[partner] += 1
        if known := [reward for reward in rewards if reward is not None]:
            self._recent[partner].append(fmean(known))

    def identity(self) -> dict[str, Any]:
        return {"given": _identities(self.partners), "league": self.every, "draw": self.draw}

    def record(self) -> dict[str, dict[str, float | None]]:
        """For each partner, how many groups met it, and the policy's mean reward in the latest of them."""
        means = {label: fmean(rewards) for label, rewards in self._recent.items()}
        return {label: {"groups": self._groups[label], "reward": means.get(label)} for label in self._members}

    def _weights(self) -> list[float]:
        """Prioritised fictitious self-play weighs a partner by (1 - win rate) squared.

        A mixed-motive game has no winner, so the rate is how often a group against this partner earned more than one
        against any. That is free of the reward's scale, and never reaches 1, so no partner is dropped for good.
        """
        if self.draw == "uniform":
            return [1.0] * len(self._members)
        everyone = sorted(reward for rewards in self._recent.values() for reward in rewards)

        def win_rate(label: str) -> float:
            if label not in self._recent:  # a newcomer is tried soon, but one that only fails is not favoured
                return 0.5 if self._groups[label] else 0.0
            ranks = (bisect_left(everyone, each) + bisect_right(everyone, each) for each in self._recent[label])
            return fmean(ranks) / 2 / len(everyone)

        return [(1 - win_rate(label)) ** 2 for label in self._members]


def as_matchmaker(given: Partners) -> Matchmaker:
    return given if isinstance(given, Matchmaker) else PartnerPool(_listed(given))


def _listed(given: AgentLike | Sequence[AgentLike]) -> Sequence[AgentLike]:
    return given if isinstance(given, Sequence) and not isinstance(given, str) else [given]


def _identities(partners: Sequence[Agent | str]) -> list[Any]:
    return [each if isinstance(each, str) else [each.label, each.identity()] for each in partners]


def load_player(given: AgentLike) -> Player:
    return None if given == SELF else load_agent(given)


def label_of(player: Player) -> str:
    return player.label if player else SELF
