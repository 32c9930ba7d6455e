"""What GRPO trains on: stored turns, new episodes or questions. A group is decided by the seed and its number."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from sotopia_env.agents.types import Agent
from sotopia_env.core import rules
from sotopia_env.core.action import as_action
from sotopia_env.core.errors import InputError, unknown
from sotopia_env.core.observation import observe
from sotopia_env.core.scenario import AGENTS, SEATS, Scenario
from sotopia_env.core.seeds import derive, digest
from sotopia_env.core.state import State
from sotopia_env.judges.judge import Judge
from sotopia_env.questions.asking import question_request
from sotopia_env.questions.types import Question, require_trainable
from sotopia_env.runs.records import cluster_of
from sotopia_env.runs.turns import TEST_SPLIT, Names, Runs, as_names, played_turns
from sotopia_env.scenarios.library import load_scenarios
from sotopia_env.training.grpo.calls import Calls
from sotopia_env.training.grpo.config import Advantage
from sotopia_env.training.grpo.partners import Matchmaker, Player, label_of, load_player
from sotopia_env.training.grpo.play import Rollout, play
from sotopia_env.training.grpo.samples import Sample
from sotopia_env.training.pretrained import Pretrained
from sotopia_env.training.rows import nothing_left
from sotopia_env.training.splits import training_scenarios

if TYPE_CHECKING:
    from sotopia_env.training.grpo.sampler import Sampler


class Start(NamedTuple):
    state: State
    seat: int
    prefills: tuple[str, ...] = ()
    """The texts that the members' thoughts must begin with, used in rotation."""


class StoredTurns:
    """The positions of stored runs, in a new order for each pass."""

    def __init__(self, starts: Sequence[Start], left_out: Mapping[str, int]) -> None:
        if not starts:
            raise nothing_left(left_out)
        self._starts, self.left_out = starts, {cause: count for cause, count in left_out.items() if count}
        self._content = digest(
            [digest(s.state.setup.scenario.id, observe(s.state, s.seat), s.prefills) for s in starts]
        )

    @classmethod
    def of(cls, runs: Runs, only: Names, label: Names, allow_test: bool, base: Pretrained, *, replay: bool) -> Self:
        """`replay` is for playing on from them, which needs the code of a user's game."""
        left_out, starts = Counter[str](), []
        for each in played_turns(runs, only=only, label=label, allow_test=allow_test, left_out=left_out, replay=replay):
            if each.observation["images"] and not base.sees:
                left_out["has an image"] += 1
            else:
                starts.append(Start(each.state, each.seat))
        return cls(starts, left_out)

    def __len__(self) -> int:
        return len(self._starts)

    def start(self, seed: int, group: int) -> Start:
        start = self._starts[_in_passes(len(self), seed, group)]
        return start._replace(state=start.state._replace(stream=derive(seed, "turns", group)))

    def scenarios(self) -> list[Scenario]:
        return [start.state.setup.scenario for start in self._starts]

    def identity(self) -> dict[str, Any]:
        return {"turns": self._content}


