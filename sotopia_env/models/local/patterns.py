"""Which tokens a regular expression allows next. Sampling uses these masks, and a trainer's loss must use the same."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import llguidance.hf
import numpy as np
import torch
from llguidance import LLMatcher, LLTokenizer

from sotopia_env.core.errors import ModelError
from sotopia_env.models.local.prompt import reply_opening

_KEPT_BYTES = 32 << 20
"""The cap on masks that are kept for replies that start alike, and for the loss."""
_KEPT_TOKENS = 32
"""Replies seldom stay alike for longer."""


class Mask(NamedTuple):
    bits: bytes
    """One for each token."""
    forced: int | None
    """The token, if only one is allowed."""


def unpack(masks: Sequence[Mask | None], size: int) -> torch.Tensor:
    """Booleans of shape (masks, size). None allows every token."""
    everything = b"\xff" * -(-size // 8)
    joined = b"".join(mask.bits if mask else everything for mask in masks)
    bits = np.frombuffer(joined, np.uint8).reshape(len(masks), len(everything))
    return torch.from_numpy(np.unpackbits(bits, axis=1, count=size, bitorder="little").view(np.bool_))


class Patterns:
    """Compiles patterns for one vocabulary. `size` is the width of the logits, and `ends` are the end-of-turn ids."""

    def __init__(self, tokenizer: Any, size: int, ends: Iterable[int]) -> None:
        self._tokenizer, self._size, self._ends = tokenizer, size, list(ends)
        self._opening = reply_opening(tokenizer)
        self._compiled = functools.lru_cache(maxsize=256)(self._compile)
        self._kept: dict[tuple[LLMatcher, tuple[int, ...]], Mask] = {}

    def start(self, pattern: str) -> "Cursor":
        if len(self._kept) * (self._size // 8 + 512) > _KEPT_BYTES:
            self._kept.clear()
        return Cursor(self._compiled(pattern), self._size, self._kept)

    def masks(self, pattern: str | None, token_ids: Sequence[int]) -> torch.Tensor:
        """Booleans of shape (tokens, vocabulary): what was allowed when each token of a reply was sampled."""
        if not pattern:
            return torch.ones(len(token_ids), self._size, dtype=torch.bool)
        cursor = self.start(pattern)
        return unpack([cursor.after(token_ids[:step]) for step in range(len(token_ids))], self._size)

    @functools.cached_property
    def _vocabulary(self) -> LLTokenizer:
        size = max(self._size, len(self._tokenizer))
        return llguidance.hf.from_tokenizer(self._tokenizer, n_vocab=size, eos_token=self._ends)

    def _compile(self, pattern: str) -> LLMatcher:
        whole = f"{self._opening}(?:{pattern})" if self._opening else pattern
        matcher = LLMatcher(self._vocabulary, LLMatcher.grammar_from_regex(whole), log_level=0)
        if matcher.is_error():
            raise ModelError(f"cannot enforce the pattern {pattern!r:.200}: {matcher.get_error():.400}")
        return matcher


class Cursor:
    """Follows one reply through a pattern, as it grows."""

    def __init__(self, start: LLMatcher, size: int, kept: dict[tuple[LLMatcher, tuple[int, ...]], Mask]) -> None:
        self._start, self._size, self._kept = start, size, kept
        self._consumed = 0

    def after(self, reply: Sequence[int]) -> Mask:
        """What may follow. The end of the turn is allowed where the text so far is a whole match."""
        if len(reply) > _KEPT_TOKENS:
            return self._compute(reply)
        key = self._start, tuple(reply)
        if (mask := self._kept.get(key)) is None:
            mask = self._kept[key] = self._compute(reply)
        return mask

    @functools.cached_property
    def _matcher(self) -> LLMatcher:
        return self._start.deep_copy()

    def _compute(self, reply: Sequence[int]) -> Mask:
        matcher = self._matcher
        matcher.consume_tokens(list(reply[self._consumed :]))
        self._consumed = len(reply)
        bits = matcher.compute_bitmask()[: -(-self._size // 8)]
        if matcher.is_error():
            raise ModelError(f"the reply cannot follow its pattern: {matcher.get_error():.400}")
        allowed = int.from_bytes(bits, "little") & ((1 << self._size) - 1)
        return Mask(bits, allowed.bit_length() - 1 if allowed.bit_count() == 1 else None)
