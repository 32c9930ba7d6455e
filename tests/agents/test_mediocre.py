from statistics import fmean

import pytest

import sotopia_env
from benchmarks.games import payoffs, play
from sotopia_env.agents.scripted import load, mediocre_player, player
from sotopia_env.core.errors import InputError
from sotopia_env.scenarios.library import load_scenarios


def test_its_payoff_rises_with_its_skill_to_the_experts():
    none, usual, full, expert = (
        fmean(payoff for _, payoff in payoffs("persuade", policy, episodes=120))
        for policy in (mediocre_player(0), player("mediocre"), mediocre_player(1), player("expert"))
    )
    assert none + 0.3 < usual < full - 2
    assert full == expert


def test_it_seldom_ends_an_episode_early():
    scenarios, careless = load_scenarios("persuade"), mediocre_player(0)
    lengths = [len(play(scenarios.pick(seed), seed, 1, careless, careless, None).turns) for seed in range(60)]
    assert sum(length <= 6 for length in lengths) <= 6


def test_its_skill_is_checked_and_is_part_of_its_identity(tmp_path):
    assert load("scripted:mediocre", {"skill": "0.5"}).identity() != load("scripted:mediocre", {}).identity()
    for agent in ("scripted:mediocre?skill=2", "scripted:mediocre?skill=nan", "scripted:expert?skill=0.5"):
        with pytest.raises(InputError, match="skill"):
            sotopia_env.run("persuade", agent, tmp_path, episodes=1)
