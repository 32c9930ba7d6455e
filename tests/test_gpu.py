"""Play and training on a CUDA GPU, with tiny models. What the CPU gives is the reference.

`make gpu-check` runs this and downloads nothing. With `DEVICE=cpu` it checks the check itself.
"""

import asyncio
import json
import os
import re
from dataclasses import replace
from statistics import fmean

import pytest
import torch
from safetensors.torch import load_file

from sotopia_env.models.local.backend import LocalBackend
from sotopia_env.models.types import Settings
from sotopia_env.runs.episodes import run
from sotopia_env.runs.records import read_episodes
from sotopia_env.savoir.task import credit
from sotopia_env.training import RewardModel, train_dpo, train_grpo, train_reward_model, train_sft, train_tiny
from sotopia_env.training.rows import TrainingSet
from tests.models.local.asking import ask, counting, request
from tests.models.local.test_sampling import MOVES
from tests.pictures import noise, showing
from tests.tiny_model import make_tiny_model
from tests.training.test_trainers import PAIRS, RATED, REPLIES

DEVICE = os.environ.get("GPU_CHECK", "cuda")
IS_MISSING = DEVICE == "cuda" and not torch.cuda.is_available()
if IS_MISSING and "GPU_CHECK" in os.environ:
    pytest.fail(
        f"torch {torch.__version__} finds no CUDA GPU. Check nvidia-smi, CUDA_VISIBLE_DEVICES, and that this torch is "
        "built for CUDA. `make gpu-check DEVICE=cpu` runs the same checks on the CPU.",
        pytrace=False,
    )
pytestmark = [pytest.mark.slow, pytest.mark.skipif(IS_MISSING, reason="there is no CUDA GPU")]

ROUNDING = {"float32": 1e-3, "float16": 0.05, "bfloat16": 0.3}
"""How far a token's log-probability may be from the CPU's, in float32."""
HALF = ["bfloat16", "float16"] if DEVICE == "cuda" else ["bfloat16"]
each_dtype = pytest.mark.parametrize("dtype", ["float32", *HALF])
each_tuning = pytest.mark.parametrize(("lora", "precision"), [(rank, each) for rank in (8, 0) for each in HALF])


@pytest.fixture(scope="module")
def player(tmp_path_factory):
    """A model that has begun to learn `bargain`."""
    folder = tmp_path_factory.mktemp("player")
    summary = train_tiny("bargain", folder, max_steps=120, max_turns=6)
    assert summary["loss"]["last"] < summary["loss"]["first"] / 2
    return folder


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, player):
    return make_tiny_model(tmp_path_factory.mktemp("tiny"), tokenizer=player, initializer_range=0.15)


def on(device, folder, **settings):
    return LocalBackend(str(folder), Settings(device=device, **settings))


def scores(backend, chat, *texts):
    return [sum(reply.logprobs) for reply in ask(backend, *(request(chat, given=text) for text in texts))]


def assert_near(replies, expected, dtype):
    for reply, other in zip(replies, expected, strict=True):
        assert reply.token_ids == other.token_ids
        assert reply.logprobs == pytest.approx(other.logprobs, abs=ROUNDING[dtype])


def test_by_default_a_run_plays_on_the_gpu_and_repeats(tiny, tmp_path):
    def play(out):
        run("bargain", [f"hf:{tiny}?max_tokens=16&cache_mb=0"], out, episodes=4, max_turns=4, concurrency=1)
        return [episode.turns for episode in read_episodes(out)]

    first = play(tmp_path / "first")
    assert len(first) == 4 and all(first)
    assert play(tmp_path / "second") == first
    backend = LocalBackend(str(tiny), Settings())
    backend.load()
    model = backend._engine.weights.model
    assert model.device.type == DEVICE and (model.dtype == torch.float32) == (DEVICE == "cpu")


def test_credit_plays_its_rollouts(player, tmp_path):
    run("bargain", [f"hf:{player}?max_tokens=12", "scripted:conceder"], tmp_path, episodes=4, max_turns=4)
    summary = credit(tmp_path, only="agent_0", budget=8)
    assert not summary["stopped"] and not summary["errors"] and summary["usage"]["calls"]
    assert all(episode.credit["agent_0"]["turns"] for episode in read_episodes(tmp_path))


