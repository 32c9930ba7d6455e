"""Supervised fine-tuning and direct preference optimization, on rows that we encode ourselves."""

import copy
import itertools
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any, Unpack

from sotopia_env.core.config import Option, configured
from sotopia_env.core.errors import InputError
from sotopia_env.core.seeds import digest
from sotopia_env.inputs.paths import Folder
from sotopia_env.questions.types import MAX_OPTIONS
from sotopia_env.training.backend import choose_attention, on_one_device, trainer_arguments
from sotopia_env.training.config import TrainConfig
from sotopia_env.training.output import Output, TrainSummary, base_style, claim, finish, summarize, train
from sotopia_env.training.pretrained import Pretrained, adapt, load_policy
from sotopia_env.training.replies import IGNORED, Encoded, Ranking, ReplyEncoder, skip_prompt_logits, weigh_answers
from sotopia_env.training.rows import KINDS, TrainingSet, nothing_left
from sotopia_env.training.sets import Selection
from sotopia_env.training.sources import TrainingData, as_set

Beta = Annotated[float, Option(0.1, "DPO's beta. Higher keeps the model nearer to its start.", above=0)]


class SftConfig(TrainConfig, Selection, total=False):
    pass


class DpoConfig(TrainConfig, Selection, total=False):
    beta: Beta


class OfflineSummary(TrainSummary):
    rows: dict[str, int]
    left_out: dict[str, int]
    """How many turns or rows were not trained on, by cause."""
    shortened: int
    """How many rows lost their oldest turns."""
    validation: dict[str, float] | None
    """The `loss` and the `accuracy` on held-out rows."""


class SftSummary(OfflineSummary):
    sequences: int
    tokens: int


@configured
def train_sft(source: TrainingData, model: Folder, out: Folder, **config: Unpack[SftConfig]) -> SftSummary:
    """Teach a model the replies in `source`. `hf:OUT` plays the result, and the same call resumes.

    Args:
        source: Runs, a saved set, a JSON Lines file of rows, a `TrainingSet`, or questions.
        model: A name on the Hugging Face Hub, or a folder.
        out: The new model's folder.
    """
    base = Pretrained.of(model)
    data = as_set(source, "sft", config, base_style(base, out))
    settings = {"data": data.content(), "think": data.think, "thought": data.thought}
    with claim(out, "sft", base, config, settings, data.prompt, data.clusters()) as output:
        return output.summary or _sft(data, output)


@configured
def train_dpo(source: TrainingData, model: Folder, out: Folder, **config: Unpack[DpoConfig]) -> OfflineSummary:
    """Teach a model to prefer the chosen replies in `source`. `hf:OUT` plays the result, and the same call resumes.

    Args:
        source: Runs, a saved set, a JSON Lines file of rows, a `TrainingSet`, or questions.
        model: A name on the Hugging Face Hub, or a folder.
        out: The new model's folder.
    """
    base = Pretrained.of(model)
    data = as_set(source, "preference", config, base_style(base, out))
    settings = {"data": data.content(), "beta": config["beta"]}
    with claim(out, "dpo", base, config, settings, data.prompt, data.clusters()) as output:
        return output.summary or _dpo(data, output, config["beta"])


def _sft(data: TrainingSet, output: Output) -> SftSummary:
    training = _Training(data, output, sequences)
    from datasets.arrow_dataset import Dataset
    from trl.trainer.sft_config import SFTConfig
    from trl.trainer.sft_trainer import SFTTrainer

    arguments = SFTConfig(
        **training.arguments, max_length=None, pad_to_multiple_of=None, dataset_kwargs={"skip_prepare_dataset": True}
    )
    trainer = SFTTrainer(
        adapt(training.policy, output.config),
        on_one_device(arguments),
        train_dataset=Dataset.from_list(training.examples),
        eval_dataset=Dataset.from_list(training.held) if training.held else None,
        processing_class=training.tokenizer,
    )
    skip_prompt_logits(trainer.model)
    if data.think != "none":
        weigh_answers(trainer.model, training.tokenizer)
    train(trainer, output)
    measured = trainer.evaluate() if training.held else None
    validation = measured and {"loss": measured["eval_loss"], "accuracy": measured["eval_mean_token_accuracy"]}
    summary = SftSummary(
        **training.summary(trainer, validation or None),
        sequences=len(training.examples),
        tokens=sum(len(each["input_ids"]) for each in training.examples),
    )
    return finish(trainer, output, training.tokenizer, summary)


