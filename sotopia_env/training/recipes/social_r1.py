"""Social-R1: a warm start on true reasoning, then GRPO on process rewards."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, TypedDict, Unpack, cast

from sotopia_env.agents.solver import TEMPERATURE
from sotopia_env.agents.thinking import wording
from sotopia_env.core.config import Option, configured
from sotopia_env.core.errors import InputError, refuse_unused
from sotopia_env.inputs.paths import Folder
from sotopia_env.questions.asking import question_request
from sotopia_env.questions.library import QuestionSource, is_generated
from sotopia_env.questions.thoughts import true_reply
from sotopia_env.questions.types import Question, Questions
from sotopia_env.runs.options import CallOptions
from sotopia_env.tables.types import Table
from sotopia_env.training.config import RANK, CommonTrainConfig, train_config
from sotopia_env.training.grpo.config import TINY_WIDTH, Beta, Concurrency, GrpoSummary, after_sft
from sotopia_env.training.grpo.datasets import QuestionDataset
from sotopia_env.training.grpo.run import optimize
from sotopia_env.training.grpo.samples import Sampling
from sotopia_env.training.offline import train_sft
from sotopia_env.training.output import has_first_defaults, read_record
from sotopia_env.training.pretrained import Pretrained
from sotopia_env.training.recipes.evaluation import EvaluationConfig, folder_name
from sotopia_env.training.recipes.social_r1_results import Comparison
from sotopia_env.training.recipes.social_r1_reward import FULL, RULES, Scored, load_social_reward, variants_of
from sotopia_env.training.recipes.stages import RESULTS, Stages, Summary, stage_questions
from sotopia_env.training.rows import TrainingSet, sft_row
from sotopia_env.training.sets import split_rows

DEFAULTS = {"warm_start": True, "lora": RANK, "groups": 4, "grpo_steps": 100, "max_tokens": 256}
TINY_DEFAULTS = {"warm_start": False, "lora": 0, "groups": 16, "grpo_steps": 125, "max_tokens": 96}
"""For a tiny model that already reasons in stages, as one from `train tiny` does."""
TINY_RATE = 3e-4


def _depending(name: str, meaning: str, **bounds: Any) -> Option:
    return Option(None, f"{meaning}: by default {DEFAULTS[name]}, or {TINY_DEFAULTS[name]} for a tiny model.", **bounds)


class SocialR1Config(EvaluationConfig, CommonTrainConfig, CallOptions, total=False):
    """The keys of `TrainConfig` are the warm start's, and those of `CallOptions` apply to judges."""

    questions: Annotated[QuestionSource, Option("tom-hard", "The questions to train on.", metavar="NAME_OR_PATH")]
    warm_start: Annotated[
        bool | None,
        Option(
            None, "First, SFT on true reasoning, which the trainer's options are for. A tiny model has had its own."
        ),
    ]
    batch_size: Annotated[int, Option(8, "Rows in one forward pass of the warm start.", least=1)]
    lora: Annotated[int | None, _depending("lora", "The adapter's rank, or 0 for none", least=0, metavar="RANK")]
    warm_questions: Annotated[
        QuestionSource | Sequence[QuestionSource] | None,
        Option(
            None, "Sets for the warm start, in turn. The default is the questions.", metavar="NAME_OR_PATH", many=True
        ),
    ]
    drop: Annotated[
        Sequence[str],
        Option((), "format, outcome, structure, content, repetition, length or curriculum.", metavar="PART", many=True),
    ]
    structure: Annotated[str, Option(RULES, "What grades the structure: rules, or a judge model.", metavar="SOURCE")]
    content: Annotated[str, Option(RULES, "rules, a judge model, or a content reward model.", metavar="SOURCE")]
    weights: Annotated[
        str | Mapping[str, float] | None,
        Option(None, "The reward's weights. The default is outcome=1,structure=0.5,content=0.5.", metavar="LIST"),
    ]
    group: Annotated[int, Option(5, "Samples from each prompt: GRPO's group size.", least=2)]
    groups: Annotated[int | None, _depending("groups", "Groups in one GRPO step", least=1)]
    beta: Beta
    concurrency: Concurrency
    max_tokens: Annotated[int | None, _depending("max_tokens", "The most tokens in a thought and its answer", least=1)]
    grpo_steps: Annotated[int | None, _depending("grpo_steps", "Optimizer steps of GRPO", least=1)]
    grpo_learning_rate: Annotated[
        float | None, Option(None, "GRPO's learning rate. learning_rate is for SFT.", above=0)
    ]
    exam: Annotated[
        int | None,
        Option(
            None, "Train an outcome-only baseline too, and evaluate on this many questions.", least=1, metavar="ITEMS"
        ),
    ]
    ablate: Annotated[bool, Option(False, "Also train on the outcome alone, and without each part of the reward.")]
    seeds: Annotated[int, Option(1, "Repeat each GRPO run with this many seeds, from one warm start.", least=1)]


class SocialR1Summary(TypedDict, total=False):
    """Each trainer's summary, of the first seed, is under its stage's name, such as `warm_2` or `without_content`."""

    model: str
    warm: Summary
    grpo: GrpoSummary
    outcome_only: GrpoSummary
    table: Table
    diagnostics: dict[str, Table]


