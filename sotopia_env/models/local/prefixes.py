"""The keys and values that are kept between calls, in a radix tree of tokens."""

import itertools
import operator
from array import array
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch


def shared(first: Sequence[int], second: Sequence[int]) -> int:
    """The length of the common prefix."""
    differences = itertools.compress(itertools.count(), map(operator.ne, first, second))
    return next(differences, min(len(first), len(second)))


@dataclass(eq=False, slots=True)
class _Run:
    """Tokens with no branch among them."""

    tokens: "array[int]"
    states: torch.Tensor
    next: "dict[int, _Run]" = field(default_factory=dict)
    """By first token."""


class PrefixCache:
    """Chats that start alike share their start. Tensors have tokens on the second axis from the end."""

    def __init__(self, cap_bytes: int) -> None:
        self.nbytes = 0
        self._cap = cap_bytes
        self._first: dict[int, _Run] = {}
        self._used: OrderedDict[_Run, dict[int, _Run]] = OrderedDict()
        """Each run and its place, the least recently used first. A run comes before those that lead to it."""

    def find(self, tokens: Sequence[int]) -> tuple[int, list[torch.Tensor]]:
        """The length of the longest kept prefix, and its states, in pieces."""
        path, known, beyond = self._walk(array("q", tokens))
        pieces = [run.states for run in path]
        if beyond:
            pieces[-1] = pieces[-1][..., :-beyond, :]
        return known, pieces

    def keep(self, tokens: Sequence[int], states: torch.Tensor) -> None:
        token_bytes = states.nbytes // states.shape[-2]
        ids = array("q", tokens[: self._cap // token_bytes])
        path, known, beyond = self._walk(ids)
        if beyond:
            path[-1] = self._split(path[-1], len(path[-1].tokens) - beyond)
        if known < len(ids):
            run = _Run(ids[known:], states[..., known : len(ids), :].clone())
            place = self._used[run] = path[-1].next if path else self._first
            place[ids[known]] = run
            self.nbytes += run.states.nbytes
        for run in reversed(path):
            self._used.move_to_end(run)
        while self.nbytes > self._cap:
            oldest = next(iter(self._used))
            if (stays := len(oldest.tokens) + (self._cap - self.nbytes) // token_bytes) > 0:
                self._used.move_to_end(self._split(oldest, stays), last=False)
            del self._used.pop(oldest)[oldest.tokens[0]]
            self.nbytes -= oldest.states.nbytes

    def _walk(self, ids: "array[int]") -> tuple[list[_Run], int, int]:
        """The runs of the longest kept prefix, its length, and how many tokens of the last run lie beyond it."""
        path, known, place = [], 0, self._first
        while known < len(ids) and (run := place.get(ids[known])):
            path.append(run)
            part = ids[known : known + len(run.tokens)]
            if part != run.tokens:
                same = shared(part, run.tokens)
                return path, known + same, len(run.tokens) - same
            known, place = known + len(part), run.next
        return path, known, 0

    def _split(self, run: _Run, at: int) -> _Run:
        """Gives a new run of the first `at` tokens, which leads to what is left of `run`."""
        head = _Run(run.tokens[:at], run.states[..., :at, :].clone(), {run.tokens[at]: run})
        run.tokens, run.states = run.tokens[at:], run.states[..., at:, :].clone()
        place = self._used[head] = self._used[run]
        place[head.tokens[0]], self._used[run] = head, head.next
        return head
