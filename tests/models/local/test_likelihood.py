import asyncio

import pytest
import torch
from transformers import AutoModelForCausalLM

from sotopia_env.core.errors import FatalModelError, ModelError
from sotopia_env.models.local import batched
from sotopia_env.models.local.backend import LocalBackend
from sotopia_env.models.model import load_model
from sotopia_env.models.session import Session
from sotopia_env.models.types import ContextOverflow, Settings
from tests.models.ledger import Ledger
from tests.models.local.asking import ask, counting, request
from tests.tiny_model import make_tiny_model

pytestmark = pytest.mark.slow

CHAT = [{"role": "user", "content": "Where is the ball?"}]
TEXTS = ["A", "In the red box.", "In the red basket, or so Ana thinks.", "No<|im_end|>", counting(0, 15)]


@pytest.mark.parametrize("config", [{}, {"model_type": "mistral", "sliding_window": 16}], ids=["batched", "plain"])
def test_it_equals_a_plain_forward_pass(tmp_path, tokenizer, monkeypatch, config):
    monkeypatch.setattr(batched, "STEP_TOKENS", 24)  # So that prompts and texts span steps.
    folder = make_tiny_model(tmp_path, **config)
    backend, stock = LocalBackend(str(folder), Settings()), AutoModelForCausalLM.from_pretrained(folder)
    prompt = tokenizer.apply_chat_template(CHAT, add_generation_prompt=True)["input_ids"]
    for _ in ("cold", "warm"):
        written, *replies = ask(backend, request(CHAT), *(request(CHAT, given=text) for text in TEXTS))
        assert written.completion_tokens == 8
        for text, reply in zip(TEXTS, replies, strict=True):
            ids = tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
            with torch.no_grad():
                logprobs = stock(torch.tensor([prompt + ids])).logits[0, len(prompt) - 1 :].log_softmax(-1)
            assert reply.logprobs == pytest.approx(logprobs[range(len(ids)), ids].tolist(), abs=1e-3)
            assert (reply.text, reply.prompt_tokens, reply.completion_tokens) == (text, len(prompt), len(ids))


def test_texts_after_one_prompt_read_it_once(tiny, passes):
    backend = LocalBackend(tiny, Settings())
    backend.load()
    passes.clear()
    replies = ask(backend, *(request(counting(300, 400), given=text) for text in TEXTS))
    assert len(passes) == 2
    assert sum(map(sum, passes)) <= replies[0].prompt_tokens + sum(r.completion_tokens for r in replies)


def test_it_is_kept_and_reused_and_ignores_sampling_settings(tiny, passes):
    model, ledger = load_model(f"hf:{tiny}"), Ledger()
    yes, no = (asyncio.run(Session(ledger).likelihood(model, CHAT, text)) for text in ("Yes it is", "No it is not"))
    assert [answer["completion_tokens"] for answer in ledger.kept.values()] == [3, 4]
    passes.clear()
    assert asyncio.run(Session(ledger, ledger.kept).likelihood(model, CHAT, no.text)).logprobs == list(no.logprobs)
    assert not passes
    cold = load_model(f"hf:{tiny}?temperature=0.1&top_p=0.1&max_tokens=1")
    assert asyncio.run(Session().likelihood(cold, CHAT, yes.text)).logprobs == pytest.approx(yes.logprobs, abs=1e-3)


def test_what_cannot_be_scored(tiny, serve):
    for name, text, error, words in [
        (serve().model, "A", FatalModelError, "by generation"),
        (f"hf:{tiny}", "", ModelError, "empty"),
        (f"hf:{tiny}?context=50", counting(0, 30), ContextOverflow, "context of 50"),
    ]:
        with pytest.raises(error, match=words):
            asyncio.run(Session().likelihood(load_model(name), CHAT, text))
