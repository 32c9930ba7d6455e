"""`sotopia-env train`: training sets, the trainers and the recipes."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

import click

from sotopia_env.cli import options
from sotopia_env.cli.command import Call, command
from sotopia_env.core.errors import InputError
from sotopia_env.tables.types import Block

run_folders = click.argument("runs", metavar="[DIR...]", nargs=-1)
model_and_out = options.all_of(
    click.option("--model", required=True, metavar="M", help="A name on the Hugging Face Hub, or a folder."),
    click.option("--out", required=True, metavar="FOLDER", help="The new model's folder. The same command resumes."),
)


def with_questions(callback: options.Command) -> options.Command:
    """The flags --questions, --language and --items, which the callback gets as the loaded `questions`, or None."""

    @click.option("--questions", metavar="NAME_OR_PATH", help="tom-hard, a file or a folder.")
    @click.option("--language", help="Only the questions in this language, such as en or zh.")
    @click.option("--items", type=options.COUNT, help="About this many questions, in whole families or stories.")
    @functools.wraps(callback)
    def folded(call: Call, questions: str | None, language: str | None, items: int | None, **rest: object) -> None:
        from sotopia_env.questions.library import load_trainable

        if not questions and (language or items):
            raise InputError("--language and --items choose among questions. Add --questions.")
        seed, split = cast(int, rest.get("seed", 0)), cast(str | None, rest.get("split"))
        asked = load_trainable(questions, split=split, language=language, items=items, seed=seed) if questions else None
        callback(call, questions=asked, **rest)

    return folded


def _source(runs: tuple[str, ...], questions: object) -> object:
    if bool(runs) == bool(questions):
        raise InputError("give either the folders of runs or of a set, or --questions.")
    return runs or questions


@command("sotopia_env.training.sources:save_set")
@run_folders
@with_questions
@click.option("--kind", default="sft", help="The kind of set: sft, regression, preference or prompts.")
@click.option(
    "--out", required=True, metavar="FOLDER", help="Where to write train.jsonl, validation.jsonl and set.json."
)
@options.as_json
@options.game
def data(call: Call, runs: tuple[str, ...], questions: object, kind: str, out: str, as_json: bool) -> None:
    """Write a training set in TRL's conversational format."""
    print_summary(call(_source(runs, questions), kind, out), as_json)


def _trainer(name: str, function: str, summary: str, *without: str) -> click.Command:
    """The command of a trainer that takes runs, a saved set or questions."""

    @command(f"sotopia_env.training:{function}", name, without)
    @run_folders
    @with_questions
    @model_and_out
    @options.seed
    @options.as_json
    def trainer(call: Call, runs: tuple[str, ...], questions: object, as_json: bool, **given: object) -> None:
        print_summary(call(_source(runs, questions), **given), as_json)

    trainer.help = summary
    return trainer


@command("sotopia_env.training:train_grpo")
@run_folders
@model_and_out
@with_questions
@options.split
@options.seed
@options.judge
@options.as_json
@options.game
def grpo(call: Call, runs: tuple[str, ...], split: str | None, as_json: bool, **given: object) -> None:
    """Reinforce the better of a group of sampled turns, or of whole episodes."""
    print_summary(call(runs=runs or None, split=None if given["questions"] else split, **given), as_json)


@command("sotopia_env.training:train_tiny")
@click.option("--scenario", metavar="S", help="A game, or a file or folder of a game's scenarios.")
@click.option("--questions", metavar="NAME_OR_PATH", help="tom-hard, a file or a folder.")
@click.option("--out", required=True, metavar="FOLDER", help="The new model's folder.")
@options.as_json
def tiny(call: Call, scenario: str | None, questions: str | None, out: str, as_json: bool) -> None:
    """Make a very small model that plays one game, or answers one set of questions, badly. It knows no English."""
    from sotopia_env.questions.library import is_generated, load_questions

    if bool(scenario) == bool(questions):
        raise InputError("give either --scenario or --questions.")
    source = load_questions(questions) if questions and not is_generated(questions) else questions or scenario
    print_summary(call(source, out), as_json)