class NewEpisodes:
    """The policy rotates through the seats in `only`, or else through all seats. No other seat is trained."""

    def __init__(self, scenario: Any, split: str | None, max_turns: int | None, only: Names, allow_test: bool) -> None:
        self.source, count = (load_scenarios(scenario, split), 0) if allow_test else training_scenarios(scenario, split)
        self._max_turns, self._only = max_turns, list(as_names(only))
        self.left_out = {TEST_SPLIT: count} if count else {}
        self._shows_view = any(each.shows_plain_view for each in self.scenarios())
        for each in self.scenarios():
            rules.start(each, 0, max_turns)
            if stray := [agent for agent in self._only if agent not in each.agents]:
                raise InputError(f"only, in scenario {each.id}: {unknown('agent', stray[0], each.agents)}")

    def keep_prompt(self, trained: Mapping[str, Any]) -> None:
        """Go on as a training of these settings began. Version 0.1 did not show a model the game's view."""
        self._shows_view &= "shows_view" in trained

    def start(self, seed: int, group: int) -> Start:
        # Not the seed itself, or training would play the very episodes of a run with that seed.
        scenario = self.source.for_episode(derive(seed, "scenarios"), group)
        scenario = scenario if self._shows_view else replace(scenario, shows_view=False)
        seats = self.seats(scenario)
        state = rules.start(scenario, derive(seed, "episode", group), self._max_turns)
        # The offset changes with each pass over a collection, so that no scenario is tied to one seat.
        turn = group if self.source.endless else sum(divmod(group, len(self.source)))
        return Start(state, seats[turn % len(seats)])

    def seats(self, scenario: Scenario) -> list[int]:
        return [SEATS[agent] for agent in self._only or scenario.agents]

    def scenarios(self) -> list[Scenario]:
        return list(self.source.representatives)

    def identity(self) -> dict[str, Any]:
        return {
            "scenarios": self.source.identity(),
            "max_turns": self.source.stored_length(self._max_turns),
            "only": self._only,
        } | ({"shows_view": True} if self._shows_view else {})


@dataclass(frozen=True)
class EpisodeDataset:
    starts: StoredTurns | NewEpisodes
    seed: int
    partners: Matchmaker | None
    """None if single turns are not played on."""
    judge: Judge | None = None
    follower: Agent | None = None
    """Who takes the policy's seat in a rollout. None is the policy itself."""
    rollouts: int = 1
    advantage: Advantage | None = None
    """Of whole episodes. With None, one seat of each is trained, on TRL's advantages."""

    @property
    def size(self) -> int | None:
        """How many starts there are, if they have an end."""
        return len(self.starts) if isinstance(self.starts, StoredTurns) else None

    @property
    def left_out(self) -> Mapping[str, int]:
        return self.starts.left_out

    def identity(self) -> dict[str, Any]:
        return (
            self.starts.identity()
            | {
                "partners": getattr(self.partners, "identity", lambda: type(self.partners).__qualname__)(),
                "follower": self.follower and self.follower.identity(),
                "rollouts": self.rollouts,
                "judge": self.judge and self.judge.identity(),
            }
            | ({"advantage": self.advantage} if self.advantage else {})
        )

    def clusters(self) -> set[str]:
        return set(map(cluster_of, self.starts.scenarios()))

    def sample(self, sampler: "Sampler", members: Sequence[tuple[int, int]], calls: Calls) -> list[Sample]:
        """The samples of each (group, member), not yet rewarded. That of the group's own seat comes first."""
        starts = {group: self.starts.start(self.seed, group) for group in dict(members)}
        if isinstance(self.starts, NewEpisodes):
            return self._episodes(sampler, members, starts, calls)
        seen = {group: observe(start.state, start.seat) for group, start in starts.items()}
        replies = sampler(
            [(seen[group], derive(seen[group]["seed"], member)) for group, member in members],
            [_prefill(starts[group].prefills, member) for group, member in members],
        )
        samples = [
            Sample(group, member, AGENTS[starts[group].seat], (reply,))
            for (group, member), reply in zip(members, replies, strict=True)
        ]
        return samples if self.partners is None else self._rolled_out(sampler, samples, starts, calls)

    def partner(self, group: int) -> Player:
        assert self.partners is not None
        return load_player(self.partners.pick(derive(self.seed, "partner", group)))

    def _episodes(
        self, sampler: "Sampler", members: Sequence[tuple[int, int]], starts: Mapping[int, Start], calls: Calls
    ) -> list[Sample]:
        partners = {group: self.partner(group) for group in starts}

        def rollout(group: int, member: int) -> Rollout:
            assert isinstance(self.starts, NewEpisodes)
            (state, seat, _), partner, session = starts[group], partners[group], calls.session(group, member, 0)
            others = self.starts.seats(state.setup.scenario) if partner is None and self.advantage else []
            trained = [*dict.fromkeys([seat, *others])]
            if self.advantage in (None, "outcome"):
                return Rollout(state, seat, None, partner, session, trained, member)
            # Credit replays an episode on its own seeds, so the policy must have drawn from those.
            state = rules.start(state.setup.scenario, derive(state.setup.seed, member), state.setup.max_turns)
            return Rollout(state, seat, None, partner, session, trained)

        rollouts = [rollout(*each) for each in members]
        return [
            Sample(
                *place,
                AGENTS[seat],
                tuple(each.utterances[seat]),
                (episode,),
                label_of(each.partner),
                error=episode.error,
                role=role_of(each.state, seat),
            )
            for place, each, episode in zip(members, rollouts, play(rollouts, sampler, self.judge), strict=True)
            for seat in each.trained
        ]

    def _rolled_out(
        self, sampler: "Sampler", samples: list[Sample], starts: Mapping[int, Start], calls: Calls
    ) -> list[Sample]:
        partners = {group: self.partner(group) for group in starts}

        def rollout(sample: Sample, number: int) -> Rollout:
            (state, seat, _), session = starts[sample.group], calls.session(sample.group, sample.member, number)
            # All members get the same seeds, so that their rewards differ by their replies alone.
            state = state._replace(stream=derive(state.stream, "rollout", number))
            first = {seat: as_action(sample.utterances[0].action)}
            return Rollout(state, seat, self.follower, partners[sample.group], session, given=first)

        rollouts = [rollout(sample, number) for sample in samples for number in range(self.rollouts)]
        played = play(rollouts, sampler, self.judge)
        for at, sample in enumerate(samples):
            episodes = tuple(played[at * self.rollouts : (at + 1) * self.rollouts])
            error = next((each.error for each in episodes if each.error), None)
            samples[at] = replace(sample, episodes=episodes, partner=label_of(partners[sample.group]), error=error)
        return samples


