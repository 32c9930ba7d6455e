"""A trained reward model, and the tokens that it reads."""

import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sotopia_env.agents.solver import text_of
from sotopia_env.core.errors import InputError
from sotopia_env.inputs.paths import Folder
from sotopia_env.models.types import Message
from sotopia_env.training.backend import on_gpu, precision_of, require_training
from sotopia_env.training.config import Precision, TrainConfig, train_config
from sotopia_env.training.output import read_record
from sotopia_env.training.rows import has_image


class Tokens(NamedTuple):
    ids: tuple[int, ...]
    context: int
    """How many of them come before the reply."""


class Reader:
    """Lays out a chat and a reply for an encoder or a causal model alike. Speech cannot become a special token.

    Past `limit` it drops the oldest turns down to a quarter of the room, then the start of the briefing, and the end
    of the reply only if that fills half the room. `cut` counts the inputs that lost each part.
    """

    def __init__(self, tokenizer: Any, limit: int) -> None:
        self.limit, self.cut = limit, Counter[str]()
        self._tokenizer = tokenizer
        probe = tokenizer("a", "b")
        ids, sides = probe["input_ids"], probe.sequence_ids()
        first, second = ([index for index, side in enumerate(sides) if side == each] for each in (0, 1))
        self._open, self._between, self._close = ids[: first[0]], ids[first[-1] + 1 : second[0]], ids[second[-1] + 1 :]
        if not self._close and tokenizer.eos_token_id is not None:  # so that a causal model sees where the reply ends
            self._close = [tokenizer.eos_token_id]
        self._room = limit - len(self._open + self._between + self._close)
        self._typed = any(probe.get("token_type_ids", ()))

    def read(self, prompt: Sequence[Message], reply: str) -> Tokens:
        lines = [f"{message['role']}: {text_of(message)}\n" for message in prompt]
        briefing, turns, said = map(self._encode, (lines[0], "".join(lines[1:]), f"assistant: {reply}"))
        latest = min(len(turns), self._room // 4)
        kept_reply = said[: max(self._room // 2, self._room - len(briefing) - latest)]
        kept_briefing = _last(briefing, self._room - len(kept_reply) - latest)
        kept_turns = _last(turns, self._room - len(kept_reply) - len(kept_briefing))
        lost = {"turns": kept_turns != turns, "briefing": kept_briefing != briefing, "reply": kept_reply != said}
        self.cut.update(part for part, is_lost in (lost | {"images": has_image({"prompt": prompt})}).items() if is_lost)
        context = (*self._open, *kept_briefing, *kept_turns, *self._between)
        return Tokens((*context, *kept_reply, *self._close), len(context))

    def batch(self, inputs: Sequence[Tokens]) -> dict[str, Any]:
        import torch

        width, pad = max(len(each.ids) for each in inputs), self._tokenizer.pad_token_id
        places = torch.arange(width)
        tensors = {
            "input_ids": torch.tensor([[*each.ids, *[pad] * (width - len(each.ids))] for each in inputs]),
            "attention_mask": torch.stack([places < len(each.ids) for each in inputs]).long(),
            "reply": torch.stack([(places >= each.context) & (places < len(each.ids)) for each in inputs]).long(),
        }
        if self._typed:
            tensors["token_type_ids"] = tensors["reply"]
        return tensors

    def _encode(self, text: str) -> list[int]:
        text = text.encode(errors="replace").decode()  # The tokenizer refuses a lone surrogate.
        return list(self._tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False))


class RewardModel:
    """The model that `train_reward_model` left in a folder. Scores are in the units of its labels: about 0 to 10.

    Args:
        folder: The `out` of `train_reward_model`.
        batch_size: Replies in one forward pass.
        precision: What the matrix products run in.
    """

    def __init__(self, folder: Folder, *, batch_size: int = 16, precision: Precision = "auto") -> None:
        path = Path(folder).expanduser()
        record = read_record(path)
        if not (record and record["settings"]["trainer"] == "reward" and record["summary"]):
            raise InputError(f"{folder} holds no finished reward model. Make one with `sotopia-env train reward`.")
        require_training()
        import torch
        from transformers import AutoModelForTokenClassification, AutoTokenizer
        from transformers.pytorch_utils import Conv1D

        from sotopia_env.models.local.loading import device_of, reading
        from sotopia_env.models.local.memory import free_idle
        from sotopia_env.models.local.rounding import narrowed

        self._config = train_config({"batch_size": batch_size, "precision": precision})
        free_idle()
        with reading(str(folder), "a model", InputError):
            model = AutoModelForTokenClassification.from_pretrained(path, dtype="auto" if on_gpu() else "float32")
        dtype = getattr(torch, precision_of(self._config))
        for layer in model.base_model.modules() if record["settings"]["lora"] else ():
            if isinstance(layer, (torch.nn.Linear, Conv1D)):  # Autocast would round the merged adapter away.
                layer.weight.data = narrowed(layer.weight.data, dtype)
        self._model = model.to(device_of("cuda" if on_gpu() else "cpu")).requires_grad_(False)
        self._reader = Reader(AutoTokenizer.from_pretrained(path), record["summary"]["max_length"])
        self.summary: dict[str, Any] = record["summary"]

    @property
    def cut(self) -> dict[str, int]:
        """How many inputs so far lost their oldest `turns`, some of their `briefing` or `reply`, or `images`."""
        return dict(self._reader.cut)

    def score(self, prompts: Sequence[Sequence[Message]], replies: Sequence[str]) -> list[float]:
        """A score for each reply, after the chat in the same place of `prompts`."""
        if len(prompts) != len(replies) or not all(prompts):
            raise InputError(f"there are {len(prompts)} chats for {len(replies)} replies. Give each reply one chat.")
        known = set(self._reader.cut)
        inputs = [self._reader.read(prompt, reply) for prompt, reply in zip(prompts, replies, strict=True)]
        for part in self._reader.cut.keys() - known:
            warnings.warn(f"the reward model cannot read all of an input, and loses some of its {part}.", stacklevel=2)
        return predict(self._model, self._reader, inputs, self._config)


def reply_scores(model: Any, batch: dict[str, Any]) -> Any:
    """The mean of the head's outputs over each reply's tokens. One vector for the whole chat would drown the reply."""
    outputs = model(**{name: tensor for name, tensor in batch.items() if name != "reply"}).logits[..., 0].float()
    return (outputs * batch["reply"]).sum(1) / batch["reply"].sum(1)


def predict(model: Any, reader: Reader, inputs: Sequence[Tokens], config: TrainConfig) -> list[float]:
    """Equal inputs are scored once, so rounding cannot set them apart."""
    import torch

    model.eval()
    distinct = sorted(dict.fromkeys(inputs), key=lambda each: len(each.ids))
    dtype, scores = getattr(torch, precision_of(config)), dict[Tokens, float]()
    with torch.no_grad(), torch.autocast(model.device.type, dtype, enabled=dtype != torch.float32):
        for start in range(0, len(distinct), config["batch_size"]):
            some = distinct[start : start + config["batch_size"]]
            batch = {name: tensor.to(model.device) for name, tensor in reader.batch(some).items()}
            scores.update(zip(some, reply_scores(model, batch).tolist(), strict=True))
    return [model.config.label_mean + model.config.label_spread * scores[each] for each in inputs]


def _last(ids: list[int], count: int) -> list[int]:
    return ids[max(0, len(ids) - count) :]
