"""The `probe` task: one job for each question, added to a stored run of a game."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from random import Random
from typing import Annotated, Any, Unpack

from sotopia_env.agents.catalog import AgentLike
from sotopia_env.agents.reply import read_reply
from sotopia_env.agents.solver import DecisionRequest, Solver, decide_within_context, text_of, turn_request
from sotopia_env.agents.types import Agent
from sotopia_env.core.action import NARRATOR
from sotopia_env.core.config import Option, Seed, configured, part
from sotopia_env.core.episode import COMPLETE, Episode
from sotopia_env.core.errors import FatalModelError, InputError, ModelError
from sotopia_env.core.observation import Observation, observe
from sotopia_env.core.scenario import AGENTS
from sotopia_env.core.seeds import derive, digest
from sotopia_env.core.state import State
from sotopia_env.inputs.paths import Folder
from sotopia_env.models.session import Session
from sotopia_env.questions.asking import PROMPTS, question_request, read_choice
from sotopia_env.questions.probes.games import Fork, Probe, probes_of
from sotopia_env.questions.probes.records import PROBES, Belief, ProbePlan, ProbeSummary, stored_beliefs
from sotopia_env.questions.probes.tables import probe_limits, probe_tables
from sotopia_env.questions.records import Answer, count_answers
from sotopia_env.questions.task import load_answering
from sotopia_env.questions.types import Question
from sotopia_env.runs.log import RunLog, count_errors, record_versions
from sotopia_env.runs.options import RunOptions
from sotopia_env.runs.players import recorded_player, reload_agent
from sotopia_env.runs.records import cluster_of, stored_episodes
from sotopia_env.runs.resuming import keep_style
from sotopia_env.runs.runner import Runner
from sotopia_env.runs.store import Job, Result
from sotopia_env.runs.task import Task, execute
from sotopia_env.runs.turns import Names, as_names, check_names

# Answers are stored under this text, and are not reused under another.
ASIDE = "Before your turn, a private question. Nobody hears your answer. Make no move."


@dataclass(frozen=True)
class ProbeItem:
    """The answerer is shown the observation, and the question without its answer."""

    question: Question
    observation: Observation
    seed: int
    facts: dict[str, Any]
    """The fields of its `Belief` that do not depend on the answer."""


def probe_items(episode: Episode, seat: int, at: float, seed: int) -> Iterator[ProbeItem]:
    """The questions for one seat. The episode is replayed, and never changed.

    `at` picks among the seat's turns after it has seen another agent's: 0 is the first and 1 the last.
    """
    game, agent = episode.scenario.game, AGENTS[seat]
    assert game is not None
    write = probes_of(game)
    before = {len(step.before.turns): step.before for step in episode.steps()}
    own = [(before[turn["turn"]], turn.get("move")) for turn in episode.turns if turn["agent"] == agent]
    informed = [(state, move) for state, move in own if _has_witnessed(state, seat)]
    if not informed:
        return
    later = informed[int(at * (len(informed) - 1) + 0.5) :]
    state, stream = later[0][0], derive("probes", seed, episode.seed, game, seat)
    observation = observe(state, seat)
    others = tuple(other for other in state.present if other != seat)
    names = tuple(observation["names"].values())
    fork = Fork(seat, others, names, state.board, episode.turns[: len(state.turns)], Random(stream))
    for number, probe in enumerate(write(fork)):
        _check(probe, game.name)
        question = Question(
            id=f"{episode.id}/{agent}/{number}",
            question=probe.question,
            options=tuple(Random(derive(stream, number)).sample(probe.options, len(probe.options))),
            answer=probe.answer,
            ability=probe.name,
            language=episode.scenario.language,
            family=cluster_of(episode.scenario),
            evaluation_only=True,
        )
        facts = {
            "episode": episode.id,
            "agent": agent,
            "player": episode.agents[agent],
            "turn": len(state.turns),
            "place": probe.options.index(probe.answer),
            "payoff": episode.rewards[agent],
        }
        yield ProbeItem(question, observation, derive(stream, number, "reply"), facts | _next_move(probe, later))


def _has_witnessed(state: State, seat: int) -> bool:
    return any(turn["agent"] not in (AGENTS[seat], NARRATOR) for turn in observe(state, seat)["history"])


def _next_move(probe: Probe, later: Sequence[tuple[State, Any]]) -> dict[str, Any]:
    """The agent's first move, from the fork on, that bears on the question."""
    for state, move in later:
        if probe.fits and move and (fitting := probe.fits(state.board, move)) is not None:
            if isinstance(fitting, str) or not set(fitting) <= set(probe.options):
                raise InputError(
                    f"probe {probe.name!r}: fits gave {fitting!r:.100}. Give a list of its options, or None."
                )
            return {"move": move, "fitting": [option for option in probe.options if option in fitting]}
    return {"move": None, "fitting": None}


