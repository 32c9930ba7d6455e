"""Several models on one evaluation set, and the table of their paired differences."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Annotated, Any, TypedDict, Unpack

from sotopia_env.core.config import Option
from sotopia_env.core.errors import InputError
from sotopia_env.questions.card import chance
from sotopia_env.questions.library import (
    ALL,
    Items,
    Language,
    QuestionSource,
    is_generated,
    load_held_out,
    load_questions,
)
from sotopia_env.questions.records import Answer, read_answers
from sotopia_env.questions.task import GENERATION, evaluate, unseen
from sotopia_env.questions.types import Question
from sotopia_env.runs.options import RunOptions
from sotopia_env.runs.resuming import has_first_defaults
from sotopia_env.stats.differences import detectable_effect, gap, paired_difference
from sotopia_env.stats.means import Estimate, clustered_mean, mean_over_seeds
from sotopia_env.tables.types import DIFFERENCE, SCORE, Cell, Column, Row, Table
from sotopia_env.training.config import TrainConfig
from sotopia_env.training.recipes.stages import Stages

Values = dict[tuple[str, str], float]
"""Scores, by cluster and item."""
FINE_SCORE = SCORE | Column(digits=3)


class EvaluationConfig(TypedDict, total=False):
    """What the recipes that train on questions, and then evaluate, have in common."""

    language: Language
    items: Items
    exam_questions: Annotated[
        QuestionSource | None,
        Option(None, "The evaluation set. The default is the test split of the questions.", metavar="NAME_OR_PATH"),
    ]
    split: Annotated[str | None, Option(None, "The split to evaluate on. Tune settings on validation.", metavar="NAME")]
    dtype: Annotated[str, Option("float32", "The dtype for evaluation. Half precision adds noise.")]


class QuestionRecipeConfig(EvaluationConfig, TrainConfig, total=False):
    """With a trainer's options."""


def mean_of(values: Values) -> Estimate:
    return clustered_mean((cluster, value) for (cluster, _), value in values.items())


def gain(one: Values, other: Values) -> Estimate:
    """`one` minus `other`, paired over the items that both have."""
    return paired_difference((key[0], value, other[key]) for key, value in one.items() if key in other)


@dataclass(frozen=True)
class EvaluationResult:
    """How one model did on an evaluation set."""

    values: Values
    calls: float
    tokens: float | None
    """For one decision, without any embedder's or judge's. None if a server did not count them."""
    more: Mapping[str, Cell] = field(default_factory=dict)
    answers: Sequence[Answer] = ()

    @classmethod
    def of(
        cls, values: Values, summary: Mapping[str, Any], agent: str, decisions: int, **more: Cell
    ) -> "EvaluationResult":
        name = agent.removeprefix("social:").partition("?")[0]
        used = [each for each in summary["usage"]["models"] if each["model"] == name]
        counts = [each[kind] for each in used for kind in ("prompt_tokens", "completion_tokens")]
        tokens = None if None in counts else sum(counts) / decisions
        return cls(values, sum(each["calls"] for each in used) / decisions, tokens, more)

    @property
    def score(self) -> Estimate:
        return mean_of(self.values)

    def over(self, other: Values) -> Estimate | None:
        return None if other is self.values else gain(self.values, other)


class EvaluationSet:
    """Held-out questions. They are loaded at once, so that a wrong name fails before any training."""

    def __init__(
        self,
        stages: Stages,
        questions: QuestionSource,
        split: str | None,
        items: int | None,
        language: str | None = None,
        **running: Unpack[RunOptions],
    ) -> None:
        split = split or ("test" if is_generated(questions) else None)
        self._stages, self._source, self._split = stages, questions, split
        choices: dict[str, Any] = {"split": split, "items": items, "language": language}
        self._settings = {**choices, **running}
        # An older folder evaluated on every split. It goes on doing so, so that all its models answer the same items.
        is_whole = any(map(has_first_defaults, (stages.out / evaluation_stage(split, "")).glob("*")))
        self.questions = load_questions(questions, **choices) if is_whole else load_held_out(questions, **choices)[0]
        self._whole: dict[str, Any] = {"split": ALL} if is_whole and not split else {}
        for each in self.questions:
            if not each.options or each.answer is None:
                raise InputError(f"question {each.id!r} lacks options or a gold answer to score by. Leave it out.")
        self.note = ""
        """For the end of a table's note."""

    @property
    def chances(self) -> Values:
        return {(each.cluster, each.id): chance(each) for each in self.questions}

    @property
    def title(self) -> str:
        guess = fmean(self.chances.values())
        return f"Accuracy on {len(self.chances)} items of {self.questions.name}; chance is {guess:.3f}"

    def require_unseen(self, learned: Iterable[Question]) -> None:
        """Another question about the same story counts too, as it does in `evaluate`."""
        seen = {each.story_id or each.question for each in learned}
        if met := [each.id for each in self.questions if (each.story_id or each.question) in seen]:
            raise InputError(
                f"training uses {len(met)} evaluation questions or their stories, such as {met[0]!r}. "
                "Hold out whole stories, as ?holdout=0.2 after a file's path does."
            )

    def leave_out(self, learned: set[str]) -> None:
        """Count only what `evaluate` will ask of a base model that has `learned` these stories, and of its students."""
        kept = unseen(self.questions, self._whole.get("split", self._split), "The base model", learned)
        self.note += "".join(f" {each}" for each in kept.limits[len(self.questions.limits) :])
        self.questions = kept

    def run(self, name: str, agent: str, method: str = GENERATION) -> EvaluationResult:
        stage = evaluation_stage(self._split, name)
        settings: dict[str, Any] = {**self._settings, "method": method}
        settings |= {} if has_first_defaults(self._stages.out / stage) else self._whole
        summary = self._stages.do(stage, lambda out: evaluate(self._source, agent, out, **settings))
        answers = list(read_answers(self._stages.out / stage))
        values: Values = {(each.question.cluster, each.question.id): bool(each.right) for each in answers}
        wholes = summary["card"]["tables"]["accuracy"]["rows"].get("whole families")
        more: dict[str, Cell] = {"by family": wholes["accuracy"]} if wholes else {}
        more |= {"unparsed": summary["unparsed"]} if summary["unparsed"] else {}
        return replace(EvaluationResult.of(values, summary, agent, len(answers), **more), answers=answers)