@configured
def train_social_r1(model: Folder, out: Folder, **config: Unpack[SocialR1Config]) -> SocialR1Summary:
    """Teach a model to reason in four stages. `hf:OUT/grpo` then thinks that way, and the same call resumes.

    Args:
        model: A name on the Hugging Face Hub, or a folder.
        out: The folder that holds a folder for each stage.
    """
    base = Pretrained.of(model)
    is_tiny = base.think == "stages" and (base.width or math.inf) <= TINY_WIDTH
    chosen = _with_defaults(config, is_tiny)
    questions, warm_questions, training = chosen["questions"], chosen["warm_questions"], train_config(chosen)
    if not chosen["warm_start"]:
        refuse_unused("a training with no warm start", warm_questions=warm_questions is not None)
    stages = Stages(Path(out).expanduser().resolve(), config["progress"])
    has_begun = bool(read_record(stages.out / "grpo"))
    reward = load_social_reward(config, has_begun)
    rewards = variants_of(reward, baseline=bool(config["exam"]), ablations=config["ablate"])

    def asked(stage: str, source: QuestionSource, seed: int = config["seed"]) -> Questions:
        return stage_questions("social-r1", stage, source, seed, config["language"], chosen["items"])

    seeds = range(config["seed"], config["seed"] + config["seeds"])
    runs = {(name, seed): _stage(name, seed, seeds[0]) for name in rewards for seed in seeds}
    _require_one_method(stages.out, runs.values(), chosen["grpo_steps"])
    datasets = [QuestionDataset.with_gold(asked("grpo", questions, seed), seed) for seed in seeds]
    sources = _by_stage(questions if warm_questions is None else warm_questions) if chosen["warm_start"] else {}
    warm = {stage: asked(stage, source) for stage, source in sources.items()}
    if has_begun and not all((stages.out / stage).is_dir() for stage in warm):
        raise InputError(
            f"{out} began GRPO after another warm start. Repeat its --warm-questions, or use a new folder."
        )
    learned = chain(*(each.questions for each in datasets), *warm.values())
    comparison = Comparison(stages, chosen, base, learned, is_tiny=is_tiny) if config["exam"] else None
    sets = {stage: _warm_set(each) for stage, each in warm.items()}  # all are checked before any is taught

    results: Summary = {"model": f"hf:{stages.out / 'grpo'}"}
    for stage, data in sets.items():
        results[stage.replace("-", "_")] = stages.do(stage, partial(train_sft, data, model, **training))
        model = stages.out / stage
    start = Pretrained.of(model)
    sampling = Sampling("full", TEMPERATURE, chosen["max_tokens"], False, config["max_length"], "stages")

    def reinforce(name: str, dataset: QuestionDataset) -> Path:
        exploring = after_sft(chosen | {"seed": dataset.seed}, chosen["groups"])
        scored = Scored(rewards[name], chosen["grpo_steps"] * chosen["groups"])
        stage = runs[name, dataset.seed]
        summary = stages.do(stage, lambda folder: optimize(start, folder, exploring, sampling, dataset, scored))
        results.setdefault(Path(stage).name.replace("-", "_"), summary)
        return stages.out / stage

    trained = {name: [reinforce(name, dataset) for dataset in datasets] for name in rewards}
    if comparison:
        results["table"], results["diagnostics"] = comparison.tables(start if warm else None, trained)
    stages.save(RESULTS, results)
    return cast(SocialR1Summary, results)


def _stage(reward: str, seed: int, first_seed: int) -> str:
    own = "grpo" if reward == FULL else folder_name(reward)
    return own if seed == first_seed else f"seed-{seed}/{own}"


def _require_one_method(out: Path, stages: Iterable[str], steps: int) -> None:
    """Version 0.1 had other rules for the reward, so no GRPO step may be added to a folder that has one of its."""
    if not has_first_defaults(out / "grpo"):
        return
    records = (read_record(out / stage) for stage in stages)
    if not all(each and each["summary"] and each["length"] == {"max_steps": steps} for each in records):
        raise InputError(
            f"{out} began GRPO under version 0.1, whose rules for the reward were different. More training would mix "
            "the two in one result. Its finished models still play. Use a new folder."
        )


def _with_defaults(config: SocialR1Config, is_tiny: bool) -> dict[str, Any]:
    given: dict[str, Any] = {**config}
    given |= {name: value for name, value in (TINY_DEFAULTS if is_tiny else DEFAULTS).items() if given[name] is None}
    if is_tiny:
        fresh = given["grpo_steps"] * given["groups"] if is_generated(given["questions"]) else None
        given |= {"items": given["items"] or fresh, "grpo_learning_rate": given["grpo_learning_rate"] or TINY_RATE}
        given["precision"] = "float32" if given["precision"] == "auto" else given["precision"]
    return given


def _by_stage(given: Any) -> Mapping[str, QuestionSource]:
    """One source or several, under the names of their folders. A list of questions is one source."""
    several = isinstance(given, (list, tuple)) and given and not isinstance(given[0], Question)
    sources: Sequence[QuestionSource] = given if several else [given]
    return {"warm" if number == 1 else f"warm-{number}": source for number, source in enumerate(sources, 1)}


def _warm_set(questions: Questions) -> TrainingSet:
    if not all(each.truth for each in questions):
        raise InputError(
            f"a warm start needs true reasoning, and {questions.name} has questions without it. "
            "Give --warm-questions only sets that have it, such as tom-hard, or add --no-warm-start."
        )
    rows = [
        sft_row(wording(question_request(each), "stages").messages, true_reply(each), each.cluster, each.story_id)
        for each in questions
    ]
    return TrainingSet("sft", *split_rows(rows, 0.02), think="stages")
