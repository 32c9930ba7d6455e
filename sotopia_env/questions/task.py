"""`evaluate`: put a set of questions to a model, one job for each, and score its answers."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Unpack

from sotopia_env.agents.catalog import AgentLike, load_agent
from sotopia_env.agents.llm import VOTING_TEMPERATURE, Speaker, trained_on
from sotopia_env.agents.solver import Solver
from sotopia_env.agents.thinking import THINKING
from sotopia_env.agents.types import Agent
from sotopia_env.core.config import Option, configured, part
from sotopia_env.core.errors import FatalModelError, InputError, JudgeError, ModelError
from sotopia_env.core.seeds import derive, digest
from sotopia_env.inputs.paths import Folder
from sotopia_env.models.model import Model, load_model
from sotopia_env.models.session import Session
from sotopia_env.questions import asking, general, rating
from sotopia_env.questions.card import question_card
from sotopia_env.questions.library import (
    ALL,
    QuestionFilter,
    QuestionSource,
    is_generated,
    load_held_out,
    load_questions,
)
from sotopia_env.questions.records import (
    ABOUT,
    ANSWER,
    EVAL,
    QUESTIONS,
    RATED,
    UNKEYED,
    AboutSet,
    Answer,
    AnswerCounts,
    count_answers,
    stored_answers,
)
from sotopia_env.questions.types import Question, Questions, without_clusters
from sotopia_env.runs.log import SETTINGS, RunLog, Summary
from sotopia_env.runs.options import RunOptions
from sotopia_env.runs.resuming import earlier_note, has_first_defaults
from sotopia_env.runs.store import Job, Result, Work
from sotopia_env.runs.task import Score, Task, execute
from sotopia_env.stats.means import clustered_mean
from sotopia_env.tables.types import Card, Table

GENERATION, LIKELIHOOD, CLOZE, OPEN = "generation", "likelihood", "cloze", "open"


class EvalConfig(QuestionFilter, RunOptions, total=False):
    method: Annotated[
        Literal["generation", "likelihood", "cloze", "open"],
        Option(GENERATION, "Parse a reply, take the likeliest option (cloze hides them), or have a judge rate."),
    ]
    judge: Annotated[str | None, Option(None, "Rates open-ended answers beside the gold ones.", metavar="MODEL")]
    tau: Annotated[float, Option(rating.TAU, "The scale of LNRS's length penalty, in words.", above=0)]


class EvalSummary(Summary, AnswerCounts):
    items: int
    accuracy: float | None
    """Over the questions that have options and a gold answer. `low` and `high` are its 95% interval."""
    low: float | None
    high: float | None
    rated: int
    """Open-ended answers that the judge scored."""
    unkeyed: int
    """Answers to questions that have no gold answer."""
    card: Card


@dataclass(frozen=True)
class Answerer:
    """The work of answering one question, and of rating the answer if the question is open."""

    solver: Solver
    method: str = GENERATION
    judge: Model | None = None

    async def __call__(self, payload: tuple[Question, int], session: Session) -> Result:
        answer = await self.answer(session, *payload)
        return Result(answer.to_json(), answer.error)

    async def answer(self, session: Session, question: Question, seed: int) -> Answer:
        answer = Answer(question)
        try:
            if self.method == LIKELIHOOD:
                chances = await asking.likelihoods(session, self.solver.model, question)
                return Answer(question, choice=_best(chances, seed), chances=chances)
            if self.method == CLOZE:
                scores = await asking.cloze_scores(session, self.solver.model, question)
                return Answer(question, choice=_best(scores, seed))
            reply, trace = await self.solver.decide(session, asking.question_request(question, seed))
            choice = asking.read_choice(reply.text, question.options) if reply.text and question.options else None
            answer = Answer(question, reply.text, choice, finish=reply.finish, reasoning=reply.reasoning, trace=trace)
            if self.judge and not question.options and answer.reply:
                rated = await rating.rate(session, self.judge, question, answer.reply, seed)
                answer = replace(answer, rating=rated)
        except FatalModelError:
            raise
        except (ModelError, JudgeError) as error:
            return replace(answer, error=str(error))
        return answer


def _lead(identity: Mapping[str, Any]) -> dict[str, str]:
    """The words that a local model is made to write after its steps. They change its answers, as a prompt does."""
    is_led = identity.get("constrain") and identity.get("think") == THINKING["steps"].instruction
    return {"lead": asking.LEAD} if is_led else {}


def _best(scores: Sequence[float], seed: int) -> int:
    best = [index for index, score in enumerate(scores) if score == max(scores)]
    return best[seed % len(best)]


@configured
def evaluate(questions: QuestionSource, model: AgentLike, out: Folder, **config: Unpack[EvalConfig]) -> EvalSummary:
    """Put questions to a model, and return the summary with its report card. The same call resumes.

    With no `split`, it asks the held-out questions, or those that the folder began with. Stories that a checkpoint
    was trained on are left out, unless the `split` is train or all.

    Args:
        questions: A generator's name, a file, a folder, or `Question`s.
        model: A model, or `social:MODEL`.
        out: The run's folder.
    """
    agent = load_answering(model)
    assert agent.solver is not None
    asked, split = _load(questions, out, part(QuestionFilter, config))
    asked = unseen(asked, split, agent.label, trained_on(agent.solver.model.folder))
    if config["method"] == OPEN:
        asked = replace(asked, items=tuple(map(without_options, asked)))
    judge = load_model(config["judge"]) if config["judge"] else None
    answerer = Answerer(agent.solver, config["method"], judge)
    _check(answerer, asked)
    votes = isinstance(agent.solver, Speaker) and agent.solver.votes > 1
    identity = agent.solver.identity()
    settings = {
        "model": {"label": agent.label, "temperature": VOTING_TEMPERATURE if votes else 0.0, **identity},
        "method": config["method"],
        "prompt": asking.PROMPTS | _lead(identity),
        "judge": judge and judge.identity() | {"prompt": rating.PROMPT},
        "split": split,
        "language": config["language"],
        "seed": config["seed"],
    }
    about = AboutSet(
        name=asked.name,
        claim=asked.claim,
        limits=asked.limits,
        generated=is_generated(questions) and asked.name != general.NAME,
        tau=config["tau"],
        families=Counter(each.family for each in asked if each.family),
    )
    task = Evaluation(asked, about, settings, answerer, [*agent.models, *filter(None, [judge])])
    return execute(task, out, **part(RunOptions, config))


def load_answering(model: AgentLike) -> Agent:
    """The agent, which must have a solver."""
    agent = load_agent(model)
    if agent.solver is None:
        raise InputError(f"{agent.label} only plays episodes. Give a model, or social:MODEL.")
    return agent


def _load(source: QuestionSource, out: Folder, chosen: QuestionFilter) -> tuple[Questions, str | None]:
    """The questions and their split. A folder that is resumed keeps its split."""
    chosen["split"] = chosen["split"] or (earlier_note(out, SETTINGS) or {}).get("split")
    if not chosen["split"] and has_first_defaults(out):
        return load_questions(source, **chosen), None
    return load_held_out(source, **chosen)


def unseen(questions: Questions, split: str | None, label: str, learned: set[str]) -> Questions:
    """Without the clusters of the stories `learned`. A family's name would not tell, since two files may share it."""
    met = {each.cluster for each in questions if each.story_id in learned}
    if not met:
        return questions
    kept = without_clusters(questions, met)
    fact = f"{label} was trained on the stories of {len(questions) - len(kept):,} of {len(questions):,} questions"
    if split in (ALL, "train"):
        return replace(questions, limits=(*questions.limits, f"{fact}. They are in every figure."))
    if not kept:
        raise InputError(f"{fact}. Give held-out ones. To ask these all the same, add --split all or train.")
    return replace(kept, limits=(*questions.limits, f"{fact}. Those are left out."))


