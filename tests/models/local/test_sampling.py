import json
import random
import re
import shutil

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from sotopia_env.models.local.backend import LocalBackend
from sotopia_env.models.local.patterns import Patterns
from sotopia_env.models.local.sampling import draw, log_probabilities
from sotopia_env.models.types import Settings
from tests.models.local.asking import ask, counting, request

pytestmark = pytest.mark.slow

MOVES = r"(\[offer (1[0-9]|2[0-5])\]|\[accept\]|\[say\])( [^\[\]\n]{0,20})?"


def test_draws_follow_the_distribution():
    chances = torch.tensor([0.6, 0.3, 0.1, 0.0])
    places = [(seed, step) for seed in range(-40, 40) for step in range(50)]
    counts = np.bincount(draw(chances.log().expand(4000, -1), places), None, 4)
    assert counts / 4000 == pytest.approx(chances.numpy(), abs=0.025)
    assert counts[3] == 0


def test_equal_seeds_couple_the_draws_of_close_distributions():
    logits = torch.randn(2, 500, generator=torch.Generator().manual_seed(0))
    first, second = logits[0].log_softmax(-1), (logits[0] + 0.1 * logits[1]).log_softmax(-1)
    drawn = np.array(draw(first.expand(201, -1), [(seed, 3) for seed in range(201)]))
    other = [draw(second[None], [(seed, 3)])[0] for seed in range(200)]
    assert sum(drawn[:-1] == other) > 160
    assert sum(drawn[1:] == other) < 10


@pytest.mark.parametrize(("top_p", "kept"), [(0.0, 1), (0.55, 1), (0.65, 2), (0.95, 3), (1.0, 3)])
def test_top_p_keeps_the_smallest_set_with_that_mass(top_p, kept):
    chances = torch.tensor([0.6, 0.3, 0.1])
    expected = [*(chances[:kept] / chances[:kept].sum()).tolist(), *[0] * (3 - kept)]
    assert log_probabilities(chances.log(), 1.0, top_p).exp().tolist() == pytest.approx(expected)


def test_top_p_with_a_large_nucleus():
    kept = log_probabilities(torch.linspace(0, 1e-2, 4000), 1.0, 0.5).isfinite().sum()
    assert 1990 <= kept <= 2000


def test_a_reply_depends_on_its_seed_and_not_on_the_batch_or_global_state(tiny):
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    before, backend = states(), LocalBackend(tiny, Settings())
    (alone,) = ask(backend, request("Hello", 7, 1.0))
    crowd = ask(backend, request(counting(0, 30), 7, 1.0), request("Hello", 8, 1.0), request("Hello", 7, 1.0))
    assert crowd[2].token_ids == alone.token_ids != crowd[1].token_ids
    assert states() == before


def test_replies_match_their_pattern(tiny):
    requests = [request("Move.", seed, 3.0, max_tokens=100, pattern=MOVES) for seed in range(24)]
    replies = ask(LocalBackend(tiny, Settings()), *requests)
    assert all(re.fullmatch(MOVES, reply.text) and reply.finish == "stop" for reply in replies)
    assert {reply.text[:4] for reply in replies} == {"[off", "[acc", "[say"}


def test_a_pattern_with_one_match(tiny):
    (reply,) = ask(LocalBackend(tiny, Settings()), request("Move.", pattern=r"\[accept\]"))
    assert (reply.text, reply.finish, set(reply.logprobs)) == ("[accept]", "stop", {0.0})


@pytest.mark.parametrize(("temperature", "top_p"), [(0.7, 0.9), (1.5, None), (0.0, None)])
def test_a_trainer_can_recompute_the_log_probabilities(tiny, tokenizer, temperature, top_p):
    asked = request("Move.", 1, temperature, max_tokens=30, pattern=MOVES, top_p=top_p)
    (reply,) = ask(LocalBackend(tiny, Settings()), asked)
    ids = torch.tensor([reply.prompt_ids + reply.token_ids])
    logits = AutoModelForCausalLM.from_pretrained(tiny)(ids).logits[0, reply.prompt_tokens - 1 : -1]
    masks = Patterns(tokenizer, logits.shape[-1], [tokenizer.eos_token_id]).masks(MOVES, reply.token_ids)
    again = log_probabilities(logits, temperature, top_p, masks)[range(len(masks)), list(reply.token_ids)]
    assert again.tolist() == pytest.approx(reply.logprobs, abs=1e-3)
    assert min(reply.logprobs) < -0.01


def test_top_k_comes_before_top_p():
    logits = torch.tensor([0.5, 0.3, 0.2]).log()
    assert log_probabilities(logits, 1.0, top_k=2).exp().tolist() == pytest.approx([0.625, 0.375, 0])
    assert log_probabilities(logits, 1.0, 0.6, top_k=2).exp().tolist() == [1, 0, 0]
    assert log_probabilities(logits, 1.0, top_k=0).exp().tolist() == pytest.approx([0.5, 0.3, 0.2])


def test_only_the_given_settings_shape_a_reply(tiny, tmp_path):
    shutil.copytree(tiny, tmp_path, dirs_exist_ok=True)
    hidden = {"do_sample": True, "top_k": 1, "temperature": 0.1, "repetition_penalty": 2.0, "eos_token_id": 2}
    (tmp_path / "generation_config.json").write_text(json.dumps(hidden))
    greedy, free = ask(LocalBackend(tiny, Settings()), request("Hello"), request("Hello", 7, 1.0))
    assert ask(LocalBackend(str(tmp_path), Settings()), request("Hello", 7, 1.0))[0].token_ids == free.token_ids
    (narrow,) = ask(LocalBackend(tiny, Settings(top_k=1)), request("Hello", 7, 1.0))
    assert narrow.token_ids == greedy.token_ids != free.token_ids
    assert set(narrow.logprobs) == {0}


def test_a_stop_text_ends_the_reply_and_is_left_out(tiny, tokenizer):
    (whole,) = ask(LocalBackend(tiny, Settings()), request("Hello", 7, 1.0))
    at = len(tokenizer.decode(whole.token_ids[:3]))
    across_tokens = whole.text[at - 2 : at + 1]
    (cut,) = ask(LocalBackend(tiny, Settings(stop=("never", across_tokens))), request("Hello", 7, 1.0))
    assert (cut.text, cut.finish, cut.token_ids) == (whole.text[: at - 2], "stop", whole.token_ids[:4])
