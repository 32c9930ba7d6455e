"""What credit would cost, found by planning it with stand-in values and calling no model."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from sotopia_env.agents.prompt import chat
from sotopia_env.core.episode import Episode, record
from sotopia_env.core.game import Game, Outcome
from sotopia_env.core.observation import observe
from sotopia_env.core.scenario import AGENTS
from sotopia_env.core.transcript import move_tag
from sotopia_env.envs.lockstep import awaited
from sotopia_env.games.stored import StoredGame
from sotopia_env.judges.judge import Judge
from sotopia_env.judges.prompt import judge_chat
from sotopia_env.models.blocking import wait
from sotopia_env.models.model import Model
from sotopia_env.runs.log import RunLog
from sotopia_env.runs.records import FAILED_ROLLOUT
from sotopia_env.runs.store import Job, Result
from sotopia_env.savoir.attribution import RATING, Attribution, Crediting
from sotopia_env.savoir.choice import Choice
from sotopia_env.savoir.coalitions import History
from sotopia_env.savoir.methods import VALUE
from sotopia_env.savoir.replay import Asked, Coalition, Ended, Rollouts

_CHARACTERS_A_TOKEN, _REPLY_TOKENS = 4, 60


class Forecast(TypedDict):
    """Stored rollouts are in no figure but `stored_rollouts`."""

    episodes: int
    rollouts: int
    stored_rollouts: int
    calls: int
    """If each rollout ends when its episode did."""
    most_calls: int
    """If each rollout runs to the turn limit."""
    prompt_tokens: int
    completion_tokens: int
    cost: float | None
    without_rules: bool
    """Whether a game's code was not loaded, which makes the counts too high."""
    left_out: dict[str, int]


def forecast(choice: Choice, crediting: Crediting) -> Forecast:
    tally = _Tally(choice.log, crediting)
    for episode, agents in choice:
        tally.add(episode, agents)
    return tally.summary(choice.left_out())


@dataclass(frozen=True)
class _NoRules(Game[None]):
    """Stands in for a game whose code is not run. It ends no history early."""

    name = "unknown"

    seats: int

    def start(self) -> None:
        return None

    def moves(self, seat: int) -> dict[str, Any]:
        return {}

    def play(self, board: None, seat: int, move: Any) -> None:
        return None

    def ending(self, board: None) -> None:
        return None

    def outcome(self, board: None) -> Outcome:
        return Outcome([0] * self.seats, [0] * self.seats)


def _as_talk(episode: Episode) -> Episode:
    """Its moves are spoken, so that histories which differ only in them still count as two."""
    turns: list[Any] = [
        {**turn, "move": None, "text": move_tag(turn["move"]) + turn["text"]} if turn.get("move") else turn
        for turn in episode.turns
    ]
    return replace(episode, turns=turns, scenario=replace(episode.scenario, game=_NoRules(len(episode.agents))))


