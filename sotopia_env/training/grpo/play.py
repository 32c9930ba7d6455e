"""Playing a step's episodes side by side, so that the policy in training answers all of them in one batch."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from sotopia_env.agents.types import Agent, Policy
from sotopia_env.core.episode import COMPLETE, Episode, record
from sotopia_env.core.observation import Observation
from sotopia_env.core.scenario import AGENTS
from sotopia_env.core.seeds import derive
from sotopia_env.core.state import State
from sotopia_env.envs.play import play_out
from sotopia_env.judges.judge import Judge
from sotopia_env.models.blocking import wait
from sotopia_env.models.session import Session, together
from sotopia_env.training.grpo.partners import Player, Snapshot, label_of
from sotopia_env.training.grpo.samples import Utterance


class _Ask(NamedTuple):
    observation: Observation
    seed: int
    reply: Future[Utterance]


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
    first: Utterance | None = None
    """The learner's first reply, if that is already sampled."""
    utterances: defaultdict[int, list[Utterance]] = field(default_factory=lambda: defaultdict(list))
    """By trained seat."""
    waiting: dict[Snapshot | None, list[_Ask]] = field(default_factory=dict)
    """By who must answer."""
    _asked: asyncio.Event = field(default_factory=asyncio.Event)

    @cached_property
    def players(self) -> list[Player]:
        return [
            self.own if seat == self.seat else self.partner for seat in range(len(self.state.setup.scenario.agents))
        ]

    @cached_property
    def _task(self) -> asyncio.Task[tuple[State, str | None]]:
        task = asyncio.ensure_future(play_out(self.state, [self._policy(*each) for each in enumerate(self.players)]))
        task.add_done_callback(lambda _: self._asked.set())
        return task

    def _policy(self, seat: int, player: Player) -> Policy:
        async def batched(observation: Observation) -> Any:
            assert not isinstance(player, Agent)
            seed, learns = observation["seed"], seat in self.trained
            ask = _Ask(observation, derive(seed, self.member) if learns and self.member is not None else seed, Future())
            self.waiting.setdefault(player, []).append(ask)
            self._asked.set()
            utterance = await asyncio.wrap_future(ask.reply)
            if learns:
                self.utterances[seat].append(utterance)
            return utterance.action

        policy = player.start(self.session) if isinstance(player, Agent) else batched
        given = [self.first.action] if self.first and seat == self.seat else []
        return lambda observation: given.pop() if given else policy(observation)

    async def pause(self) -> None:
        """Play on until the episode waits for a batch, or has ended."""
        if not (self._task.done() or self.waiting):
            self._asked.clear()
            await self._asked.wait()

    async def episode(self, judge: Judge | None) -> Episode:
        state, error = await self._task
        episode = record(state, agents=dict(zip(AGENTS, map(label_of, self.players), strict=False)), error=error)
        return await judge.score(episode, self.session) if judge and episode.status == COMPLETE else episode

    async def cancel(self) -> None:
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)


def play(
    rollouts: Sequence[Rollout],
    sampler: Callable[[list[tuple[Observation, int]]], list[Utterance]],
    judge: Judge | None,
) -> list[Episode]:
    """Each rollout's episode, scored. A partner or a judge that fails marks its own episode, and the rest go on.

    A batch is sampled only once every episode has paused, so what it holds does not depend on timing.
    """
    try:
        while True:
            wait(together(each.pause() for each in rollouts))
            players = [player for each in rollouts for player in each.waiting]
            if not players:
                return wait(together(each.episode(judge) for each in rollouts))
            player = next(filter(None, players), None)  # Snapshots go first, which keeps the policy's batch whole.
            asks = [ask for each in rollouts for ask in each.waiting.pop(player, ())]
            sample = player.sample if player else sampler
            for ask, reply in zip(asks, sample([ask[:2] for ask in asks]), strict=True):
                ask.reply.set_result(reply)
    finally:
        wait(together(each.cancel() for each in rollouts))
