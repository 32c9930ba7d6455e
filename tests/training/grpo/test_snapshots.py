import json
import shutil

import pytest
import torch

import sotopia_env
from sotopia_env.core import rules
from sotopia_env.core.action import as_action
from sotopia_env.core.observation import observe

LEAGUE = {"scenario": "bargain", "max_turns": 2, "only": "agent_0", "league": 2, "draw": "hard", "beta": 0.0}


@pytest.mark.parametrize("lora", [4, 0])
def test_each_snapshot_plays_as_its_folder_does_and_the_league_resumes(train, policy, tmp_path, lora):
    played = []

    def reward(sample):
        played.append(sample)
        return len(sample.utterances[0].text) + sample.member

    options = LEAGUE | {"reward": reward, "lora": lora, "learning_rate": 0.05, "group": 2, "batch_size": 6}
    options |= {"constrain": False, "max_tokens": 4}
    whole = train("whole", max_steps=4, **options)
    met = {(each["step"] > 2, each["partner"]) for each in whole["samples"]}
    assert met == {(False, "step-0"), (True, "step-0"), (True, "step-2")}
    assert sum(each["groups"] for each in whole["league"].values()) == 12

    def reply(folder, episode):
        state = rules.start(episode.scenario, episode.seed, episode.max_turns)
        seen = observe(rules.play_round(state, next(episode.rounds())), 1)
        agent = f"hf:{folder}?max_tokens=4&constrain=false&prompt=compact"
        return as_action(sotopia_env.policy(agent)(seen)).text

    late = [each for each in played[12:] if len(each.episodes[0].turns) == 2]
    said = [list(each.episodes[0].rounds())[1][1].text for each in late]
    assert said == [reply(tmp_path / "whole/league" / each.partner, each.episodes[0]) for each in late]
    from_start = [reply(policy, each.episodes[0]) == text for each, text in zip(late, said, strict=True)]
    assert {each.partner for each, same in zip(late, from_start, strict=True) if not same} == {"step-2"}

    train("parts", max_steps=3, **options)
    parts = train("parts", max_steps=4, **options)
    assert (parts["samples"], parts["league"]) == (whole["samples"], whole["league"])
    torch.testing.assert_close(parts["weights"], whole["weights"], atol=0, rtol=0)
    shutil.rmtree(tmp_path / "parts/league/step-2")
    with pytest.raises(sotopia_env.InputError, match="step-2 is missing"):
        train("parts", max_steps=5, **options)


def test_the_command_mixes_snapshots_with_given_partners(cli, policy, tmp_path):
    given = (
        "--scenario split --max-turns 2 --league 1 --partner scripted:conceder --group 2 --max-steps 2 --max-tokens 4"
    )
    summary = json.loads(cli("train", "grpo", *given.split(), "--model", policy, "--out", tmp_path, "--json").stdout)
    assert (list(summary["league"]), summary["unrewarded"]) == (["scripted:conceder", "step-0", "step-1"], 0)
