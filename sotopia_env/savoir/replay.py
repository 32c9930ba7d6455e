"""Rollouts: playing a coalition's history to the end, and what the end is worth."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from sotopia_env.agents.catalog import Seating, seat_agents
from sotopia_env.agents.types import Agent, Policy
from sotopia_env.core import rules
from sotopia_env.core.action import INVALID
from sotopia_env.core.episode import Episode, record
from sotopia_env.core.errors import InputError, ModelError, PolicyError, unknown
from sotopia_env.core.observation import Observation
from sotopia_env.core.scenario import AGENTS, SEATS
from sotopia_env.core.seeds import derive
from sotopia_env.core.state import State
from sotopia_env.envs.lockstep import Lockstep, Routine, awaited
from sotopia_env.envs.play import action_of, models_of, next_round, start_policies
from sotopia_env.judges.dimensions import key_of
from sotopia_env.judges.judge import Judge
from sotopia_env.models.model import Model
from sotopia_env.models.session import Session
from sotopia_env.runs.store import Result
from sotopia_env.savoir.coalitions import IN_PLACE, History, Utterances, by_seat, players_of, take_kept
from sotopia_env.savoir.in_place import Seeds
from sotopia_env.savoir.tree import Tree

Weights = Mapping[str, float]
REWARD = "reward"
INVALID_TURNS = "invalid_turns"
"""Beside the agents in a rollout's result, if its policies played any."""
WHOLE = "whole"
"""In the same place, if the rollout came out as the episode itself. It was then not judged."""


class Coalition(NamedTuple):
    """The start of an in-place rollout that shares no call with another."""

    episode: Episode
    agent: str
    members: frozenset[int]


class Asked(NamedTuple):
    """One call of a tree."""

    seat: int
    observation: Observation


class Ended(NamedTuple):
    """The end of a rollout, for the judge."""

    state: State
    seed: int


Payload = tuple[History, int] | tuple[Coalition, Seeds] | Asked | Ended


@dataclass(frozen=True)
class Rollouts:
    """The work of a rollout or a part of one. An end's result has every agent's scores, so it serves any weights."""

    agents: Mapping[str, Agent]
    judge: Judge | None = None

    async def __call__(self, payload: Payload, session: Session) -> Result:
        return await awaited(self.routine(payload, session))

    @property
    def models(self) -> list[Model]:
        return models_of(self.agents, self.judge)

    @cached_property
    def stateful(self) -> frozenset[int]:
        """The seats whose policies may keep something between turns. If there are any, rollouts share no call."""
        return frozenset(SEATS[seat] for seat, agent in self.agents.items() if agent.keeps_state)

    def routine(self, payload: Payload, session: Session) -> Routine[Result]:
        if isinstance(payload, Asked):
            (reply,) = yield [(self.agents[AGENTS[payload.seat]].start(session), payload.observation)]
            if isinstance(reply, Exception):
                return Result(None, str(reply))
            return Result(action_of(reply)._replace(info=None)._asdict())
        if isinstance(payload, Ended):
            return (yield from self._scored(*payload, 0, session))
        start, seed = payload
        if isinstance(start, Coalition):
            return (yield from self._in_place(start, seed, session))
        assert isinstance(seed, int)
        return (yield from self._cut(start, seed, session))

    def _in_place(self, start: Coalition, seeds: Seeds, session: Session) -> Routine[Result]:
        tree = Tree(start.episode)
        choose = tree.replay.chooser(SEATS[start.agent], start.members, seeds)
        policies = dict(enumerate(start_policies(self.agents, tree.root.state, session)))
        node, invalid, error = yield from tree.play_alone(choose, policies, self.stateful)
        if error:
            return Result(None, error)
        if node is tree.whole and self.judge:
            return Result({WHOLE: True})
        return (yield from self._scored(node.state, tree.replay.judge_seed(seeds), len(invalid), session))

    def _cut(self, history: History, seed: int, session: Session) -> Routine[Result]:
        state = history.state
        if history.over:
            return (yield from self._scored(state, state.setup.seed, 0, session))
        state = rules.reseed(state, derive("rollout", state.setup.seed, seed))
        policies: list[Policy] = start_policies(self.agents, state, session)
        queues = by_seat(history.waiting)
        try:
            while not state.stop_reason:
                state = yield from next_round(state, policies, take_kept(state, queues))
        except (ModelError, PolicyError) as failure:
            return Result(None, str(failure))
        kept = {id(cue.action) for cue in history.waiting}
        invalid = sum(t.type == INVALID and id(t.action) not in kept for t in state.turns[len(history.state.turns) :])
        # The judge's seed follows the rollout's, so that its noise is counted with the rollout's.
        return (yield from self._scored(state, state.stream, invalid, session))

    def _scored(self, state: State, seed: int, invalid: int, session: Session) -> Routine[Result]:
        counts = {INVALID_TURNS: invalid} if invalid else {}
        if self.judge is None:
            return Result(game_scores(state) | counts)
        (judged,) = yield [(partial(self.judge.score, session=session), replace(record(state), seed=seed))]
        if isinstance(judged, Exception):
            return Result(None, str(judged))
        return Result(scores_of(judged) | counts, judged.error)


