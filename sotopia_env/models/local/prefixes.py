"""Keys and values kept between calls, found by the tokens that led to them."""

from array import array
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from hashlib import blake2b

import torch

BLOCK = 8
"""Tokens in a block. A kept prefix is used up to its last whole block."""


class PrefixCache:
    """Each block is named by a hash of all the tokens up to its end, so chats that start alike share their blocks.

    Tensors have tokens on the second axis from the end.
    """

    def __init__(self, cap_bytes: int) -> None:
        self._cap = cap_bytes
        self._blocks: OrderedDict[bytes, torch.Tensor] = OrderedDict()

    @property
    def nbytes(self) -> int:
        return sum(block.nbytes for block in list(self._blocks.values()))

    def find(self, tokens: Sequence[int]) -> list[torch.Tensor]:
        """The blocks of the longest kept prefix."""
        found = []
        for name in _names(tokens):
            if name not in self._blocks:
                break
            found.append(self._blocks[name])
        return found

    def keep(self, tokens: Sequence[int], states: torch.Tensor) -> None:
        capacity = self._cap // states[..., :BLOCK, :].nbytes
        names = list(_names(tokens))[:capacity]
        held = {name: self._blocks.pop(name) for name in names if name in self._blocks}
        while len(self._blocks) + len(names) > capacity:
            self._blocks.popitem(last=False)
        # A block is useless without those before it, so the last must be the first to go.
        for index, name in reversed(list(enumerate(names))):
            block = states[..., index * BLOCK : (index + 1) * BLOCK, :]
            self._blocks[name] = held[name] if name in held else block.clone()


def _names(tokens: Sequence[int]) -> Iterator[bytes]:
    running = blake2b(digest_size=16)
    for end in range(BLOCK, len(tokens) + 1, BLOCK):
        running.update(array("q", tokens[end - BLOCK : end]))
        yield running.digest()