@command("sotopia_env.training:train_savoir")
@click.argument("recipe", metavar="NAME_OR_FILE")
@click.option("--out", metavar="DIR", help="The folder for all stages. The default is runs/ and the recipe's name.")
@options.as_json
def savoir(call: Call, recipe: str, out: str | None, as_json: bool) -> None:
    """Play, SFT, GRPO on credit, and evaluation. The same command resumes."""
    from sotopia_env.training.tables import savoir_blocks

    print_summary(call(recipe, out or Path("runs", Path(recipe).stem)), as_json, savoir_blocks)


@command("sotopia_env.training:train_social_r1", "social-r1")
@model_and_out
@options.as_json
def social_r1(call: Call, model: str, out: str, as_json: bool) -> None:
    """Teach a model to reason about people in four stages, by GRPO on process rewards."""
    from sotopia_env.training.tables import social_r1_blocks

    print_summary(call(model, out), as_json, social_r1_blocks)


@command("sotopia_env.training:train_content_reward", "content-reward")
@click.option("--questions", required=True, metavar="NAME_OR_PATH", help="tom-hard, a file or a folder.")
@model_and_out
@options.as_json
def content_reward(call: Call, questions: str, model: str, out: str, as_json: bool) -> None:
    """Fit Social-R1's content reward model to true and corrupted reasoning."""
    print_summary(call(questions, model, out), as_json)


@command("sotopia_env.training:train_pragmatics")
@model_and_out
@options.as_json
def pragmatics(call: Call, model: str, out: str, as_json: bool) -> None:
    """Compare SFT with DPO on implicature and other non-literal speech, and sweep the tuned layers."""
    from sotopia_env.training.tables import pragmatics_blocks

    print_summary(call(model, out), as_json, pragmatics_blocks)


@command("sotopia_env.training:train_speaker")
@model_and_out
@options.as_json
def speaker(call: Call, model: str, out: str, as_json: bool) -> None:
    """DPO on specific against generic captions, with recall before and after. The same command resumes."""
    from sotopia_env.training.tables import speaker_blocks

    print_summary(call(model, out), as_json, speaker_blocks)


@command("sotopia_env.training:train_smsr")
@model_and_out
@options.judge
@options.as_json
def smsr(call: Call, model: str, out: str, judge: object, as_json: bool) -> None:
    """Distil SocialAgent into its own model: SFT on its successes, then GRPO under different strategies."""
    print_summary(call(model, out, judge=judge), as_json)


@command("sotopia_env.training.recipes.ablation:ablate")
@click.option("--model", required=True, metavar="M", help="A Hub name or a folder, or with --no-student any model.")
@click.option("--out", required=True, metavar="FOLDER", help="The folder for its stages. The same command resumes.")
@options.as_json
def ablate(call: Call, model: str, out: str, as_json: bool) -> None:
    """Measure what roles, the pool and each stage of distilling add, beside simpler ways of answering."""
    print_summary(call(model, out), as_json, lambda results: list(results["tables"].values()))


@command("sotopia_env.training.recipes.smsr_study:study_smsr")
@click.option("--out", required=True, metavar="DIR", help="Gets the models and the results. The same command resumes.")
@options.as_json
def study(call: Call, out: str, as_json: bool) -> None:
    """Compare the two stages of distilling with plain SFT and plain GRPO, on a tiny model that is made for it.

    With --task control, it exits 1 unless each stage helps.
    """
    summary = call(out)
    if summary["passed"] is None:
        print_summary(summary, as_json, lambda results: [results["table"]])
    else:
        rule = "stage 1 must beat plain SFT, and stage 2 must beat each row that it is compared with."
        options.finish_control(summary, rule, as_json)


sft = _trainer("sft", "train_sft", "Teach a model the replies in runs or a set, or the answers to questions.", "margin")
reward = _trainer("reward", "train_reward_model", "Fit a reward model to the credit in runs, or to a set.", "margin")
dpo = _trainer("dpo", "train_dpo", "Teach a model to prefer the better of two replies to one chat.")


@click.group(
    commands=[data, tiny, sft, reward, dpo, grpo, savoir, smsr, social_r1, content_reward, pragmatics, speaker]
)
def train() -> None:
    """Make training sets from runs, and train models on them."""


def print_summary(
    summary: Mapping[str, Any], as_json: bool, blocks: Callable[[Any], list[Block]] | None = None
) -> None:
    """Of several processes, only the first prints."""
    from sotopia_env.training.output import is_main_process
    from sotopia_env.training.tables import summary_blocks

    if is_main_process():
        options.finish(summary, blocks or summary_blocks, as_json, retry=False)
