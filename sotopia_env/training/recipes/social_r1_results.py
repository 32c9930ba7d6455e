"""Social-R1's models on held-out questions: accuracy and the paper's diagnostics, over training seeds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from sotopia_env.agents.thinking import STAGES
from sotopia_env.core.errors import InputError
from sotopia_env.inputs.spec import with_settings
from sotopia_env.questions.card import QUARTERS, mentions, sound_stages
from sotopia_env.questions.records import UNPARSED, Answer
from sotopia_env.questions.task import LIKELIHOOD
from sotopia_env.questions.thoughts import words
from sotopia_env.questions.tom_hard.sets import NAME as TOM_HARD
from sotopia_env.questions.types import ORIGINAL, Question, without_clusters
from sotopia_env.stats.means import grouped
from sotopia_env.tables.types import Row, Table
from sotopia_env.training.pretrained import Pretrained
from sotopia_env.training.recipes.evaluation import (
    EvaluationResult,
    EvaluationSet,
    Values,
    cost,
    evaluation_source,
    gain_of_seeds,
    mean_of_seeds,
    power_note,
    seeds_table,
)
from sotopia_env.training.recipes.social_r1_reward import FULL, OUTCOME
from sotopia_env.training.recipes.stages import Stages

BY_LIKELIHOOD, BASE, WARM = "base, by likelihood", "base", "warm start"
FAMILY, DISTRACTED, WORDS, ADDED_WORDS = "by family", "with a distractor", "words", "words added by a distractor"
Measured = Mapping[str, Sequence[Mapping[str, Values]]]
"""By model, seed and measure."""


class Comparison:
    """It is made before any training, so that an evaluation set which cannot be used is refused at once."""

    def __init__(
        self, stages: Stages, config: Mapping[str, Any], base: Pretrained, learned: Iterable[Question], *, is_tiny: bool
    ) -> None:
        source, split = evaluation_source(config["questions"], config["exam_questions"], config["split"])
        if is_tiny and config["exam_questions"] is None and str(source).partition("?")[0] == TOM_HARD:
            source = with_settings(str(source), wording="train")  # It can read no other.
        self._set = EvaluationSet(
            stages, source, split, config["exam"], config["language"], concurrency=64, progress=stages.progress
        )
        self._out, self._base, self._is_tiny = stages.out, base, is_tiny
        self._settings = {"dtype": config["dtype"]}
        if is_tiny:
            self._settings |= {"constrain": "false", "max_tokens": config["max_tokens"]}
        self._met = met_in_training(self._set, list(learned), base.trained_on)
        self._set.questions = without_clusters(self._set.questions, self._met)

    def tables(self, warm: Pretrained | None, trained: Mapping[str, Sequence[Path]]) -> tuple[Table, dict[str, Table]]:
        """The accuracy and the diagnostics. `trained` has each reward's folders, one for each seed."""
        results = self._before_grpo(warm)
        for name in sorted(trained, key=lambda name: name != OUTCOME):
            first, *others = trained[name]
            labels = {first: name} | {folder: f"{name}, {folder.parent.name}" for folder in others}
            results[name] = [self._run(*each) for each in labels.items()]
        measured = {
            name: [_measures([a for a in each.answers if a.question.cluster not in self._met]) for each in runs]
            for name, runs in results.items()
        }
        return self._accuracy(results, measured), _diagnostics(measured)

    def _before_grpo(self, warm: Pretrained | None) -> dict[str, list[EvaluationResult]]:
        if self._is_tiny:
            results = {BASE if warm else WARM: self._run(self._base.source, BASE if warm else WARM)}
        else:
            untrained = self._base.agent(self._out / "grpo", **self._settings, label=BASE)
            at_once = self._set.run(BY_LIKELIHOOD, with_settings(untrained, think="none"), LIKELIHOOD)
            results = {BY_LIKELIHOOD: at_once, BASE: self._set.run(BASE, untrained)}
        results |= {WARM: self._run(warm.source, WARM)} if warm else {}
        return {name: [each] for name, each in results.items()}

    def _run(self, folder: object, label: str) -> EvaluationResult:
        return self._set.run(label, with_settings(f"hf:{folder}", **self._settings, label=label))

    def _accuracy(self, results: Mapping[str, Sequence[EvaluationResult]], measured: Measured) -> Table:
        scores = {name: [each["score"] for each in runs] for name, runs in measured.items()}
        is_ablated = bool(scores.keys() - {BY_LIKELIHOOD, BASE, WARM, OUTCOME, FULL})
        compared = (WARM, OUTCOME, FULL) if is_ablated else (WARM, OUTCOME)
        others = {name: scores[name] for name in compared if name in scores} | {"chance": [self._set.chances]}
        others |= {"likelihood": scores[BY_LIKELIHOOD]} if BY_LIKELIHOOD in scores else {}
        table = seeds_table(self._set.title, scores, others)
        rows: dict[str, Row] = {name: {**row} for name, row in table["rows"].items()}
        for name, runs in results.items():
            rows[name] |= _means(measured[name], (FAMILY, DISTRACTED))
            if unparsed := sum(answer.status == UNPARSED for each in runs for answer in each.answers):
                rows[name]["unparsed"] = unparsed
            rows[name] |= cost(runs)
        note = f" {len(self._met)} families or stories are left out, since training met them." if self._met else ""
        return table | {"rows": rows, "note": table["note"] + note}