def _check(probe: object, game: str) -> None:
    if not isinstance(probe, Probe):
        raise InputError(f"game {game!r}: probes gave {probe!r:.100}. Yield Probe values.")
    options = probe.options
    are_texts = isinstance(options, (list, tuple)) and all(isinstance(option, str) for option in options)
    if not are_texts or len(set(options)) < max(2, len(options)) or probe.answer not in options:
        raise InputError(
            f"game {game!r}: probe {probe.name!r} has the options {options!r:.200} and the answer "
            f"{probe.answer!r:.80}. Give a list of two or more different texts, and one of them as the answer."
        )


class ProbeConfig(RunOptions, total=False):
    only: Annotated[Names, Option(None, "Probe only this seat, such as agent_0.", metavar="AGENT", many=True)]
    label: Annotated[Names, Option(None, "Probe only this player, in whichever seat it has.", many=True)]
    model: Annotated[
        AgentLike | None, Option(None, "Answers for every seat. The default is each seat's own model.", metavar="M")
    ]
    at: Annotated[float, Option(0.5, "How far through an agent's turns to fork, from 0 to 1.", least=0, most=1)]
    seed: Seed


@configured
def probe(folder: Folder, **config: Unpack[ProbeConfig]) -> ProbeSummary:
    """Ask the agents of a stored run of a game what their partners want and know. The same call resumes.

    Args:
        folder: The run, to which the answers are added.
    """
    return execute(Probing(folder, config), folder, **part(RunOptions, config))