def scores_of(episode: Episode) -> dict[str, dict[str, Any]]:
    """Each agent's scores, with its reward among them."""
    return {agent: {**episode.scores.get(agent, {}), REWARD: reward} for agent, reward in episode.rewards.items()}


def game_scores(state: State) -> dict[str, dict[str, Any]]:
    outcome = rules.payoffs(state)
    assert outcome is not None
    return {
        agent: {"points": float(outcome.points[seat]), REWARD: float(outcome.payoffs[seat])}
        for seat, agent in enumerate(state.setup.scenario.agents)
    }


def read_weights(given: str | Weights | None) -> Weights | None:
    """From `goal=1,relationship=0.5`, or a mapping. A name alone weighs 1."""
    if given is None:
        return None
    pairs = [each.partition("=")[::2] for each in given.split(",")] if isinstance(given, str) else list(given.items())
    try:
        weights = {key_of(name): float(1 if weight == "" else weight) for name, weight in pairs}
    except (TypeError, ValueError):
        weights = {}
    if len(weights) < len(pairs) or not any(weights.values()) or not all(map(math.isfinite, weights.values())):
        raise InputError(
            f"weights are {given!r:.100}. Name each dimension once with a number, as in goal=1,secret=0.5."
        )
    return weights


def choose_weights(given: Weights | None, is_game: bool, judge: Judge | None, recorded: Iterable[str] = ()) -> Weights:
    """The weights of the utility: by default a game's payoff, else the goal score, else the judge's reward.

    `recorded` are the dimensions that can be weighed if there is no judge.
    """
    dimensions = [each.name for each in judge.dimensions] if judge else list(recorded)
    known = [*dimensions, *(["points"] if is_game else []), REWARD]
    if missing := [name for name in given or () if name not in known]:
        raise InputError(f"weights: {unknown('dimension', missing[0], known)}")
    return given or {"goal" if "goal" in dimensions and not is_game else REWARD: 1.0}


def utility(scores: Mapping[str, float | None], weights: Weights) -> float | None:
    """The weighted sum, or None if a score that it needs is missing."""
    total = 0.0
    for name, weight in weights.items():
        score = scores.get(name)
        if score is None:
            return None
        total += weight * score
    return total


def value_function(
    episode: Episode, agent: str, policies: Seating, replay: str = IN_PLACE
) -> tuple[Callable[[frozenset[int], int], float], int]:
    """A game's episode in the form that `shapley` takes: the agent's payoff after one rollout, and the players."""
    if episode.scenario.game is None:
        raise InputError(f"episode {episode.id} is of an open scenario, which needs a judge. Use `credit` for it.")
    if agent not in episode.scenario.agents:
        raise InputError(unknown("agent", agent, episode.scenario.agents))
    rollouts = Rollouts(seat_agents(policies, episode.scenario.agents))
    start: Callable[[frozenset[int]], Any] = partial(Coalition, episode, agent)
    if replay != IN_PLACE:
        start = cache(Utterances(episode, agent, replay).history)

    def value(coalition: frozenset[int], seed: int) -> float:
        result = Lockstep(rollouts.routine((start(coalition), seed), Session())).run()
        if result.error:
            raise ModelError(result.error)
        return float(result.body[agent][REWARD])

    return value, len(players_of(episode, agent, replay))