class _Tally:
    def __init__(self, log: RunLog, crediting: Crediting) -> None:
        self.log, self.crediting = log, crediting
        self._to_the_budget = replace(crediting, method=replace(crediting.method, target_error=None), value=None)
        """No stop at a target error is counted on."""
        self.counts: Counter[str] = Counter()
        self.calls: dict[Model, float] = {}
        self.guesses: dict[Model, tuple[float, float]] = {}
        """Prompt and reply tokens of a call, from the length of the text, for a model that the run has not used."""

    def add(self, episode: Episode, agents: list[str]) -> None:
        if self.crediting.method.name == VALUE:
            self.counts["episodes"] += 1
            return
        without_rules = isinstance(episode.scenario.game, StoredGame)
        self.episode = _as_talk(episode) if without_rules else episode
        known = Attribution(self.episode, replace(self.crediting, value=None), self._stored)
        wait(awaited(known.credit(agents)))
        stored = known.rollouts - sum(error.startswith(FAILED_ROLLOUT) for error in known.errors)
        self.counts.update(episodes=1, without_rules=without_rules, stored_rollouts=stored)
        if known.errors:
            planned = Attribution(self.episode, self._to_the_budget, self._pretend)
            wait(awaited(planned.credit(agents)))
            self.counts["rollouts"] += max(0, planned.rollouts - stored)

    async def _stored(self, job: Job, work: Any, payload: Any) -> Result:
        stored, _ = self.log.result(job)
        return stored if stored and not stored.error else Result(None, "not stored")

    async def _pretend(self, job: Job, work: Any, payload: Any) -> Result:
        stored = await self._stored(job, work, payload)
        if not stored.error:
            return stored
        if job.kind == RATING:
            self._count(work.model, 1, 1, self.episode.turns, 4 * len(payload[2]))
            return Result([1] * len(payload[2]))
        if isinstance(payload, Asked):
            self._count_turns(work, payload.seat, payload.observation["turn"] < len(self.episode.turns), 1)
            return Result(job.key)  # words that no other call gives
        if not isinstance(payload, Ended):
            start = payload[0]
            self._count_rollout(work, History(self.episode.start()) if isinstance(start, Coalition) else start)
        self._count_judge(work.judge)
        names = ["reward", "points", *(each.name for each in (work.judge.dimensions if work.judge else ()))]
        return Result(dict.fromkeys(self.episode.scenario.agents, dict.fromkeys(names, 0.0)))

    def _count_rollout(self, rollouts: Rollouts, history: History) -> None:
        state = history.state
        hidden = sum("seen_by" in turn for turn in self.episode.turns)  # they do not count towards max_turns
        most = 0 if history.over else max(1, state.setup.max_turns + hidden - len(state.turns))
        expected = min(most, max(1, len(self.episode.turns) - len(state.turns)))
        present = [seat for seat in state.present if seat >= state.seat] + [s for s in state.present if s < state.seat]
        for place, seat in enumerate(present if most else ()):
            kept = sum(cue.seat == seat for cue in history.waiting)
            turns = [max(0, len(range(place, total, len(present))) - kept) for total in (expected, most)]
            self._count_turns(rollouts, seat, turns[0], turns[1])

    def _count_turns(self, rollouts: Rollouts, seat: int, expected: int, most: int) -> None:
        for model in rollouts.agents[AGENTS[seat]].models:
            prompt = None if model in self.guesses else chat(observe(self.episode.state(), seat))
            self._count(model, expected, most, prompt, _REPLY_TOKENS)

    def _count_judge(self, judge: Judge | None) -> None:
        if judge is None:
            return
        agents = self.episode.scenario.agents
        reply_tokens = _REPLY_TOKENS * len(judge.dimensions) * len(agents)
        for model in judge.models:
            known = model in self.guesses
            prompt = None if known else judge_chat(record(self.episode.state()), judge.dimensions, agents)
            self._count(model, judge.samples, judge.samples, prompt, reply_tokens)

    def _count(self, model: Model, expected: int, most: int, prompt: object, reply_tokens: int) -> None:
        self.counts["most_calls"] += most
        self.calls[model] = self.calls.get(model, 0) + expected
        if model not in self.guesses:
            self.guesses[model] = len(json.dumps(prompt, ensure_ascii=False)) / _CHARACTERS_A_TOKEN, reply_tokens

    def summary(self, left_out: dict[str, int]) -> Forecast:
        used = {each["model"]: each for each in self.log.usage()["models"] if each["prompt_tokens"] is not None}
        read = written = 0.0
        cost: float | None = 0.0
        for model, calls in self.calls.items():
            past, settings = used.get(model.name), model.settings
            tokens = self.guesses[model]
            if past:
                tokens = (past["prompt_tokens"] / past["calls"], past["completion_tokens"] / past["calls"])
            price = 0.0 if model.local else None
            if settings.input_price is not None and settings.output_price is not None:
                price = (tokens[0] * settings.input_price + tokens[1] * settings.output_price) / 1e6
            elif past and past["cost"] is not None:
                price = past["cost"] / past["calls"]
            read, written = read + calls * tokens[0], written + calls * tokens[1]
            cost = None if cost is None or price is None else cost + calls * price
        return Forecast(
            episodes=self.counts["episodes"],
            rollouts=self.counts["rollouts"],
            stored_rollouts=self.counts["stored_rollouts"],
            most_calls=self.counts["most_calls"],
            calls=round(sum(self.calls.values())),
            prompt_tokens=round(read),
            completion_tokens=round(written),
            cost=cost,
            without_rules=bool(self.counts["without_rules"]),
            left_out=left_out,
        )