class Probing(Task[ProbeSummary]):
    command, unit, adds_to_run = "probe", "probes", True

    def __init__(self, folder: Folder, config: ProbeConfig) -> None:
        self.only, self.labels = as_names(config["only"]), as_names(config["label"])
        self.given = given = None if config["model"] is None else keep_style(folder, load_answering(config["model"]))
        temperature = (given and given.solver and given.solver.model.settings.temperature) or 0.0
        self.config = {
            "model": given and {"label": given.label, **given.identity(), "temperature": temperature},
            "at": float(config["at"]),
            "seed": config["seed"],
            "prompt": {"aside": ASIDE, **{language: texts["choose"] for language, texts in PROMPTS.items()}},
        }

    @contextlib.contextmanager
    def open(self, log: RunLog) -> Iterator[None]:
        """Write each seat's questions from the stored episodes, and load the model that answers them."""
        own = cache(partial(_own_model, log))
        agents: dict[str, Agent] = {}
        self.items: list[tuple[str, ProbeItem]] = []
        seated, without_model, without_probe, episodes = set[tuple[str, str]](), set[str](), 0, 0
        for episode in _games(log):
            episodes += 1
            for seat, (agent, label) in enumerate(episode.agents.items()):
                seated.add((agent, label))
                if (self.only and agent not in self.only) or (self.labels and label not in self.labels):
                    continue
                if (answerer := self.given or own(agent, label)) is None:
                    without_model.add(label)
                    continue
                agents[name := "" if self.given else f"{agent} {label}"] = answerer
                found = [(name, item) for item in probe_items(episode, seat, self.config["at"], self.config["seed"])]
                self.items += found
                without_probe += not found
        if not episodes:
            raise InputError(f"{log.folder} holds no complete episode of a game, and a probe needs a game's numbers.")
        check_names(seated, self.only, self.labels)
        if not agents and not without_model:
            raise InputError(f"in {log.folder}, no player of --label has a seat of --only. Leave one of them out.")
        if not agents:
            names = ", ".join(sorted(without_model))
            raise InputError(f"the run names no model behind {names:.200}. Name one with --model.")
        if not self.items:
            raise InputError(f"nothing can be asked in {log.folder}: no such agent had a turn after seeing another's.")
        self.plan = ProbePlan(
            kind=f"probe {digest(self.config)}",
            # A key is a digest of the whole probe, so only a changed one is asked again.
            keys=[digest(item.question, item.facts) for _, item in self.items],
            settings={**self.config, "only": list(self.only), "label": list(self.labels)},
            episodes=episodes,
            without_model=sorted(without_model),
            without_probe=without_probe,
        )
        self.work = partial(_ask, {name: agent.solver for name, agent in agents.items() if agent.solver})
        self.total, self.models = len(self.items), [model for agent in agents.values() for model in agent.models]
        record_versions(log)
        yield

    async def schedule(self, runner: Runner) -> None:
        """The plan is stored at the first success, so a command that fails entirely does not hide earlier probes."""
        store_plan = cache(partial(runner.log.put_note, PROBES, self.plan))

        async def ask(at: int) -> None:
            result = await runner.do(Job(self.plan["kind"], self.plan["keys"][at], at), self.work, self.items[at])
            if not result.error:
                store_plan()

        await runner.each(range(self.total), ask)

    def summarize(self, log: RunLog) -> ProbeSummary:
        beliefs = list(stored_beliefs(log, self.plan))
        common = log.summary(self.plan["kind"])
        # The log's own settings are the run's, and its errors include those of seats that were not asked for now.
        common.update({"settings": self.plan["settings"], "errors": count_errors(b.answer.error for b in beliefs)})
        return ProbeSummary(
            episodes=self.plan["episodes"],
            probes=self.total,
            **count_answers([belief.answer for belief in beliefs], self.total),
            tables=probe_tables(beliefs),
            limits=list(probe_limits(self.plan, beliefs)),
            **common,
        )


def _own_model(log: RunLog, seat: str, label: str) -> Agent | None:
    """The model that played this seat. None for any other policy, whose code is not loaded."""
    player = recorded_player(log, seat, label)
    if not player.spec or "prompt" not in player.identity:
        return None
    agent = reload_agent(log, player, "Name the answerer with --model.")
    return agent if agent.solver else None


def _games(log: RunLog) -> Iterator[Episode]:
    episodes = stored_episodes(log, replay=True)
    return (each for each in episodes if each.status == COMPLETE and each.scenario.game is not None)


async def _ask(solvers: Mapping[str, Solver], payload: tuple[str, ProbeItem], session: Session) -> Result:
    solver, item = solvers[payload[0]], payload[1]
    turns, request = len(item.observation["history"]), partial(_request, solver, item)
    try:
        (reply, trace), dropped = await decide_within_context(solver, session, turns, request)
        choice = _choice(item, reply.text or "")
        answer = Answer(item.question, reply.text, choice, finish=reply.finish, reasoning=reply.reasoning, trace=trace)
    except FatalModelError:
        raise
    except ModelError as error:
        answer, dropped = Answer(item.question, error=str(error)), 0
    return Result(Belief(answer, **item.facts, dropped_turns=dropped).to_json(), answer.error)


def _request(solver: Solver, item: ProbeItem, drop: int) -> DecisionRequest:
    """The chat of the turn that the agent was about to take, with the question at its end."""
    turn = turn_request(item.observation, solver.prompt, drop=drop, local=False)
    alone = question_request(item.question, item.seed)
    messages = turn.chat(ASIDE, text_of(alone.messages[-1]))
    return replace(alone, messages=messages, gist=partial(_choice, item), people=turn.people)


def _choice(item: ProbeItem, text: str) -> int | None:
    """A reply that makes a move is no answer, even if it names an option, as "[propose park]" does."""
    action, options = read_reply(text, item.observation), item.question.options
    if action.get("move"):
        return None
    choice = read_choice(text, options)
    return read_choice(action["text"], options) if choice is None else choice
