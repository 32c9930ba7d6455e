"""Drawing tokens."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
import torch


def log_probabilities(
    logits: torch.Tensor,
    temperature: float,
    top_p: float | None = None,
    allowed: torch.Tensor | None = None,
    top_k: int | None = None,
) -> torch.Tensor:
    """The distribution that tokens are drawn from, over the last axis. Gradients pass through it.

    Temperature 0 takes the likeliest token, and reports the distribution at temperature 1.
    """
    logits = logits.float()
    if allowed is not None:
        logits = logits.where(allowed, -torch.inf)
    if temperature > 0:
        logits = logits if temperature == 1 else logits / temperature
        if top_k and top_k < logits.shape[-1]:
            logits = logits.masked_fill(logits < logits.detach().topk(top_k).values[..., -1:], -torch.inf)
        if top_p is not None and top_p < 1:
            logits = logits.masked_fill(logits < _nucleus_floor(logits.detach(), top_p), -torch.inf)
    return logits.log_softmax(-1)


def _nucleus_floor(logits: torch.Tensor, top_p: float) -> torch.Tensor:
    """The least logit in the smallest set of tokens that holds `top_p` of the mass."""
    size, total = logits.shape[-1], logits.logsumexp(-1, keepdim=True)
    # Sorting the vocabulary takes milliseconds, and the nucleus is seldom large.
    for count in (min(1024, size), size):
        best = logits.topk(count).values
        mass = (best - total).exp().cumsum(-1)
        if bool((mass[..., -1] >= top_p).all()):
            break
    return best.gather(-1, (mass < top_p).sum(-1, keepdim=True).clamp(max=count - 1))


def draw(logprobs: torch.Tensor, places: Sequence[tuple[int, int]]) -> list[int]:
    """A token for each row, by Gumbel-max.

    A row's noise depends on its place alone, a seed and a step, so equal seeds give coupled draws.
    """
    noise, bits = np.empty(logprobs.shape, np.float32), np.random.PCG64(0)
    generator, state = np.random.Generator(bits), bits.state
    for row, (seed, step) in zip(noise, places, strict=True):
        # Seeding a new generator would take longer than a small model takes for a token.
        state["state"]["state"] = int.from_bytes(blake2b(b"%d %d" % (seed, step), digest_size=16).digest())
        bits.state = state
        generator.random(dtype=np.float32, out=row)
    # An exact 0 would rule its token out, even the only one allowed.
    noise = np.log(-np.log(np.maximum(noise, np.float32(2**-25), out=noise), out=noise), out=noise)
    tokens: list[int] = np.subtract(logprobs.numpy(), noise, out=noise).argmax(-1).tolist()
    return tokens