@pytest.mark.skipif(DEVICE != "cuda", reason="it measures the GPU's memory")
def test_models_in_turn_take_the_memory_of_one(player, tmp_path):
    peaks = []
    for seed in range(5):
        folder = make_tiny_model(tmp_path / str(seed), seed, tokenizer=player, hidden_size=2048, intermediate_size=4096)
        torch.cuda.reset_peak_memory_stats()
        run("bargain", [f"hf:{folder}?max_tokens=4"], folder / "run", episodes=1, max_turns=2)
        peaks.append(torch.cuda.max_memory_allocated())
    assert max(peaks) < 1.3 * peaks[0]


@pytest.mark.parametrize("config", [{}, {"model_type": "mistral", "sliding_window": 16}], ids=["batched", "plain"])
def test_float32_writes_what_the_cpu_does_with_a_cold_and_a_warm_cache(player, tmp_path, config):
    make_tiny_model(tmp_path, tokenizer=player, **config)
    requests = [request(counting(0, stop), stop, heat) for stop in (3, 20, 180, 41) for heat in (0.0, 1.0)]
    expected, gpu = ask(on("cpu", tmp_path), *requests), on(DEVICE, tmp_path, dtype="float32", batch=3)
    for _ in ("cold", "warm"):
        assert_near(ask(gpu, *requests), expected, "float32")
    assert gpu._engine.weights.batched == (not config)
    assert config or gpu._engine.decoder.prefixes.nbytes


@each_dtype
def test_moves_keep_to_their_pattern_and_their_seed(tiny, dtype):
    requests = [request("Move.", seed, 3.0, max_tokens=100, pattern=MOVES, top_p=0.9) for seed in range(24)]
    backend = on(DEVICE, tiny, dtype=dtype, cache_mb=0)
    first, second = ([reply.text for reply in ask(backend, *requests)] for _ in range(2))
    assert first == second and len(set(first)) > 10
    assert all(re.fullmatch(MOVES, text) for text in first)


@each_dtype
def test_likelihoods_and_embeddings_are_the_cpus(tiny, dtype):
    texts = ["A", "In the red box.", counting(0, 15)]
    cpu, gpu = on("cpu", tiny), on(DEVICE, tiny, dtype=dtype)
    requests = [request(counting(0, stop), given=text) for stop in (2, 150) for text in texts]
    assert_near(ask(gpu, *requests), ask(cpu, *requests), dtype)
    vectors, expected = (torch.tensor(asyncio.run(each.embed(texts)).vectors) for each in (gpu, cpu))
    torch.testing.assert_close(vectors, expected, atol=ROUNDING[dtype] / 10, rtol=0)


@each_dtype
def test_a_vision_model_learns_from_pixels_and_plays(tiny_vision, tmp_path, dtype):
    cases = [(showing(noise(1), "Which?"), "red"), (showing(noise(2), "Which?"), "blue")]
    rows = [{"prompt": chat, "completion": [{"role": "assistant", "content": text}]} for chat, text in cases]
    train_sft(
        TrainingSet("sft", rows), tiny_vision, tmp_path, lora=0, learning_rate=0.01, max_steps=40, precision=dtype
    )
    requests = [request(chat) for chat, _ in cases]
    replies = ask(on(DEVICE, tmp_path, dtype=dtype), *requests)
    assert [reply.text for reply in replies] == ["red", "blue"]
    assert_near(replies, ask(on("cpu", tmp_path), *requests), dtype)


