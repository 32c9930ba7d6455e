"""The options that every trainer takes."""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, TypedDict

from sotopia_env.core.config import Option, part
from sotopia_env.core.errors import InputError

Precision = Literal["auto", "float32", "bfloat16", "float16"]
Progress = Annotated[bool, Option(True, "Show progress on standard error.")]
LORA_RATE, FULL_RATE = 3e-4, 2e-5
RANK = 16


class CommonTrainConfig(TypedDict, total=False):
    """All but the batch size and the rank, whose defaults differ for GRPO."""

    learning_rate: Annotated[
        float | None,
        Option(None, f"The learning rate: by default {LORA_RATE:g}, or {FULL_RATE:g} for full weights.", above=0),
    ]
    schedule: Annotated[
        Literal["constant", "linear", "cosine"],
        Option("constant", "The learning rate's schedule. Only a constant one can be extended."),
    ]
    max_steps: Annotated[int | None, Option(None, "Optimizer steps. If given, it wins over epochs.", least=1)]
    epochs: Annotated[float, Option(1.0, "Passes over the data.", above=0)]
    accumulation: Annotated[int, Option(1, "Forward passes in one optimizer step.", least=1)]
    layers: Annotated[
        str | Sequence[int] | None,
        Option(None, "Tune only these, counted from 0 at the input: 0-7,12.", metavar="LIST"),
    ]
    max_length: Annotated[int, Option(2048, "Tokens of prompt and reply together.", least=8)]
    seed: Annotated[int, Option(0, "Every other seed is derived from this one.", least=0, most=2**32 - 1)]
    precision: Annotated[Precision, Option("auto", "What the matrix products run in.")]
    save_steps: Annotated[int, Option(50, "Steps between checkpoints.", least=1)]
    report_to: Annotated[Literal["none", "tensorboard", "wandb"], Option("none", "Where to log each step too.")]
    progress: Progress


class TrainConfig(CommonTrainConfig, total=False):
    batch_size: Annotated[int, Option(8, "Rows in one forward pass of one process.", least=1)]
    lora: Annotated[int, Option(RANK, "The rank of the adapter. 0 tunes the full weights.", least=0, metavar="RANK")]


def train_config(whole: Mapping[str, object]) -> TrainConfig:
    """The `TrainConfig` within a larger config, checked, with its defaults filled in and its layers parsed."""
    config = part(TrainConfig, whole)
    if config["layers"] is not None:
        config["layers"] = read_layers(config["layers"])
    return config


def learning_rate(config: TrainConfig) -> float:
    return config["learning_rate"] or (LORA_RATE if config["lora"] else FULL_RATE)


def read_layers(given: object) -> tuple[int, ...]:
    chosen: set[int] = set()
    for piece in given if isinstance(given, (list, tuple, range)) and given else str(given).split(","):
        ends = re.fullmatch(r"\s*(\d{1,4})\s*(?:-\s*(\d{1,4})\s*)?", str(piece))
        span = range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else ()
        if not span:
            raise InputError(f"layers is {given!r}. Name at least one, counted from 0, as in 0-7,12.")
        chosen.update(span)
    return tuple(sorted(chosen))
