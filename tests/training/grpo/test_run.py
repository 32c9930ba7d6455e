import json
from statistics import fmean

import pytest
import torch
from click.testing import CliRunner
from safetensors.torch import load_file

import sotopia_env
from sotopia_env.agents.catalog import policy as load_policy
from sotopia_env.cli.train import grpo as command
from sotopia_env.core.errors import InputError, RunStopped

pytestmark = pytest.mark.slow


def offers(sample):
    return sample.utterances[0].text.startswith("[offer")


def assert_same_weights(first, second, atol=0.0):
    torch.testing.assert_close(first, second, atol=atol, rtol=0)


def test_the_rewarded_reply_becomes_likelier_and_the_folder_plays(train, played, tmp_path):
    result = train(runs=played, reward=offers, group=8, max_steps=8, max_tokens=3, lora=0, learning_rate=0.02, beta=0.0)
    rewards = [entry["reward"] for entry in result["history"]]
    assert rewards[0] < 0.5
    assert fmean(rewards[-2:]) > 0.9
    env = sotopia_env.env("bargain")
    env.reset(seed=1)
    assert load_policy(f"hf:{tmp_path / 'out'}?max_tokens=12")(env.last()[0])["move"]["kind"] == "offer"


def test_the_end_of_a_turn_is_learned_though_it_is_the_padding_token(train, played):
    def ends(sample):
        return sample.utterances[0].text == ""

    options = {"constrain": False, "max_tokens": 1, "lora": 0, "learning_rate": 0.03, "beta": 0.0}
    rewards = [e["reward"] for e in train(runs=played, reward=ends, group=16, max_steps=8, **options)["history"]]
    assert 0 < rewards[0] < 0.6
    assert rewards[-1] > 0.9


def test_a_sample_with_no_reward_is_out_of_the_baseline_and_the_loss(train, played, batches):
    with pytest.warns(UserWarning, match="no reward"):
        result = train(runs=played, reward=lambda sample: [4, None, 6, 8][sample.member])
    (batch,) = batches
    assert batch["advantages"].tolist() == pytest.approx([-1, 0, 0, 1] * 2, abs=1e-3)
    assert (batch["completion_mask"] * batch["tool_mask"]).any(1).tolist() == [True, False, True, True] * 2
    assert (result["reward"]["first"], result["unrewarded"]) == (6, 0.25)


@pytest.mark.filterwarnings("ignore:a sample has no reward")
def test_training_stops_if_nothing_is_rewarded(train, played):
    with pytest.raises(RunStopped, match="3 steps"):
        train(runs=played, reward=lambda sample: None, max_steps=5, max_tokens=2, progress=True)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_equal_rewards_are_reported_and_change_no_weight(train, policy, played, precision):
    with pytest.warns(UserWarning, match="equal in 8 of the last 8"):
        result = train(runs=played, reward=lambda _: 3.3, group=3, batch_size=24, max_tokens=2, precision=precision)
    assert result["equal_groups"] == result["history"][0]["equal_groups"] == 1
    assert_same_weights(result["weights"], load_file(policy / "model.safetensors"))


@pytest.mark.parametrize("lora", [4, 0])
def test_the_kl_is_from_the_start_under_the_samplers_distribution(train, policy, played, lora):
    result = train(
        runs=played, reward=lambda s: s.member, max_steps=2, temperature=0.6, learning_rate=0.01, lora=lora, layers="1"
    )
    first, second = result["history"]
    assert first["kl"] == pytest.approx(0, abs=1e-7)
    assert second["kl"] > 1e-4
    assert max(first["sampler_gap"], second["sampler_gap"]) < 1e-4
    start = load_file(policy / "model.safetensors")
    changed = [name for name, weights in result["weights"].items() if not weights.equal(start[name])]
    assert {name.split(".")[2] for name in changed} == {"1"}


