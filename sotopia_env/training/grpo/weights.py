"""Holding weights in the precision that they are multiplied in, without losing the originals."""

import contextlib
from collections.abc import Iterable, Iterator

import torch


@contextlib.contextmanager
def rounded(weights: Iterable[torch.nn.Parameter], dtype: torch.dtype) -> Iterator[None]:
    """For weights that do not change meanwhile. Autocast alone would round them again for every token sampled."""
    originals = [(each, each.data) for each in weights if each.is_floating_point() and each.dtype != dtype]
    try:
        for each, data in originals:
            each.data = data.to(dtype)
        yield
    finally:
        for each, data in originals:
            each.data = data.to(each.device)
