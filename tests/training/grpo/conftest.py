import json

import pytest

from tests.training.small_model import make_small_model

pytest.importorskip("trl")


@pytest.fixture(scope="session")
def policy(tmp_path_factory):
    """A tiny model that often ends its turn. Its padding token is its end-of-turn token."""
    from transformers import AutoModelForCausalLM

    folder = make_small_model(tmp_path_factory.mktemp("policy"), tie_word_embeddings=False, initializer_range=0.1)
    model = AutoModelForCausalLM.from_pretrained(folder).requires_grad_(False)
    assert model.config.pad_token_id == model.config.eos_token_id
    model.get_input_embeddings().weight[:, 0] = 2
    model.get_output_embeddings().weight[model.config.eos_token_id, 0] = 2.4
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def played(tmp_path_factory):
    from sotopia_env.runs.episodes import run

    folder = tmp_path_factory.mktemp("played") / "run"
    run("bargain", ["scripted:hardliner", "scripted:conceder"], folder, episodes=8, max_turns=4, progress=False)
    return folder


@pytest.fixture
def train(policy, tmp_path):
    """Runs a small GRPO. Beside the summary, it gives the folder's samples, history and weights."""
    from safetensors.torch import load_file

    from sotopia_env.training import train_grpo

    def call(out="out", model=policy, **options):
        small = {"group": 4, "max_steps": 1, "max_tokens": 8, "prompt": "compact", "lora": 4, "precision": "float32"}
        folder, quiet = tmp_path / out, {"progress": False} | ({"eval_episodes": 0} if options.get("scenario") else {})
        return train_grpo(model, folder, **small | quiet | options) | {
            "samples": [json.loads(line) for line in (folder / "samples.jsonl").read_text().splitlines()],
            "history": [entry for entry in json.loads((folder / "history.json").read_text()) if "loss" in entry],
            "weights": load_file(folder / "model.safetensors"),
        }

    return call


@pytest.fixture
def batches(monkeypatch):
    """What TRL's loss is given, pass by pass."""
    from trl import GRPOTrainer

    seen, own = [], GRPOTrainer.compute_loss

    def spy(self, model, inputs, *rest, **named):
        seen.append(inputs)
        return own(self, model, inputs, *rest, **named)

    monkeypatch.setattr(GRPOTrainer, "compute_loss", spy)
    return seen