class League:
    def __init__(self, fails_at=None):
        self._told, self._fails_at = [], fails_at

    def pick(self, seed):
        if len(self._told) == self._fails_at:
            raise KeyboardInterrupt
        return ["scripted:conceder", "self", "scripted:hardliner"][len(self._told) // 2 % 3]

    def tell(self, partner, rewards):
        self._told.append((partner, rewards))

    def identity(self):
        return "in turn"


def test_a_resumed_run_equals_an_unbroken_one(train):
    options = {"scenario": "bargain", "max_turns": 2, "reward": lambda s: s.member, "max_steps": 4, "save_steps": 2}
    options |= {"batch_size": 2, "accumulation": 2, "group": 2}
    whole = train("whole", partner=(first := League()), **options)
    with pytest.raises(KeyboardInterrupt):
        train(partner=League(fails_at=6), **options)
    resumed = train(partner=(second := League()), **options)
    assert resumed["samples"] == whole["samples"]
    assert first._told == second._told
    assert [partner for partner, _ in first._told[:6:2]] == ["scripted:conceder", "self", "scripted:hardliner"]
    assert_same_weights(resumed["weights"], whole["weights"])
    with pytest.raises(InputError, match="another training"):
        train(partner=League(), **options | {"temperature": 0.5})
    assert train("other", partner=League(), **options | {"seed": 1, "max_steps": 1})["samples"] != whole["samples"][:4]


def test_the_command_plays_episodes_against_a_pool(policy, tmp_path):
    given = "--scenario split --max-turns 2 --partner self --partner scripted:conceder --group 2 --max-steps 1 --json"
    given += " --max-tokens 4 --eval-episodes 0"
    result = CliRunner().invoke(command, [*given.split(), "--model", str(policy), "--out", str(tmp_path / "out")])
    assert result.exit_code == 0, result.exception
    assert json.loads(result.stdout)["unrewarded"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scenario": None}, "either runs"),
        ({"league": 0}, "league is 0"),
        ({"draw": "hardest"}, "Did you mean 'hard'"),
        ({"group": 1}, "group is 1"),
        ({"temperature": 0}, "temperature"),
        ({"beta": float("nan")}, "beta"),
        ({"batch_size": 6}, "multiple of the group"),
        ({"split": "test"}, "test or validation split"),
        ({"only": "agent_5"}, "unknown agent"),
        ({"partner": []}, "pool"),
        ({"rollouts": 2}, "no effect"),
        ({"rollouts": 1, "advantage": "shapley"}, "2 or more"),
        ({"advantage": "value", "reward": len}, "use advantage outcome"),
        ({"scenario": None, "questions": "tom-hard", "advantage": "value"}, "advantage has no effect"),
        (
            {"split": "validation", "allow_test": True, "eval_partner": "scripted:random", "eval_episodes": 2},
            "does not",
        ),
        ({"scenario": None, "questions": "tom-hard", "draw": "hard"}, "draw has no effect"),
        ({"reward": "no-such-folder"}, "reward model's folder"),
        ({"weights": "charm=1"}, "unknown dimension"),
        ({"prompt": "brief"}, "unknown prompt"),
        ({"learning_rat": 1}, "learning_rate"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(train, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        train(**{"scenario": "bargain"} | options)
    assert not (tmp_path / "out").exists()


LIMITS = {"words": 3}


class Limited:
    """A reward, and a policy."""

    def __call__(self, given):
        return "No " * LIMITS["words"] if isinstance(given, dict) else given.member % LIMITS["words"]


class Picky:
    def pick(self, seed):
        return "scripted:conceder" if LIMITS["words"] == 3 else "self"

    def tell(self, partner, rewards):
        pass


@pytest.mark.parametrize(
    ("role", "kind"), [("reward", Limited), ("partner", Limited), ("follower", Limited), ("partner", Picky)]
)
def test_a_folder_is_not_reused_after_a_global_of_a_users_object_has_changed(train, played, role, kind, monkeypatch):
    def again():
        return train(runs=played, group=2, **{role: kind()})["seconds_a_step"]

    assert again() == again()
    monkeypatch.setitem(LIMITS, "words", 9)
    with pytest.raises(InputError, match="is not as it was"):
        again()
