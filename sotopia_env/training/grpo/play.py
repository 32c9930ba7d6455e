"""Playing a step's episodes side by side, so that the policy in training answers all of them in one batch."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sotopia_env.agents.types import Agent, Policy
from sotopia_env.core import rules
from sotopia_env.core.action import Action, as_action
from sotopia_env.core.episode import COMPLETE, Episode, record
from sotopia_env.core.errors import FatalModelError, ModelError, PolicyError
from sotopia_env.core.observation import Observation, observe
from sotopia_env.core.scenario import AGENTS
from sotopia_env.core.seeds import derive
from sotopia_env.core.state import State
from sotopia_env.envs.lockstep import Lockstep, Routine, gathered
from sotopia_env.envs.play import next_round
from sotopia_env.judges.judge import Judge
from sotopia_env.models.blocking import wait
from sotopia_env.models.session import Session, together
from sotopia_env.training.grpo.partners import Player, Replies, label_of
from sotopia_env.training.grpo.samples import Utterance


@dataclass(frozen=True)
class _Batched:
    sample: Replies

    def __call__(self, observation: Observation) -> Any:
        return self.batch([observation])[0]

    def batch(self, observations: list[Observation]) -> list[Any]:
        return [each.action for each in self.sample([(seen, seen["seed"]) for seen in observations])]


def batch_agent(sample: Replies) -> Agent:
    """The policy in training, or a snapshot of it, as a batch policy."""
    policy = _Batched(sample)
    return Agent(lambda _: policy, dict, stateless=True)


@contextlib.contextmanager
def raising_causes() -> Iterator[None]:
    """A batch that fails here is our sampler's, so its own error says more than one about a user's policy."""
    try:
        yield
    except PolicyError as error:
        raise (error.__cause__ or error) from None


@dataclass
class Rollout:
    """One episode in play."""

    state: State
    seat: int
    """The learner's."""
    own: Player
    partner: Player
    session: Session
    trained: Sequence[int] = ()
    """The seats whose replies are kept."""
    member: int | None = None
    """Of a group whose episodes share their seeds. It seeds the draws of the trained seats, and of no other."""
    given: dict[int, Action] = field(default_factory=dict)
    """Those actions of the next round that are already sampled."""
    utterances: defaultdict[int, list[Utterance]] = field(default_factory=lambda: defaultdict(list))
    """By trained seat."""
    error: str | None = None

    @cached_property
    def players(self) -> list[Player]:
        seats = range(len(self.state.setup.scenario.agents))
        return [self.own if seat == self.seat else self.partner for seat in seats]

    def asks(self) -> list[int]:
        """The seats in which the policy must reply now."""
        return [seat for seat in rules.to_act(self.state) if self.players[seat] is None and seat not in self.given]

    def ask(self, seat: int) -> tuple[Observation, int]:
        seen = observe(self.state, seat)
        is_varied = self.member is not None and seat in self.trained
        return seen, derive(seen["seed"], self.member) if is_varied else seen["seed"]

    def play_round(self, policies: dict[int, Policy]) -> Routine[None]:
        try:
            self.state, self.given = (yield from next_round(self.state, policies, self.given)), {}
        except FatalModelError:
            raise
        except (ModelError, PolicyError) as error:
            self.error = str(error)

    async def episode(self, judge: Judge | None) -> Episode:
        labels = dict(zip(AGENTS, map(label_of, self.players), strict=False))
        episode = record(self.state, agents=labels, error=self.error)
        return await judge.score(episode, self.session) if judge and episode.status == COMPLETE else episode


def play(rollouts: Sequence[Rollout], sampler: Replies, judge: Judge | None) -> list[Episode]:
    """Each rollout's episode, scored. A partner or a judge that fails marks its own episode, and the rest go on."""
    going = [
        (each, {seat: player.start(each.session) for seat, player in enumerate(each.players) if player})
        for each in rollouts
    ]
    while going := [pair for pair in going if not (pair[0].state.stop_reason or pair[0].error)]:
        # Partners play until every episode waits for the policy, which keeps its batch whole.
        due = [pair for pair in going if not pair[0].asks()] or going
        if asks := [(each, seat) for each, _ in due for seat in each.asks()]:
            for (each, seat), reply in zip(asks, sampler([each.ask(seat) for each, seat in asks]), strict=True):
                each.given[seat] = as_action(reply.action)
                if seat in each.trained:
                    each.utterances[seat].append(reply)
        with raising_causes():
            Lockstep(gathered(each.play_round(policies) for each, policies in due)).run()
    return wait(together(each.episode(judge) for each in rollouts))
