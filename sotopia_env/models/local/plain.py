"""One sequence at a time, on the model's own attention and cache: for architectures that cannot be batched."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch

from sotopia_env.models.local.sequence import TokenSequence

_CACHE_NAMES = ("cache", "past_key_values", "cache_params")


class PlainDecoder:
    def __init__(self, model: Any) -> None:
        self.running: list[TokenSequence] = []
        self._model = model
        self._takes = inspect.signature(model.forward).parameters
        self._cache: dict[str, Any] = {}

    def has_room(self) -> bool:
        return not self.running

    def admit(self, sequence: TokenSequence, expected: int) -> bool:
        sequence.read = 0
        self.running.append(sequence)
        return True

    def step(self) -> tuple[list[TokenSequence], torch.Tensor]:
        (sequence,) = self.running
        # As `generate` does: the prompt whole, then a token at a time, which is all that some recurrent layers take.
        start, end = (sequence.read, sequence.read + 1) if self._cache else (0, sequence.asks_at + 1)
        device = self._model.device
        optional = {"logits_to_keep": 1, "position_ids": torch.arange(start, end, device=device)[None]}
        output = self._model(
            input_ids=torch.tensor([sequence.tokens[start:end]], device=device),
            use_cache=True,
            **self._cache,
            **{name: value for name, value in optional.items() if name in self._takes},
        )
        self._cache = {name: output[name] for name in _CACHE_NAMES if name in output and name in self._takes}
        sequence.read = end
        return [sequence] if end > sequence.asks_at else [], output.logits[0, -1:].cpu()

    def release(self, sequences: Sequence[TokenSequence], *, reusable: bool) -> None:
        if sequences:
            self.clear()

    def clear(self) -> None:
        self.running.clear()
        self._cache = {}