@dataclass(frozen=True)
class QuestionDataset:
    questions: Sequence[Question]
    seed: int
    prefills: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """As a `Start`'s, by question id."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    partners = None
    advantage = None

    def __post_init__(self) -> None:
        require_trainable(self.questions)

    @classmethod
    def with_gold(cls, questions: Sequence[Question], seed: int) -> Self:
        """Of those questions that have a gold option to reward."""
        kept = [each for each in questions if each.options and each.answer is not None]
        if not kept:
            raise InputError("no question has options and a gold answer. Give a set that has, or a reward function.")
        return cls(kept, seed, left_out={"no gold option": lost} if (lost := len(questions) - len(kept)) else {})

    @property
    def size(self) -> int:
        return len(self.questions)

    def identity(self) -> dict[str, Any]:
        return {"questions": digest(*self.questions, self.prefills)}

    def clusters(self) -> set[str]:
        return {name for each in self.questions for name in (each.cluster, each.story_id) if name}

    def sample(self, sampler: "Sampler", members: Sequence[tuple[int, int]], calls: Calls) -> list[Sample]:
        """A sample for each (group, member), not yet rewarded."""
        asked = [(self.questions[_in_passes(self.size, self.seed, group)], group, member) for group, member in members]
        replies = sampler.answer(
            [question_request(question, derive(self.seed, "answer", *place)) for question, *place in asked],
            [_prefill(self.prefills.get(question.id, ()), member) for question, _, member in asked],
        )
        return [
            Sample(group, member, "", (reply,), question=question)
            for (question, group, member), reply in zip(asked, replies, strict=True)
        ]


Dataset = EpisodeDataset | QuestionDataset


def role_of(state: State, seat: int) -> str:
    return str(observe(state, seat)["game"].get("role", AGENTS[seat]))


def _in_passes(count: int, seed: int, group: int) -> int:
    """Which of `count` items a group starts from. Each pass over them has a new order."""
    epoch, place = divmod(group, count)
    return _shuffled(count, derive(seed, "order", epoch))[place]


def _prefill(prefills: Sequence[str], member: int) -> str:
    return prefills[member % len(prefills)] if prefills else ""


@lru_cache(maxsize=2)
def _shuffled(count: int, seed: int) -> list[int]:
    return random.Random(seed).sample(range(count), count)
