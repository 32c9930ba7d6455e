import json
import shutil

import pytest
import torch

import sotopia_env
from sotopia_env.core import rules
from sotopia_env.core.action import as_action
from sotopia_env.core.observation import observe

pytestmark = pytest.mark.slow
LEAGUE = {"scenario": "bargain", "max_turns": 2, "only": "agent_0", "league": 2, "draw": "hard", "beta": 0.0}
LEAGUE |= {"learning_rate": 0.05, "group": 2, "batch_size": 6, "constrain": False, "max_tokens": 4}
played = []


def reward(sample):
    played.append(sample)
    return len(sample.utterances[0].text) + sample.member


def plays_as(folder, episode):
    """Whether `hf:FOLDER` would have answered as the partner did."""
    first, second = episode.rounds()
    seen = observe(rules.play_round(rules.start(episode.scenario, episode.seed, episode.max_turns), first), 1)
    reply = sotopia_env.policy(f"hf:{folder}?max_tokens=4&constrain=false&prompt=compact")(seen)
    return as_action(reply).text == second[1].text


def assert_snapshots_play_as_their_folders(start, out):
    """In the last two steps, where the policy has moved on from both."""
    late = [(each.partner, each.episodes[0]) for each in played[-12::2] if len(each.episodes[0].turns) == 2]
    assert {partner for partner, _ in late} == {"step-0", "step-2"}
    assert all(plays_as(out / "league" / partner, episode) for partner, episode in late)
    assert {partner for partner, episode in late if not plays_as(start, episode)} == {"step-2"}


def test_snapshots_of_an_adapter_join_the_pool_and_the_league_resumes(train, policy, tmp_path):
    options = LEAGUE | {"reward": reward}
    whole = train("whole", max_steps=4, **options)
    assert_snapshots_play_as_their_folders(policy, tmp_path / "whole")
    assert {each["partner"] for each in whole["samples"] if each["step"] <= 2} == {"step-0"}
    assert sum(each["groups"] for each in whole["league"].values()) == 12
    train("parts", max_steps=3, **options)
    parts = train("parts", max_steps=4, **options)
    assert (parts["samples"], parts["league"]) == (whole["samples"], whole["league"])
    torch.testing.assert_close(parts["weights"], whole["weights"], atol=0, rtol=0)
    shutil.rmtree(tmp_path / "parts/league/step-2")
    with pytest.raises(sotopia_env.InputError, match="step-2 is missing"):
        train("parts", max_steps=5, **options)


def test_snapshots_of_full_weights(train, policy, tmp_path):
    train(max_steps=4, lora=0, **LEAGUE, reward=reward)
    assert_snapshots_play_as_their_folders(policy, tmp_path / "out")


def test_the_command_mixes_snapshots_with_given_partners(cli, policy, tmp_path):
    given = (
        "--scenario split --max-turns 2 --league 1 --partner scripted:conceder --group 2 --max-steps 2 --max-tokens 4"
    )
    summary = json.loads(
        cli(
            "train", "grpo", *given.split(), "--eval-episodes", 2, "--model", policy, "--out", tmp_path, "--json"
        ).stdout
    )
    assert (list(summary["league"]), summary["unrewarded"]) == (["scripted:conceder", "step-0", "step-1"], 0)