def _dpo(data: TrainingSet, output: Output, beta: float) -> OfflineSummary:
    training = _Training(data, output, partial(rankings, numbers=itertools.count()))
    if output.record["defaults"] == 1 and any(len(each.replies) > 2 for each in training.examples):
        raise InputError(
            f"{output.folder} was begun by version 0.1, which batched the pairs of one question apart. A step now "
            "takes them together, so this training cannot go on. A finished model still plays. Use a new folder."
        )
    from transformers import TrainingArguments
    from trl.trainer.utils import disable_dropout_in_model

    from sotopia_env.training.preference import PreferenceTrainer

    disable_dropout_in_model(training.policy)
    # With an adapter, the reference is the model without it.
    reference = None if output.config["lora"] else copy.deepcopy(training.policy).requires_grad_(False)
    shaping = [output.record["settings"][name] for name in ("model", "data", "max_length", "precision")]
    trainer = PreferenceTrainer(
        adapt(training.policy, output.config),
        reference,
        on_one_device(TrainingArguments(**training.arguments, remove_unused_columns=False)),
        beta,
        digest(shaping, output.record["sampling"], reference is None),
        train_dataset=training.examples,
        processing_class=training.tokenizer,
    )
    train(trainer, output)
    validation = trainer.validate(training.held) if training.held else None
    return finish(trainer, output, training.tokenizer, training.summary(trainer, validation))


class _Training:
    """The loaded `policy` and `tokenizer`, and what `arrange` makes of the tokens of `data`: `examples` and `held`."""

    def __init__(self, data: TrainingSet, output: Output, arrange: Callable[[Encoded], list[Any]]) -> None:
        self._data, self._output, base = data, output, output.base
        self.arguments = trainer_arguments(output.config, output.folder)
        self.policy, self.tokenizer = load_policy(base, output.config)
        self._encode = encode = ReplyEncoder(self.policy, self.tokenizer, output.config["max_length"], base.settings)
        columns = KINDS[data.kind][1:]
        self.examples, self.held = arrange(encode(data.train, *columns)), arrange(encode(data.validation, *columns))
        if not self.examples:
            raise nothing_left(encode.left_out)
        for cause, count in encode.left_out.items():
            warnings.warn(f"{count} rows are left out ({cause}).", stacklevel=5)
        choose_attention(self.policy, output.config)

    def summary(self, trainer: Any, validation: dict[str, float] | None) -> OfflineSummary:
        return OfflineSummary(
            **summarize(trainer, self._output),
            rows=self._data.summary()["rows"],
            left_out={**self._data.left_out, **self._encode.left_out},
            shortened=self._encode.shortened,
            validation=validation,
        )


def sequences(encoded: Encoded) -> list[dict[str, list[int]]]:
    """`input_ids` and `labels`. An agent's turns share one sequence as long as its chat only grows, token for token.

    Each reply has the context that it would have alone, and the briefing is read once instead of once a turn.
    """
    found: list[dict[str, list[int]]] = []
    latest: dict[str, dict[str, list[int]]] = {}
    for row, prompt, (reply,) in encoded:
        agent = str(row.get("agent"))
        sequence = latest.get(agent)
        if sequence is None or prompt[: len(sequence["input_ids"])] != sequence["input_ids"]:
            sequence = latest[agent] = {"input_ids": [], "labels": []}
            found.append(sequence)
        sequence["labels"] += [IGNORED] * (len(prompt) - len(sequence["labels"])) + reply
        sequence["input_ids"] = prompt + reply
    return found


def rankings(encoded: Encoded, numbers: Iterator[int]) -> list[Ranking]:
    """Neighbouring pairs with one prompt and one chosen reply become one example, so a step reads those once."""
    found: list[Ranking] = []
    for _, prompt, (chosen, rejected) in encoded:
        last = found[-1] if found else None
        if last and (last.prompt, last.replies[0]) == (prompt, chosen) and len(last.replies) < MAX_OPTIONS:
            last.replies.append(rejected)
        else:
            found.append(Ranking(next(numbers), prompt, [chosen, rejected]))
    return found
