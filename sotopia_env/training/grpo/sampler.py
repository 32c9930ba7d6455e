"""Sampling from the weights in training, with the prompts, masks and draws that `hf:FOLDER` plays with."""

import contextlib
import math
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import Any

import torch

from sotopia_env.agents.pattern import reply_pattern
from sotopia_env.agents.prompt import chat
from sotopia_env.agents.reply import read_reply
from sotopia_env.core.errors import InputError
from sotopia_env.core.observation import Observation
from sotopia_env.models.local import attention, cpu
from sotopia_env.models.local.batched import BatchedDecoder
from sotopia_env.models.local.draft import Draft
from sotopia_env.models.local.loading import end_tokens
from sotopia_env.models.local.patterns import Patterns
from sotopia_env.models.local.plain import PlainDecoder
from sotopia_env.models.local.prompt import ChatEncoder
from sotopia_env.models.local.tuning import switch_to_packed
from sotopia_env.models.types import Request
from sotopia_env.training.grpo.samples import Sampling, Utterance
from sotopia_env.training.grpo.weights import Packing, rounded

BATCH = 64
CACHE_BYTES = 512 << 20


class Sampler:
    """Decodes in the caller's thread, so that a batch, and with it the rounding, does not depend on timing."""

    def __init__(self, model: Any, tokenizer: Any, sampling: Sampling, dtype: torch.dtype) -> None:
        self.model, self.tokenizer, self.sampling, self._dtype = model, tokenizer, sampling, dtype
        config = model.config.get_text_config()
        self._context = min(sampling.max_length, getattr(config, "max_position_embeddings", None) or math.inf)
        self._encode, self._ends = ChatEncoder(tokenizer), end_tokens(model, tokenizer)
        self.patterns = Patterns(tokenizer, config.vocab_size, sorted(self._ends))
        with self._restoring():
            self.shares_prefixes = switch_to_packed(model)
            """Whether attention is plainly causal, so that a shared prompt can be read once."""
        self._decoder: BatchedDecoder | PlainDecoder = PlainDecoder(model)
        self._packing = Packing()

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """A time in which the weights stand still. Keys and values are kept from turn to turn within it."""
        packs = cpu.has_onednn(self.model.device, self._dtype)
        with (
            self._restoring(),
            rounded(self.model.parameters(), self._dtype),
            self._packing.applied(self.model) if packs else contextlib.nullcontext(),
        ):
            if self.shares_prefixes:
                self.model.set_attn_implementation(attention.NAME)
                self._decoder = BatchedDecoder(self.model, BATCH, CACHE_BYTES)
            try:
                yield
            finally:
                self._decoder = PlainDecoder(self.model)

    def __call__(self, asks: Sequence[tuple[Observation, int]]) -> list[Utterance]:
        """A reply to each observation, drawn with its seed."""
        begun = [self._begin(observation, seed) for observation, seed in asks]
        with torch.no_grad():
            self._decode(deque(draft for draft, _ in begun if not draft.finish))
        return [self._utterance(observation, *each) for (observation, _), each in zip(asks, begun, strict=True)]

    def _begin(self, observation: Observation, seed: int) -> tuple[Draft, int]:
        """Also gives how many of the oldest turns are left out to make room, as they would be in play."""
        sampling, turns, drop = self.sampling, len(observation["history"]), 0
        while True:
            messages = chat(observation, sampling.prompt, drop=drop)
            prompt = self._encode(messages)
            if len(prompt) + sampling.max_tokens <= self._context:
                break
            if drop == turns:
                raise InputError(
                    f"a prompt of {len(prompt)} tokens and {sampling.max_tokens} for the reply do not fit in "
                    f"{self._context}. Raise max_length, lower max_tokens, or use the compact prompt."
                )
            drop += max(1, (turns - drop) // 4)
        pattern = reply_pattern(observation) if sampling.constrain else None
        request = Request(messages, seed, sampling.temperature, None, sampling.max_tokens, pattern)
        cursor = None if pattern is None else self.patterns.start(pattern)
        return Draft(request, prompt, sampling.max_tokens, self._ends, cursor, Future()), drop

    def _decode(self, waiting: deque[Draft]) -> None:
        decoder, expected = self._decoder, len(waiting)
        while waiting or decoder.running:
            for _ in range(len(waiting)):
                draft = waiting.popleft()
                if not (decoder.has_room() and decoder.admit(draft, expected)):
                    waiting.append(draft)
            for draft, logits in decoder.step():
                draft.extend(logits)
            decoder.release([draft for draft in decoder.running if draft.finish], sound=True)

    def _utterance(self, observation: Observation, draft: Draft, dropped_turns: int) -> Utterance:
        tokens = draft.tokens[len(draft.prompt) :]
        spoken = tokens[:-1] if draft.finish == "stop" else tokens
        text = self.tokenizer.decode(spoken, clean_up_tokenization_spaces=False)
        return Utterance(
            observation=observation,
            messages=list(draft.request.messages),
            text=text,
            action=read_reply(text, observation),
            prompt_ids=tuple(draft.prompt),
            token_ids=tuple(tokens),
            logprobs=tuple(draft.logprobs),
            pattern=draft.request.pattern,
            dropped_turns=dropped_turns,
        )

    @contextlib.contextmanager
    def _restoring(self) -> Iterator[None]:
        """Evaluation mode, and afterwards the mode and the attention function that training uses."""
        own, training = self.model.config._attn_implementation, self.model.training
        self.model.eval()
        try:
            yield
        finally:
            if self.model.config._attn_implementation != own:
                self.model.set_attn_implementation(own)
            self.model.train(training)