def resumed(trainer, tmp_path, steps, **options):
    """Trains in two halves, checks the result against an unbroken training, and gives its summary."""
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    trainer(out=whole, max_steps=steps, **options)
    trainer(out=parts, max_steps=steps // 2, **options)
    summary = trainer(out=parts, max_steps=steps, **options)
    torch.testing.assert_close(*(load_file(out / "model.safetensors") for out in (parts, whole)), atol=1e-3, rtol=0)
    return summary


def taught(trainer, data, tiny, tmp_path, lora, precision):
    options = {"lora": lora, "precision": precision, "learning_rate": 0.01, "batch_size": 2}
    summary = resumed(trainer, tmp_path, 30, source=replace(data, validation=data.train[:2]), model=tiny, **options)
    assert summary["loss"]["last"] < 0.8 * summary["loss"]["first"]
    return summary


@each_tuning
def test_sft(tiny, tmp_path, lora, precision):
    summary = taught(train_sft, REPLIES, tiny, tmp_path, lora, precision)
    requests = [request(row["prompt"], given="Ten.") for row in REPLIES.train[:2]]
    before, after = (ask(on(DEVICE, folder), *requests) for folder in (tiny, summary["out"]))
    assert sum(after[0].logprobs) > sum(before[0].logprobs) + 3


@each_tuning
def test_dpo(tiny, tmp_path, lora, precision):
    summary = taught(train_dpo, PAIRS, tiny, tmp_path, lora, precision)
    assert summary["validation"]["accuracy"] == 1
    chat = PAIRS.train[0]["prompt"]
    before, after = (scores(on(DEVICE, folder), chat, "Ten.", "Free.") for folder in (tiny, summary["out"]))
    assert after[0] - after[1] > before[0] - before[1] + 3


@each_tuning
def test_reward(tiny, tmp_path, lora, precision):
    summary = taught(train_reward_model, RATED, tiny, tmp_path, lora, precision)
    assert summary["validation"]["rmse"] < 2  # A constant has 3.
    given = RewardModel(summary["out"], precision=precision).score([RATED.train[0]["prompt"]] * 2, ["Ten", "Free"])
    assert given[0] > 6 and given[1] < 4


def offers(sample):
    return sample.utterances[0].text.startswith("[offer")


@each_tuning
def test_grpo(tiny, tmp_path, lora, precision):
    played, out = tmp_path / "played", tmp_path / "parts"
    run("bargain", ["scripted:hardliner", "scripted:conceder"], played, episodes=8, max_turns=4)
    options = {"lora": lora, "precision": precision, "learning_rate": 0.01, "prompt": "compact", "max_tokens": 3}
    resumed(train_grpo, tmp_path, 16, model=tiny, runs=played, reward=offers, group=8, batch_size=16, **options)
    history = [entry for entry in json.loads((out / "history.json").read_text()) if "loss" in entry]
    assert fmean(entry["reward"] for entry in history[-4:]) > history[0]["reward"] + 0.25
    assert max(entry["sampler_gap"] for entry in history) < ROUNDING[precision]
    run("bargain", [f"hf:{out}?max_tokens=12&temperature=0"], tmp_path / "run", episodes=1, max_turns=2)
    assert next(iter(read_episodes(tmp_path / "run"))).turns[0]["move"]["kind"] == "offer"


@pytest.mark.parametrize(
    ("advantage", "options"),
    [
        ("outcome", {"lora": 8, "league": 1}),
        ("prefix", {"lora": 8, "precision": HALF[-1]}),
        ("shapley", {"precision": "float32"}),
        ("value", {"precision": HALF[0]}),
    ],
)
def test_self_play(player, tmp_path, advantage, options):
    options = {"max_steps": 2, "batch_size": 32, "max_turns": 6, "max_tokens": 12, "eval_episodes": 4} | options
    summary = train_grpo(player, tmp_path, scenario="bargain", advantage=advantage, **options)
    assert summary["unrewarded"] == 0 and summary["validation"]["last"] is not None
    history = [entry for entry in json.loads((tmp_path / "history.json").read_text()) if "loss" in entry]
    assert max(entry["sampler_gap"] for entry in history) < ROUNDING[options.get("precision", "bfloat16")]
    before, after = (load_file(folder / "model.safetensors") for folder in (player, tmp_path))
    assert all(each.isfinite().all() for each in after.values())
    assert any(not weights.equal(after[name]) for name, weights in before.items())


@pytest.mark.parametrize("precision", ["float32", *HALF])
@pytest.mark.parametrize("stored", ["float32", "bfloat16"])
def test_an_adapter_leaves_the_other_weights_exactly_as_they_were(player, tmp_path, stored, precision):
    base = make_tiny_model(tmp_path / "base", tokenizer=player, dtype=stored)
    train_sft(REPLIES, base, tmp_path / "out", layers="1", max_steps=2, precision=precision)
    before, after = (load_file(folder / "model.safetensors") for folder in (base, tmp_path / "out"))
    changed = [name for name, weights in before.items() if not weights.float().equal(after[name])]
    assert changed and all(".layers.1." in name for name in changed)
