"""Preference tuning for pragmatics: SFT beside DPO on gold-against-distractor pairs, with a sweep of tuned layers.

Models are trained on the chat that they are scored on. It hides the options, which would make each reply a copy.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Annotated, NamedTuple, NotRequired, TypedDict, Unpack, cast

from sotopia_env.core.config import Option, configured
from sotopia_env.core.errors import InputError
from sotopia_env.inputs.paths import Folder
from sotopia_env.inputs.spec import with_settings
from sotopia_env.questions.asking import cloze_chat
from sotopia_env.questions.judge_check import Verdict, rate_wrong_answers, verdict
from sotopia_env.questions.library import QuestionSource, load_questions, load_trainable
from sotopia_env.questions.task import CLOZE, evaluate
from sotopia_env.questions.types import Questions, without_clusters
from sotopia_env.runs.options import RunOptions
from sotopia_env.tables.types import DIFFERENCE, Cell, Column, Table
from sotopia_env.training.backend import require_training
from sotopia_env.training.config import TrainConfig, learning_rate, read_layers, train_config
from sotopia_env.training.offline import Beta, OfflineSummary, train_dpo, train_sft
from sotopia_env.training.output import has_first_defaults, read_record
from sotopia_env.training.pretrained import Pretrained
from sotopia_env.training.recipes.evaluation import (
    FINE_SCORE,
    EvaluationSet,
    QuestionRecipeConfig,
    evaluation_source,
    evaluation_stage,
    folder_name,
    power_note,
)
from sotopia_env.training.recipes.stages import RESULTS, Stages
from sotopia_env.training.rows import TrainingSet, as_reply, sft_row
from sotopia_env.training.sets import held_out

BASE, SFT, DPO = "base", "SFT", "DPO"
CONTROL = "SFT on wrong answers"
"""It learns the length and style of the answers, which alone can raise a score by cloze, and not which is right."""
_GAINS = {f"over {name}": name for name in (BASE, SFT, DPO)} | {"over wrong answers": CONTROL}
VALIDATION = 0.25
"""The share of the training stories on which learning rates are chosen and the judge is checked."""
RATES = (1, 3)
"""The multiples of the default learning rate that SFT and DPO each try, unless a rate is given."""


class PragmaticsConfig(QuestionRecipeConfig, total=False):
    questions: Annotated[
        QuestionSource, Option("tom-hard?abilities=nonliteral", "The questions to train on.", metavar="NAME_OR_PATH")
    ]
    exam: Annotated[int, Option(1000, "Questions in the evaluation set, at most.", least=1, metavar="ITEMS")]
    judge: Annotated[str | None, Option(None, "Rates open-ended answers, for RS and LNRS.", metavar="MODEL")]
    rated: Annotated[
        int, Option(56, "Questions that check the judge, and that get open-ended answers.", least=1, metavar="ITEMS")
    ]
    general: Annotated[QuestionSource, Option("general", "Questions of general ability.", metavar="NAME_OR_PATH")]
    sweep: Annotated[
        Sequence[str] | None,
        Option(None, "Layers for a further DPO, such as 0-9. The default is each third.", metavar="LAYERS", many=True),
    ]
    beta: Beta


class PragmaticsSummary(TypedDict):
    model: str
    """The DPO model that validation chose."""
    validation: NotRequired[Table]
    judge: NotRequired[Table]
    table: Table


class _Trained(NamedTuple):
    folder: str
    agent: str
    rate: float
    summary: OfflineSummary


@configured
def train_pragmatics(model: Folder, out: Folder, **config: Unpack[PragmaticsConfig]) -> PragmaticsSummary:
    """Train by SFT, by DPO, by DPO on each range of layers and on wrong answers, and evaluate. The same call resumes.

    Args:
        model: A name on the Hugging Face Hub, or a folder.
        out: The folder that holds a folder for each stage.
    """
    base, training, language, judge = Pretrained.of(model), train_config(config), config["language"], config["judge"]
    asked = load_trainable(config["questions"], language=language, items=config["items"], seed=config["seed"])
    stages = Stages(Path(out).expanduser().resolve(), config["progress"])
    if has_first_defaults(stages.out / folder_name(SFT)):
        raise InputError(f"{out} was begun by version 0.1, which trained with the options shown. Use a new folder.")
    running = RunOptions(concurrency=32, progress=config["progress"])
    source, split = evaluation_source(config["questions"], config["exam_questions"], config["split"])
    social_set = EvaluationSet(stages, source, split, config["exam"], language, **running)
    general_set = EvaluationSet(_within(stages, "general"), config["general"], None, None, **running)
    for each in (social_set, general_set):
        each.require_unseen(asked)
        each.leave_out(base.trained_on)
    learned, held = _hold_out(asked)
    validation_set = EvaluationSet(_within(stages, "validation"), held, None, None, **running)
    if not training["learning_rate"]:
        try:
            validation_set.leave_out(base.trained_on)
        except InputError:
            raise InputError(
                f"{model} was trained on the stories that would choose a learning rate. Give --learning-rate."
            ) from None
    checked = judge and _check_judge(stages, load_questions(held, items=config["rated"]), judge, running)
    sets = _training_sets(learned, config["seed"])

    def train(name: str, folder: str, **changes: Unpack[TrainConfig]) -> _Trained:
        trainer = (
            partial(train_dpo, sets[DPO], beta=config["beta"])
            if name.startswith(DPO)
            else partial(train_sft, sets[name])
        )
        summary = stages.do(folder_name(folder), partial(trainer, model, **training | changes))
        agent = with_settings(f"hf:{stages.out / folder_name(folder)}", dtype=config["dtype"], label=name)
        return _Trained(folder, agent, learning_rate(training | changes), summary)

    tables: dict[str, Table] = {"judge": checked.table} if checked else {}
    if training["learning_rate"]:
        trained = {name: train(name, name) for name in (SFT, DPO)}
    else:
        trained, tables["validation"] = _tune(train, learning_rate(training), validation_set)
    for layers in config["sweep"] or _thirds(base):
        name = f"{DPO}, layers {layers}"
        if name not in trained:
            folder = _distinct_name(name, layers, stages.out, (each.folder for each in trained.values()))
            trained[name] = train(name, folder, layers=layers, learning_rate=trained[DPO].rate)
    trained[CONTROL] = train(CONTROL, CONTROL, learning_rate=trained[SFT].rate)

    untrained = base.agent(stages.out / folder_name(trained[SFT].folder), dtype=config["dtype"], label=BASE)
    agents = {BASE: (BASE, untrained)} | {name: (each.folder, each.agent) for name, each in trained.items()}
    social = {name: social_set.run(*each, CLOZE) for name, each in agents.items()}
    general = {name: general_set.run(*each, CLOZE) for name, each in agents.items()}
    rows: dict[str, dict[str, Cell]] = {}
    for name, (folder, agent) in agents.items():
        row = rows[name] = {"accuracy": social[name].score}
        row |= {column: social[name].over(social[other].values) for column, other in _GAINS.items()}
        if checked and checked.passed:
            rate = partial(evaluate, source, agent, method="open", judge=judge, split=split, items=config["rated"])
            stage = evaluation_stage(split, f"{folder} open")
            figures = stages.do(stage, partial(rate, language=language, **running))["card"]["tables"]["open"]["rows"]
            row |= {measure: figures[measure]["value"] for measure in ("RS", "LNRS", "words")}
        row |= {"general": general[name].score, "its change": general[name].over(general[BASE].values)}
        row |= _losses(trained[name]) if name in trained else {}
    note = f"By cloze, with clustered 95% intervals. Differences are paired. {CONTROL} shows what style alone gains."
    for other in (BASE, SFT):
        note += power_note(other, (each.over(social[other].values) for each in social.values()))
    if not (checked and checked.passed):
        note += " LNRS is not measured: the judge failed its check." if checked else " LNRS needs a --judge."
    columns = dict.fromkeys(("accuracy", "general"), FINE_SCORE) | {"words": Column(digits=1, brief=True)}
    columns |= dict.fromkeys((*_GAINS, "its change"), DIFFERENCE)
    tables["table"] = Table(title=social_set.title, note=note + social_set.note, rows=rows, columns=columns)
    summary = cast(PragmaticsSummary, {"model": f"hf:{stages.out / folder_name(trained[DPO].folder)}", **tables})
    stages.save(RESULTS, {**summary, "training": {name: each.summary for name, each in trained.items()}})
    return summary


def _within(stages: Stages, name: str) -> Stages:
    return Stages(stages.out / name, stages.progress)


def _hold_out(asked: Questions) -> tuple[Questions, Questions]:
    """The questions to learn from, and those for validation. They share no story."""
    held = held_out([each.cluster for each in asked], VALIDATION)
    if not held:
        raise InputError("these questions are all of one story, so none is left for validation. Give more.")
    return without_clusters(asked, held), without_clusters(asked, {each.cluster for each in asked} - held)


def _training_sets(questions: Questions, seed: int) -> dict[str, TrainingSet]:
    """By method. Each has an example for each question, so all take the same number of steps."""
    replies, pairs, mistakes, rng = [], [], [], Random(seed)
    for each in questions:
        wrong = [option for option in each.options if option != each.answer]
        if each.answer is None or not wrong:
            raise InputError(f"question {each.id!r} lacks a wrong option or a gold answer to train on. Leave it out.")
        replies.append(sft_row(chat := cloze_chat(each), each.answer, each.cluster, each.story_id))
        pair = {"prompt": chat, "chosen": as_reply(each.answer), "scenario": each.cluster, "story_id": each.story_id}
        pairs += [pair | {"rejected": as_reply(option)} for option in wrong]
        mistakes.append(sft_row(chat, rng.choice(wrong), each.cluster, each.story_id))
    return {
        SFT: TrainingSet("sft", replies),
        DPO: TrainingSet("preference", pairs),
        CONTROL: TrainingSet("sft", mistakes),
    }


def _check_judge(stages: Stages, questions: Questions, judge: str, running: RunOptions) -> Verdict:
    stages.do("judge", partial(rate_wrong_answers, questions, judge, **running))
    return verdict(stages.out / "judge")


def _tune(train: Callable[..., _Trained], rate: float, validation: EvaluationSet) -> tuple[dict[str, _Trained], Table]:
    """SFT and DPO, each at the rate that does best on validation, and the table of all that were tried."""
    best, rows = {}, dict[str, Mapping[str, Cell]]()
    for name in (SFT, DPO):
        tried = []
        for each in (float(f"{rate * multiple:.2g}") for multiple in RATES):
            trained = train(name, f"{name}, rate {each:g}", learning_rate=each)
            score = validation.run(trained.folder, trained.agent, CLOZE).score
            rows[trained.folder] = {"accuracy": score, **_losses(trained)}
            tried.append((score["mean"] or 0.0, -each, trained))
        best[name] = max(tried)[-1]
    note = f"Chosen: {best[SFT].folder}; {best[DPO].folder}. The sweep of layers takes DPO's rate.{validation.note}"
    return best, Table(title=f"Validation. {validation.title}", note=note, rows=rows, columns={"accuracy": FINE_SCORE})


def _losses(trained: _Trained) -> dict[str, Cell]:
    return {f"{end} loss": loss for end, loss in (trained.summary["loss"] or {}).items()}


def _distinct_name(name: str, layers: str, out: Path, taken: Iterable[str]) -> str:
    """`0-9` and `0,9` would share a folder, so one is spelled out. A folder that exists already keeps its name."""
    chosen, stored = list(read_layers(layers)), read_record(out / folder_name(name))
    spelled = f"{DPO}, layers " + str(layers).replace("-", " to ").replace(",", " and ")
    if (out / folder_name(spelled)).exists() or folder_name(name) in map(folder_name, taken):
        return spelled
    is_own = stored["settings"]["layers"] == chosen if stored else "," not in str(layers)
    return name if is_own else spelled


def _thirds(base: Pretrained) -> list[str]:
    require_training()
    from transformers import AutoConfig

    with base.loading():
        count = AutoConfig.from_pretrained(base.source, revision=base.revision).get_text_config().num_hidden_layers
    return [f"{start}-{end - 1}" for start, end in pairwise(count * third // 3 for third in range(4)) if end > start]
