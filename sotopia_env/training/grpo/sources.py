"""Where groups start, and how their samples are played. All of a group follows from the seed and its number."""

import random
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from sotopia_env.agents.types import Agent
from sotopia_env.core import rules
from sotopia_env.core.action import as_action
from sotopia_env.core.episode import FAILED, Episode
from sotopia_env.core.errors import InputError, unknown
from sotopia_env.core.observation import observe
from sotopia_env.core.scenario import AGENTS, SEATS, Scenario
from sotopia_env.core.seeds import derive, digest
from sotopia_env.core.state import State
from sotopia_env.judges.judge import Judge
from sotopia_env.scenarios.library import load_scenarios
from sotopia_env.scenarios.sequences import Collection
from sotopia_env.training.grpo.partners import SELF, Matchmaker, load_seat
from sotopia_env.training.grpo.play import Table, play
from sotopia_env.training.grpo.samples import Sample
from sotopia_env.training.rows import nothing_left
from sotopia_env.training.turns import Names, Runs, turn_states

if TYPE_CHECKING:
    from sotopia_env.training.grpo.sampler import Sampler


class Start(NamedTuple):
    state: State
    seat: int


class Turns:
    """The positions of stored runs, in a new order for each pass."""

    def __init__(self, runs: Runs, only: Names, label: Names, allow_test: bool) -> None:
        left_out = Counter[str]()
        self._starts: list[Start] = []
        seen = []
        for episode, state, seat, observation in turn_states(
            runs, only=only, label=label, allow_test=allow_test, left_out=left_out
        ):
            if observation["images"]:
                left_out["has an image"] += 1
            else:
                self._starts.append(Start(state, seat))
                seen.append(digest(episode.scenario.id, observation))
        if not self._starts:
            raise nothing_left(left_out)
        self.left_out, self._content = dict(+left_out), digest(seen)

    def __len__(self) -> int:
        return len(self._starts)

    def start(self, seed: int, group: int) -> Start:
        epoch, place = divmod(group, len(self))
        state, seat = self._starts[_shuffled(len(self), derive(seed, "order", epoch))[place]]
        return Start(state._replace(stream=derive(seed, "turns", group)), seat)

    def scenarios(self) -> list[Scenario]:
        return [start.state.setup.scenario for start in self._starts]

    def identity(self) -> dict[str, Any]:
        return {"turns": self._content}


class Openings:
    """New episodes. The policy takes each of the seats in `only`, or else each seat, in turn."""

    def __init__(self, scenario: Any, split: str | None, max_turns: int, only: Names, allow_test: bool) -> None:
        self._scenarios, self._max_turns = load_scenarios(scenario, split), max_turns
        self._only = [only] if isinstance(only, str) else list(only or ())
        self.left_out: dict[str, int] = {}
        listed = self.scenarios()
        kept = [each for each in listed if allow_test or "test" not in each.splits]
        if not kept:
            raise InputError(
                "these scenarios are of the test split, and training on them would spoil every later evaluation. "
                "Use --split train, or pass --allow-test."
            )
        if count := len(listed) - len(kept):
            warnings.warn(f"{count} scenarios are of the test split, and are left out.", stacklevel=3)
            self._scenarios, self.left_out = Collection(tuple(kept)), {"test split": count}
        for each in kept:
            rules.start(each, 0, max_turns)
            for agent in set(self._only) - set(each.agents):
                raise InputError(f"only, in scenario {each.id}: {unknown('agent', agent, each.agents)}")

    def start(self, seed: int, group: int) -> Start:
        # Not the seed itself, or training would play the very episodes of a run with that seed.
        scenario = self._scenarios.for_episode(derive(seed, "scenarios"), group)
        agents = self._only or scenario.agents
        state = rules.start(scenario, derive(seed, "episode", group), self._max_turns)
        # The offset changes with each pass over a collection, so that no scenario is tied to one seat.
        turn = group if self._scenarios.endless else sum(divmod(group, len(self._scenarios)))
        return Start(state, SEATS[agents[turn % len(agents)]])

    def scenarios(self) -> list[Scenario]:
        """One stands for all of a game's."""
        return [self._scenarios.pick(0)] if self._scenarios.endless else list(self._scenarios)

    def identity(self) -> dict[str, Any]:
        return {"scenarios": self._scenarios.identity(), "max_turns": self._max_turns, "only": self._only}


