"""Which tokens a regular expression allows next. Sampling uses these masks, and a trainer's loss must use the same."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import llguidance.hf
import numpy as np
import torch
from llguidance import LLMatcher, LLTokenizer

from sotopia_env.core.errors import ModelError
from sotopia_env.models.local.prompt import reply_opening


class Patterns:
    """Compiles patterns for one vocabulary. `size` is the width of the logits, and `ends` are the end-of-turn ids."""

    def __init__(self, tokenizer: Any, size: int, ends: Iterable[int]) -> None:
        self._tokenizer, self._size, self._ends = tokenizer, size, list(ends)
        self._opening = reply_opening(tokenizer)
        self._compiled = functools.lru_cache(maxsize=256)(self._compile)

    def start(self, pattern: str) -> "Cursor":
        return Cursor(self._compiled(pattern).deep_copy(), self._size)

    def masks(self, pattern: str, token_ids: Sequence[int]) -> torch.Tensor:
        """Booleans of shape (tokens, vocabulary): what was allowed when each token of a reply was sampled."""
        cursor = self.start(pattern)
        masks = torch.empty(len(token_ids), self._size, dtype=torch.bool)
        for step, token in enumerate(token_ids):
            masks[step] = cursor.allowed()
            cursor.advance(token)
        return masks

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
    """A place in a pattern."""

    def __init__(self, matcher: LLMatcher, size: int) -> None:
        self._matcher, self._size = matcher, size

    def allowed(self) -> torch.Tensor:
        """A boolean for each token. The end of the turn is allowed where the text so far is a whole match."""
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        self._check()
        return torch.from_numpy(np.unpackbits(bits, count=self._size, bitorder="little").view(np.bool_))

    def advance(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._check()

    def _check(self) -> None:
        if self._matcher.is_error():
            raise ModelError(f"the reply cannot follow its pattern: {self._matcher.get_error():.400}")
