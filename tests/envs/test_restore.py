import gymnasium
import pytest

import sotopia_env
from sotopia_env import InputError

GAMES = ["bargain", "bargain?order=simultaneous", "committee?order=random", "commons", "werewolf"]
POLICY = sotopia_env.policy("scripted:expert")


def finish(env, policy=POLICY):
    """Play an AEC episode to its end, and give each agent's sum of rewards."""
    paid = dict.fromkeys(env.agents, 0.0)
    for agent in env.agent_iter():
        observation, reward, terminated, *_ = env.last()
        paid[agent] += reward
        env.step(None if terminated else policy(observation))
    return paid


def played(game, policy=POLICY):
    env = sotopia_env.env(game)
    env.reset(seed=3)
    finish(env, policy)
    return env.episode()


@pytest.mark.parametrize("game", GAMES)
def test_from_any_turn_the_same_policies_play_the_same_episode(game):
    episode, env = played(game), sotopia_env.env(game, split="test", max_turns=9)
    for turn in range(0, len(episode.turns), 1 + len(episode.turns) // 12):
        env.reset(options={"episode": episode, "turn": turn})
        assert env.agent_selection == episode.turns[turn]["agent"]
        finish(env)
        assert env.episode() == episode


def test_the_rewards_after_a_restore_are_what_was_still_to_be_paid():
    episode, env = played("commons"), sotopia_env.env("commons")
    env.reset(options={"episode": episode, "turn": len(episode.turns) - 1})
    before = dict(zip(env.agents, env.state().stage.paid, strict=True))
    assert min(before.values()) > 0
    assert {agent: paid + before[agent] for agent, paid in finish(env).items()} == pytest.approx(episode.rewards)


def test_a_seed_keeps_the_past_and_changes_the_draws():
    random = sotopia_env.policy("scripted:random")
    episode, env, ends = played("bargain"), sotopia_env.env("bargain"), []
    for seed in (0, 1, 0):
        env.reset(seed=seed, options={"episode": episode, "turn": 2})
        finish(env, random)
        assert env.episode().turns[:2] == episode.turns[:2]
        ends.append(env.episode().turns)
    assert ends[0] == ends[2] != ends[1]


def test_the_parallel_and_gymnasium_apis_restore_too():
    episode = played("bargain")
    observations, infos = sotopia_env.parallel_env("bargain").reset(options={"episode": episode, "turn": 3})
    assert infos["agent_1"]["active"] and observations["agent_1"]["turn"] == 3
    env = gymnasium.make("sotopia_env/Social-v0", partner="scripted:expert")
    observation, _ = env.reset(options={"episode": episode, "turn": 1})
    assert [turn["text"] for turn in observation["history"]] == [turn["text"] for turn in episode.turns[:2]]


def test_an_episode_in_progress_goes_on_where_it_stands():
    env, other = sotopia_env.env("bargain"), sotopia_env.env("bargain")
    env.reset(seed=0)
    env.step("Hello.")
    other.reset(options={"episode": env.episode()})
    assert other.last() == env.last()


def test_what_cannot_be_restored_is_refused_and_the_episode_in_play_is_kept():
    episode, env = played("bargain"), sotopia_env.env("bargain")
    env.reset(seed=0)
    state = env.state()
    for options, message in [
        ({"episode": episode}, "from 0 to"),
        ({"episode": episode, "turn": -1}, "from 0 to"),
        ({"episode": episode, "turn": "2"}, "from 0 to"),
        ({"episode": episode.to_json(), "turn": 0}, "give an Episode"),
        ({"turn": 1}, "give an Episode"),
        ({"episode": played("werewolf"), "turn": 0}, "was made for 2"),
    ]:
        with pytest.raises(InputError, match=message):
            env.reset(options=options)
    assert env.state() is state
