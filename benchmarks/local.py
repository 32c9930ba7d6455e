"""The local back end beside plain `generate`, transformers' continuous batching and llama-server.

    python -m benchmarks.local          # the speed rows
    python -m benchmarks.local int8     # what dtype=int8 does to outputs and speed

Every side decodes greedily from the same chats, in a process of its own, after a short warm-up on other text.
The end-of-turn token is ruled out on every side, so that each reply has the same number of tokens.
"""

import asyncio
import contextlib
import logging
import multiprocessing
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from benchmarks import llama_server
from sotopia_env.agents.prompt import chat
from sotopia_env.core.action import as_action
from sotopia_env.core.observation import observe
from sotopia_env.core.rules import start, step
from sotopia_env.core.state import State
from sotopia_env.models.local.backend import LocalBackend
from sotopia_env.models.types import Message, Reply, Request, Settings
from sotopia_env.scenarios.library import load_scenarios

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WIDTH, TURNS, REPLY_TOKENS = 16, 4, 24
PLAIN_SAMPLE = 2
"""Plain `generate` plays one at a time and keeps nothing, so it plays this many and its time is scaled to `WIDTH`."""
ENDLESS = r"(?s).*\x00"
"""Allows any text, and the end of the turn only after a NUL."""

Chats = list[list[Message]]
Speak = Callable[[Chats, list[int]], list[str]]
"""From chats, and a number for each that stays with its agent, to replies."""


def _starts() -> list[State]:
    pairs = [each for each in load_scenarios("open") if len(each.characters) == 2 and each.order == "round_robin"]
    return [start(each) for each in pairs if each.language.lower().startswith("en") and not each.images]


def _chats(states: list[State]) -> Chats:
    return [chat(observe(state, state.seat)) for state in states]


def episodes(speak: Speak, count: int) -> list[str]:
    """Different scenarios of the open library. Their chats share the instructions and nothing else."""
    sizes = [(sum(map(len, state.setup.briefings)), state) for state in _starts()[:WIDTH]]
    mean = sum(size for size, _ in sizes) / WIDTH
    # The most typical come first, so that a sample of them stands for all.
    states, said = [state for _, state in sorted(sizes, key=lambda pair: abs(pair[0] - mean))[:count]], []
    for _ in range(TURNS):
        replies = speak(_chats(states), [state.seat * WIDTH + index for index, state in enumerate(states)])
        states = [step(state, as_action(reply)) for state, reply in zip(states, replies, strict=True)]
        said.append(replies)
    return [reply for episode in zip(*said, strict=True) for reply in episode]


def continuations(speak: Speak, count: int) -> list[str]:
    """One history that no side has seen, forked by a different last line, and a reply to each."""
    state = _starts()[WIDTH]
    for day in range(TURNS):
        line = f"I have thought about this for {day + 2} days now, and I still believe that we can find a way to agree."
        state = step(state, as_action(line))
    forks = [step(state, as_action(f"Can we settle it in {index + 2} minutes?")) for index in range(count)]
    return speak(_chats(forks), list(range(count)))


WORKS = {f"{WIDTH} local episodes": episodes, f"{WIDTH} continuations of one history": continuations}


def _complete(backend: LocalBackend, chats: Chats, pattern: str | None = None) -> list[Reply]:
    async def together() -> list[Reply]:
        requests = [Request(each, 0, 0.0, max_tokens=REPLY_TOKENS, pattern=pattern, logprobs=True) for each in chats]
        return await asyncio.gather(*map(backend.complete, requests))

    return asyncio.run(together())


@contextlib.contextmanager
def ours(dtype: Any = "float32") -> Iterator[Speak]:
    backend = LocalBackend(MODEL, Settings(device="cpu", dtype=dtype))
    yield lambda chats, _: [str(reply.text) for reply in _complete(backend, chats, ENDLESS)]


def _in_tokens(generate: Callable[[list[list[int]], list[int]], list[list[int]]]) -> Speak:
    from transformers import AutoTokenizer

    tokenizer: Any = AutoTokenizer.from_pretrained(MODEL)

    def speak(chats: Chats, agents: list[int]) -> list[str]:
        prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True)["input_ids"]
        return [tokenizer.decode(tokens, skip_special_tokens=True) for tokens in generate(prompts, agents)]

    return speak


def _stock_model() -> Any:
    from transformers import AutoModelForCausalLM

    def never_end(layer: Any, inputs: Any, logits: Any) -> None:
        logits[..., model.config.eos_token_id] = -np.inf

    model: Any = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    model.lm_head.register_forward_hook(never_end)
    return model


@contextlib.contextmanager
def plain() -> Iterator[Speak]:
    import torch

    model = _stock_model()

    def generate(prompt: list[int]) -> list[int]:
        ids = torch.tensor([prompt])
        whole = model.generate(ids, attention_mask=torch.ones_like(ids), do_sample=False, max_new_tokens=REPLY_TOKENS)
        return list(whole[0, len(prompt) :].tolist())

    yield _in_tokens(lambda prompts, _: list(map(generate, prompts)))