def evaluation_source(
    learned: QuestionSource, given: QuestionSource | None, split: str | None
) -> tuple[QuestionSource, str | None]:
    """The questions and split to evaluate on: those `given`, or else the test split of those `learned` from."""
    return (learned, split or "test") if given is None else (given, split)


def evaluation_stage(split: str | None, name: str) -> str:
    return f"exams/{split or 'all'}/{folder_name(name)}"


def folder_name(name: str) -> str:
    return "-".join("".join(each if each.isalnum() else " " for each in name.lower()).split())


def power_note(other: str, differences: Iterable[Estimate | None]) -> str:
    """A sentence for a table's note, with a space before it, or nothing if there is no interval to tell by."""
    effect = detectable_effect(differences)
    return f" A difference of {effect:.3f} from {other} would be detected with 80% power." if effect else ""


def mean_of_seeds(runs: Sequence[Values]) -> Estimate:
    return mean_over_seeds([[(cluster, value) for (cluster, _), value in each.items()] for each in runs])


def gain_of_seeds(ones: Sequence[Values], others: Sequence[Values]) -> Estimate:
    """`ones` minus `others`, paired by seed and by item. A single run is paired with every seed of the other side."""
    pairs = [(ones[at % len(ones)], others[at % len(others)]) for at in range(max(len(ones), len(others)))]
    return mean_of_seeds([{key: gap(one[key], other[key]) for key in one if key in other} for one, other in pairs])


def seeds_table(title: str, results: Mapping[str, Sequence[Values]], others: Mapping[str, Sequence[Values]]) -> Table:
    """A row for each of `results`, with its gain over each of `others`. Both have scores for each training seed."""
    gains = {
        other: {name: gain_of_seeds(runs, theirs) for name, runs in results.items() if runs[0] is not theirs[0]}
        for other, theirs in others.items()
    }
    rows: dict[str, dict[str, Cell]] = {
        name: {"score": mean_of_seeds(runs), **{f"over {other}": gains[other].get(name) for other in gains}}
        for name, runs in results.items()
    }
    seeds = max(map(len, results.values()))
    note = f"95% intervals, over clusters and {seeds} training seeds." if seeds > 1 else "95% intervals, clustered."
    note += " Differences are paired." + "".join(power_note(other, gains[other].values()) for other in gains)
    columns = {"score": FINE_SCORE} | {f"over {other}": DIFFERENCE for other in gains}
    return Table(title=title, note=note, rows=rows, columns=columns)


def paired_table(title: str, results: Mapping[str, EvaluationResult], others: Mapping[str, Values]) -> Table:
    """A row for each of `results`, with its gain over each of `others`, and its cost."""
    scores = {name: [each.values] for name, each in results.items()}
    table = seeds_table(title, scores, {name: [values] for name, values in others.items()})
    rows: dict[str, Row] = {
        name: {**table["rows"][name], **each.more, **cost([each])} for name, each in results.items()
    }
    return table | {"rows": rows, "note": f"{table['note']} Calls and tokens are the model's own, for one decision."}


def cost(runs: Sequence[EvaluationResult]) -> Row:
    """The mean calls and tokens of a decision. Tokens are left empty if any run's were not counted."""
    counts = [each.tokens for each in runs if each.tokens is not None]
    tokens = round(fmean(counts)) if len(counts) == len(runs) else None
    return {"calls": fmean(each.calls for each in runs), "tokens": tokens}