def without_options(question: Question) -> Question:
    if question.answer is None:
        raise InputError(f"question {question.id!r} has no gold answer to rate against. Use the method generation.")
    return replace(question, options=(), people=())


def _check(answerer: Answerer, questions: Questions) -> None:
    open_ended, solver = [question.id for question in questions if not question.options], answerer.solver
    if answerer.method in (LIKELIHOOD, CLOZE):
        if open_ended:
            raise InputError(f"question {open_ended[0]!r} has no options to weigh. Use the method generation.")
        if not (isinstance(solver, Speaker) and solver.model.local and solver.votes == 1 and solver.think == "none"):
            raise InputError(
                f"{answerer.method} needs an hf: model that answers at once, with no scaffold or votes, and "
                "?think=none if it was trained to think. For any other, use the method generation."
            )
    if open_ended and not answerer.judge:
        raise InputError(f"{len(open_ended)} questions, such as {open_ended[0]!r}, are open-ended. Add --judge MODEL.")
    if answerer.judge and not open_ended:
        raise InputError("these questions have options, so they need no judge. Remove it, or use the method open.")


@dataclass
class Evaluation(Task[EvalSummary]):
    command, kinds, unit = EVAL, (ANSWER,), "questions"

    questions: Questions
    about: AboutSet
    config: Mapping[str, Any]
    work: Work
    models: Sequence[Model] = ()

    def __post_init__(self) -> None:
        self.total = len(self.questions)

    @contextlib.contextmanager
    def open(self, log: RunLog) -> Iterator[None]:
        """More questions extend a run, but those that it already has must not change."""
        wanted = {question.id: _stored_digest(question) for question in self.questions}
        with super().open(log):
            if not log.holds_work():
                log.forget_failures()
            elif changed := [id for id, stored in (log.note(QUESTIONS) or {}).items() if wanted.get(id) != stored]:
                raise InputError(
                    f"{log.folder} holds {len(changed)} question(s), such as {changed[0]!r}, that are now missing or "
                    "changed. Give the same set with at least as many items, or use a new folder."
                )
            log.put_note(QUESTIONS, wanted)
            log.put_note(ABOUT, self.about)
            yield

    def jobs(self, log: RunLog) -> Iterator[tuple[Job, tuple[Question, int]]]:
        for position, each in enumerate(self.questions):
            yield Job(ANSWER, each.id, position, each.cluster), (each, derive(self.config["seed"], each.id))

    def summarize(self, log: RunLog) -> EvalSummary:
        return summarize_answers(log)

    @classmethod
    def tables(cls, log: RunLog) -> dict[str, Table]:
        return cls.card(log)["tables"]

    @classmethod
    def card(cls, log: RunLog) -> Card:
        return question_card(log, list(stored_answers(log)))

    @classmethod
    def records(cls, log: RunLog) -> Iterator[dict[str, Any]]:
        split = log.settings["split"]
        for record in log.results(ANSWER):
            question = Answer.from_json(record).question
            yield record | {"split": question.tags.get("split", split), "cluster": question.cluster}

    @classmethod
    def scores(cls, log: RunLog) -> list[Score]:
        """In the measure that the most answers have. Accuracy wins a tie."""
        answers = list(stored_answers(log))
        counts = Counter(name for answer in answers for name in answer.scores)
        measure = max(("accuracy", *counts), key=counts.__getitem__)
        return [Score(a.question.id, a.question.content, a.question.cluster, a.scores.get(measure)) for a in answers]


def summarize_answers(log: RunLog) -> EvalSummary:
    answers, planned = list(stored_answers(log)), len(log.note(QUESTIONS) or ())
    accuracy = clustered_mean((each.question.cluster, each.right) for each in answers if each.right is not None)
    return EvalSummary(
        items=planned,
        accuracy=accuracy["mean"],
        low=accuracy["low"],
        high=accuracy["high"],
        **count_answers(answers, planned),
        rated=sum(answer.status == RATED for answer in answers),
        unkeyed=sum(answer.status == UNKEYED for answer in answers),
        card=question_card(log, answers),
        **log.summary(ANSWER),
    )


def _stored_digest(question: Question) -> str:
    """A `cluster_id` is left out if it only names the cluster that the question would be in anyway."""
    stored = Answer(question).to_json()["question"]
    if question.cluster == replace(question, cluster_id="").cluster:
        del stored["cluster_id"]
    return digest(stored)
