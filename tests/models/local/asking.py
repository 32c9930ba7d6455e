"""Requests for the local back end, and what plain `generate` answers to them."""

import asyncio
import threading

import torch

from sotopia_env.models.local import worker
from sotopia_env.models.types import Request


def request(content, seed=0, temperature=0.0, max_tokens=8, **options):
    messages = [{"role": "user", "content": content}] if isinstance(content, str) else content
    return Request(messages, seed, temperature, max_tokens=max_tokens, **{"logprobs": True} | options)


def ask(backend, *requests, return_exceptions=False):
    """The model's thread is held until all have arrived, so that the batches are the same in every run."""

    async def together():
        arrived = threading.Event()
        worker.post(arrived.wait)
        replies = asyncio.gather(*map(backend.complete, requests), return_exceptions=return_exceptions)
        await asyncio.sleep(0)
        arrived.set()
        return await replies

    return asyncio.run(together())


def generated(model, reply, max_tokens=8):
    ids = torch.tensor([reply.prompt_ids])
    whole = model.generate(ids, attention_mask=torch.ones_like(ids), do_sample=False, max_new_tokens=max_tokens)
    return tuple(whole[0, ids.shape[1] :].tolist())


def counting(start, stop):
    return " ".join(map(str, range(start, stop)))