@contextlib.contextmanager
def generate_batch() -> Iterator[Speak]:
    from transformers import ContinuousBatchingConfig

    model = _stock_model()
    logging.getLogger("ContinuousBatchingLogger").setLevel(logging.ERROR)
    # On the CPU, steps of 512 tokens are faster than steps of 128 or 2,048. Small pages let it share short prefixes.
    batching = ContinuousBatchingConfig(page_size=32, num_blocks=1024, max_batch_tokens=512)
    options = {
        "continuous_batching_config": batching,
        "persistent_manager": True,  # Keeps its prefix cache between turns.
        "max_new_tokens": REPLY_TOKENS,
    }
    yield _in_tokens(lambda prompts, _: [r.generated_tokens for r in model.generate_batch(prompts, **options).values()])
    model.destroy_cached_continuous_batching_manager()


@contextlib.contextmanager
def llama() -> Iterator[Speak]:
    import torch

    # Each agent keeps a slot of its own, and so its cache.
    with llama_server.serve(MODEL, 2 * WIDTH, torch.get_num_threads(), REPLY_TOKENS) as generate:
        yield _in_tokens(generate)


PEERS = {"plain generate": plain, "transformers generate_batch": generate_batch, "llama-server": llama}


def _play(side: Callable[[], contextlib.AbstractContextManager[Speak]]) -> dict[str, tuple[float, list[str]]]:
    """Seconds and replies for each work."""
    count, results = PLAIN_SAMPLE if side is plain else WIDTH, {}
    _starts()
    with side() as speak:
        speak([[{"role": "user", "content": "Tell me a long story."}]], [0])
        for name, work in WORKS.items():
            began = time.perf_counter()
            replies = work(speak, count)
            results[name] = (time.perf_counter() - began) * WIDTH / count, replies
            print(f"{getattr(side, '__name__', 'ours')}, {name}: {results[name][0]:.1f} s", file=sys.stderr)
    return results


def _apart(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def measure(peers: Iterable[str] = PEERS) -> list[dict[str, Any]]:
    """`ratio` is their seconds over ours. `same` is the share of their replies that equal ours."""
    mine, rows = _apart(_play, ours), []
    for peer in peers:
        side = PEERS[peer]
        skipped = llama_server.install() if side is llama else None
        theirs = None if skipped else _apart(_play, side)
        for work, (seconds, replies) in mine.items():
            row = {"work": work, "peer": peer, "ours": seconds, "theirs": None, "unit": "s", "ratio": None}
            if theirs is None:
                rows.append(row | {"skipped": skipped})
                continue
            their_seconds, their_replies = theirs[work]
            same = sum(map(str.__eq__, replies, their_replies)) / len(their_replies)
            rows.append(row | {"theirs": their_seconds, "ratio": their_seconds / seconds, "same": same})
            if side is llama:
                rows[-1]["note"] = f"built with {llama_server.features()}"
    return sorted(rows, key=lambda row: list(WORKS).index(row["work"]))


def _replies(dtype: Any) -> list[Reply]:
    return _complete(LocalBackend(MODEL, Settings(device="cpu", dtype=dtype)), _chats(_starts()[:WIDTH]))


def _distributions(dtype: Any, replies: list[Reply]) -> Any:
    """Log-probabilities of every next token along these replies, from the back end's own layers."""
    import torch

    from sotopia_env.models.local.loading import load_weights

    model, rows = load_weights(MODEL, Settings(device="cpu", dtype=dtype)).model, []
    model.set_attn_implementation("sdpa")
    with torch.inference_mode():
        for reply in replies:
            prompt, tokens = list(reply.prompt_ids or ()), list(reply.token_ids or ())
            rows.append(model(torch.tensor([prompt + tokens[:-1]]), logits_to_keep=len(tokens)).logits[0])
        return torch.cat(rows).float().log_softmax(-1).numpy()


def precision(dtype: str) -> dict[str, Any]:
    """How far `dtype` is from float32, along float32's greedy first replies of the episodes."""
    replies = _apart(_replies, "float32")
    exact, rough = (_apart(_distributions, each, replies) for each in ("float32", dtype))
    pairs = zip(replies, _apart(_replies, dtype), strict=True)
    return {
        "tokens": len(exact),
        "same next token": float((exact.argmax(-1) == rough.argmax(-1)).mean()),
        "mean KL, nats": float((np.exp(exact) * (exact - rough)).sum(-1).mean()),
        "same whole reply": sum(a.token_ids == b.token_ids for a, b in pairs) / len(replies),
    } | {f"{work}, s": seconds for work, (seconds, _) in _apart(_play, partial(ours, dtype)).items()}


if __name__ == "__main__":
    for row in map(precision, sys.argv[1:]) if sys.argv[1:] else measure():
        print({key: round(value, 3) if isinstance(value, float) else value for key, value in row.items()})