def met_in_training(held_out: EvaluationSet, learned: Sequence[Question], earlier: set[str]) -> set[str]:
    """The clusters to leave out: those that an `earlier` training recorded, and stories that a generator wrote twice.

    Any other overlap with what is to be `learned` is the user's choice of sets, and is refused.
    """
    if all(each.truth and each.evaluation_only for each in held_out.questions):
        earlier = earlier | {each.story_id for each in learned if each.story_id}
    else:
        held_out.require_unseen(learned)
    met = {each.cluster for each in held_out.questions if {each.story_id, each.cluster} & earlier}
    if all(each.cluster in met for each in held_out.questions):
        raise InputError(f"training meets every story of {held_out.questions.name}. Evaluate on other questions.")
    return met


def _measures(answers: Sequence[Answer]) -> dict[str, Values]:
    found: dict[str, Values] = {}
    for family in grouped(
        answers, lambda each: (each.question.family or each.question.id, each.question.language)
    ).values():
        for name, answer, value in _of_family(family):
            found.setdefault(name, {})[answer.question.cluster, answer.question.id] = value
    return found


def _of_family(family: Sequence[Answer]) -> Iterator[tuple[str, Answer, float]]:
    by_variant = {each.question.variant: each for each in family}
    if len(family) > 1:
        yield FAMILY, min(family, key=lambda each: each.question.id), all(each.right for each in family)
    if distracted := by_variant.get("distractor"):
        yield DISTRACTED, distracted, bool(distracted.right)
        if (plain := by_variant.get(ORIGINAL)) and plain.reasoning and distracted.reasoning:
            yield ADDED_WORDS, distracted, float(len(words(distracted.reasoning)) - len(words(plain.reasoning)))
    for each in family:
        yield "score", each, bool(each.right)
        if each.reasoning:
            yield WORDS, each, float(len(words(each.reasoning)))
            yield from ((f"{name} quarter", each, mentions(at, each)) for at, name in enumerate(QUARTERS))
        if each.question.truth:
            yield from ((name, each, sound) for name, sound in zip(STAGES, sound_stages(each), strict=False))


def _means(runs: Sequence[Mapping[str, Values]], names: Iterable[str]) -> Row:
    return {name: mean_of_seeds([each[name] for each in runs]) for name in names if all(name in each for each in runs)}


def _diagnostics(measured: Measured) -> dict[str, Table]:
    thinking = {name: runs for name, runs in measured.items() if all(WORDS in each for each in runs)}

    def table(title: str, note: str, names: Sequence[str]) -> Table:
        rows = {model: row for model, runs in thinking.items() if (row := _means(runs, names))}
        if not (FULL in rows and OUTCOME in rows):
            return Table(title=title, note=note if rows else "Not measured on these replies.", rows=rows)
        shared = [name for name in rows[FULL] if name in rows[OUTCOME]]
        gains = {name: gain_of_seeds(*([e[name] for e in thinking[m]] for m in (FULL, OUTCOME))) for name in shared}
        rows[f"{FULL} minus {OUTCOME}"] = {**gains}
        return Table(title=title, note=note + power_note(OUTCOME, gains.values()), rows=rows)

    return {
        "stages": table("Accuracy by stage", "The share of replies whose stage matches the generator's.", STAGES[:3]),
        "mentions": table(
            "Options named, by place in the reasoning",
            "Sentences that name an option, and do not just repeat the story.",
            [f"{name} quarter" for name in QUARTERS],
        ),
        "length": table("Length of the reasoning", "Words added are paired by family.", (WORDS, ADDED_WORDS)),
    }
