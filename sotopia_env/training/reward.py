"""Training a reward model: regression from a chat and a reply to the reply's credit."""

import math
import warnings
from collections.abc import Sequence
from statistics import fmean, pstdev
from typing import Any

from sotopia_env.core.errors import InputError
from sotopia_env.runs.records import Folder
from sotopia_env.stats.agreement import spearman
from sotopia_env.training.output import claim, finish, train
from sotopia_env.training.rows import Row
from sotopia_env.training.scorer import Reader, RewardModel, Tokens, predict, reply_scores
from sotopia_env.training.sources import Source, prepare
from sotopia_env.training.speed import choose_attention
from sotopia_env.training.tuning import Base, Tuning, adapt, cannot_load, trainer_arguments, weights_dtype

__all__ = ["RewardModel", "train_reward_model"]

HEAD_STEP = 0.3
"""The least learning rate of the head, times its width."""


def train_reward_model(
    source: Source, model: Folder, out: Folder, *, weighted: bool = False, **options: Any
) -> dict[str, Any]:
    """Fit an encoder or a causal `model` to the labels in `source`, with the options and folder of `train_sft`.

    `weighted` trusts a label less the larger its standard error is. `RewardModel(out)` scores with the result.
    """
    data, base, tuning = prepare(source, "regression", model, options)
    labels = [row["label"] for row in data.train]
    mean, spread = fmean(labels), pstdev(labels)
    if spread < 1e-9:
        raise InputError(f"all {len(labels)} training labels are {mean:g}, so there is nothing to learn. Add runs.")
    weights = precision_weights(data.train) if weighted else [1.0] * len(labels)
    with claim(out, "reward", base, tuning, {"data": data.content(), "weighted": weighted}, data.prompt) as output:
        if output.summary:
            return output.summary
        arguments = trainer_arguments(tuning, output.folder)
        network, tokenizer = _load(base, tuning)
        # A new head gives 0, so it learns standard scores, and starts as the constant predictor.
        network.config.update({"label_mean": mean, "label_spread": spread})
        positions = getattr(network.config.get_text_config(), "max_position_embeddings", None)
        limit = min(filter(None, (tuning.max_length, positions, tokenizer.model_max_length)))
        reader = Reader(tokenizer, limit)
        learned, held = (
            [reader.read(row["prompt"], row["completion"][0]["content"]) for row in rows]
            for rows in (data.train, data.validation)
        )
        for part, count in reader.cut.items():
            warnings.warn(f"{count} rows lose some of their {part}: the model reads {limit} tokens.", stacklevel=2)
        choose_attention(network, tuning, max(len(each.ids) for each in (*learned, *held)))
        examples = list(zip(learned, [(label - mean) / spread for label in labels], weights, strict=True))
        trainer = _trainer(adapt(network, tuning, "TOKEN_CLS"), arguments, examples, reader)
        train(trainer, output)
        predicted = predict(trainer.model, reader, held, tuning)
        measured = _measure(predicted, [row["label"] for row in data.validation], mean) if held else None
        if measured and measured["rmse"] > 0.99 * measured["constant_rmse"]:
            mend = "Add rows, or lower the learning rate: too high a one leaves an encoder constant."
            warnings.warn(f"the reward model is no better than a constant on held-out rows. {mend}", stacklevel=2)
        return finish(
            trainer,
            output,
            tokenizer,
            rows=data.summary()["rows"],
            left_out=data.left_out,
            cut=reader.cut,
            max_length=limit,
            scale=data.scale,
            validation=measured,
        )


def precision_weights(rows: Sequence[Row]) -> list[float]:
    """1 / (a row's variance + the mean variance), scaled to a mean of 1. An unknown variance counts as the largest.

    The mean variance stands for the model's own error. Without it, one exact label would outweigh all the others.
    """
    known = [row["stderr"] ** 2 for row in rows if row.get("stderr") is not None]
    if not known:
        raise InputError("no row has a standard error to weight by. Use credit from rollouts, or drop --weighted.")
    floor, largest = fmean(known) or 1.0, max(known)
    weights = [1 / (floor + (largest if row.get("stderr") is None else row["stderr"] ** 2)) for row in rows]
    mean = fmean(weights)
    return [weight / mean for weight in weights]


def _measure(predicted: Sequence[float], labels: Sequence[float], constant: float) -> dict[str, Any]:
    """Unweighted, in the labels' units. The constant predictor gives the mean training label, and has no ranks."""
    return {
        "rmse": math.dist(predicted, labels) / math.sqrt(len(labels)),
        "constant_rmse": math.dist([constant] * len(labels), labels) / math.sqrt(len(labels)),
        "spearman": spearman(predicted, labels),
    }


def _load(base: Base, tuning: Tuning) -> tuple[Any, Any]:
    import transformers
    from trl.trainer.utils import disable_dropout_in_model

    from sotopia_env.models.local import cpu, loading

    logging: Any = transformers.utils.logging
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # It would warn that the head is new.
    transformers.set_seed(tuning.seed)
    try:
        with loading.no_progress_bar():
            network, report = transformers.AutoModelForTokenClassification.from_pretrained(
                base.source, revision=base.revision, num_labels=1, dtype=weights_dtype(tuning), output_loading_info=True
            )
        body = f"{network.base_model_prefix}."
        if missing := sorted(key for key in report["missing_keys"] if key.startswith(body)):
            raise ValueError(f"its files lack {len(missing)} of its tensors, such as {missing[0]}")
        tokenizer = transformers.AutoTokenizer.from_pretrained(base.source, revision=base.revision)
    except Exception as error:  # transformers and the hub raise a dozen unrelated types.
        raise cannot_load(base, error) from error
    finally:
        logging.set_verbosity(verbosity)
    for name, weights in network.named_parameters():
        if name in report["missing_keys"] and len(weights) == 1:
            weights.data.zero_()
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    network.config.get_text_config().pad_token_id = tokenizer.pad_token_id
    disable_dropout_in_model(network)  # It would shift the scores between training and use.
    cpu.keep_freed_memory()
    return network, tokenizer


def _trainer(
    network: Any, arguments: dict[str, Any], examples: list[tuple[Tokens, float, float]], reader: Reader
) -> Any:
    import torch
    from transformers import Trainer, TrainingArguments

    head_rate = max(HEAD_STEP / network.config.get_text_config().hidden_size, arguments["learning_rate"])

    class Regression(Trainer):
        loss_is_scaled_for_ga = False

        def create_optimizer(self, *given: Any, **named: Any) -> Any:
            # A new head starts at 0. At the body's rate it could not reach the labels' scale in a short training.
            tuned = [weights for weights in network.parameters() if weights.requires_grad]
            groups: list[dict[str, Any]] = [{"params": [weights for weights in tuned if len(weights) > 1]}]
            groups.append({"params": [each for each in tuned if len(each) == 1], "lr": head_rate})
            kind, options = self.get_optimizer_cls_and_kwargs(self.args)
            self.optimizer = self.optimizer or kind(groups, **options, weight_decay=0.0)
            return self.optimizer

        def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Any:
            errors = reply_scores(model, inputs["tokens"]) - inputs["targets"]
            return (inputs["weights"] * errors**2).mean()

    def collate(some: list[Any]) -> dict[str, Any]:
        tokens, targets, weights = zip(*some, strict=True)
        return {"tokens": reader.batch(tokens), "targets": torch.tensor(targets), "weights": torch.tensor(weights)}

    return Regression(network, TrainingArguments(**arguments, remove_unused_columns=False), collate, examples)