@dataclass(frozen=True)
class Source:
    starts: Turns | Openings
    seed: int
    partners: Matchmaker | None
    """None if single turns are not played on."""
    judge: Judge | None = None
    follower: Agent | None = None
    """Who takes the policy's seat in a rollout. None is the policy itself."""
    rollouts: int = 1

    def sample(self, sampler: "Sampler", members: Sequence[tuple[int, int]]) -> list[Sample]:
        """A sample for each (group, member), not yet rewarded."""
        groups = dict.fromkeys(group for group, _ in members)
        starts = {group: self.starts.start(self.seed, group) for group in groups}
        partners = {
            group: load_seat(self.partners.pick(derive(self.seed, "partner", group)))
            for group in groups
            if self.partners is not None
        }
        samples = [Sample(group, member, AGENTS[starts[group].seat], ()) for group, member in members]
        samples = [replace(s, partner=_label(partners[s.group])) if partners else s for s in samples]
        if isinstance(self.starts, Openings):
            return self._episodes(sampler, samples, starts, partners)
        seen = {group: observe(*start) for group, start in starts.items()}
        replies = sampler([(seen[group], derive(seen[group]["seed"], member)) for group, member in members])
        samples = [replace(sample, utterances=(reply,)) for sample, reply in zip(samples, replies, strict=True)]
        return self._rollouts(sampler, samples, starts, partners) if partners else samples

    def _episodes(
        self, sampler: "Sampler", samples: list[Sample], starts: dict[int, Start], partners: dict[int, Agent | None]
    ) -> list[Sample]:
        tables = []
        for sample in samples:
            state, seat = starts[sample.group]
            tables.append(Table(state, _seating(state, seat, None, partners[sample.group]), seat, sample.member))
        episodes = play(tables, sampler, self.judge)
        return [
            _played(replace(sample, utterances=tuple(table.utterances)), [episode])
            for sample, table, episode in zip(samples, tables, episodes, strict=True)
        ]

    def _rollouts(
        self, sampler: "Sampler", samples: list[Sample], starts: dict[int, Start], partners: dict[int, Agent | None]
    ) -> list[Sample]:
        tables, count = [], self.rollouts
        for sample in samples:
            state, seat = starts[sample.group]
            agents = _seating(state, seat, self.follower, partners[sample.group])
            for rollout in range(count):
                # Every member meets the same luck, so that their rewards differ by their replies alone.
                seeded = state._replace(stream=derive(state.stream, "rollout", rollout))
                tables.append(Table(seeded, agents, chosen={seat: as_action(sample.utterances[0].action)}))
        episodes = play(tables, sampler, self.judge)
        return [_played(sample, episodes[index * count : (index + 1) * count]) for index, sample in enumerate(samples)]


def _seating(state: State, seat: int, own: Agent | None, partner: Agent | None) -> dict[int, Agent | None]:
    return {each: own if each == seat else partner for each in range(len(state.setup.scenario.agents))}


def _played(sample: Sample, episodes: Sequence[Episode]) -> Sample:
    error = next((episode.error for episode in episodes if episode.status == FAILED), None)
    return replace(sample, episodes=tuple(episodes), error=error)


def _label(partner: Agent | None) -> str:
    return partner.label if partner else SELF


@lru_cache(maxsize=2)
def _shuffled(count: int, seed: int) -> list[int]:
    return random.Random(seed).sample(range(count), count)
