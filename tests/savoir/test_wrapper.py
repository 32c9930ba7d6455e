import copy
import pickle

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test

import sotopia_env
from sotopia_env import InputError, ModelError, policy
from sotopia_env.savoir import SavoirWrapper, credit, dense_rewards
from tests.chat_server import Status, judging
from tests.samples import finish, party

pytestmark = pytest.mark.filterwarnings("ignore:Action space for each", "ignore:.*different from the unwrapped")
PLAYER = "scripted:conceder"
POLICIES = {"agent_0": PLAYER, "agent_1": policy(PLAYER)}
GAME = {"scenario": "bargain?no_deal=0", "max_turns": 10}


def aec(seed, **settings):
    env = SavoirWrapper(sotopia_env.env(**GAME), POLICIES, **settings)
    env.reset(seed=seed)
    return env, finish(env, policy(PLAYER))


@pytest.mark.parametrize("replay", ["in_place", "keep_replies", "regenerate"])
def test_the_three_apis_pay_v_all_with_the_credit_of_an_export(tmp_path, replay):
    sotopia_env.run(agents=PLAYER, out=tmp_path, episodes=1, **GAME)
    credit(tmp_path, replay=replay)
    (exported,) = sotopia_env.export(tmp_path)
    expected, seed = exported["credit"]["agent_1"], exported["seed"]

    finals = [aec(seed, replay=replay)[1]["agent_1"]]
    env = SavoirWrapper(sotopia_env.parallel_env(**GAME), POLICIES, replay=replay)
    observations, _ = env.reset(seed=seed)
    while env.agents:
        observations, rewards, _, _, infos = env.step({a: policy(PLAYER)(seen) for a, seen in observations.items()})
    finals.append((rewards["agent_1"], infos["agent_1"]))
    single = gymnasium.make("sotopia_env/Social-v0", partner=PLAYER, agent="agent_1", **GAME)
    env = SavoirWrapper(single, {"agent_1": PLAYER}, replay=replay)
    (observation, _), done = env.reset(seed=seed), False
    while not done:
        observation, reward, done, _, info = env.step(policy(PLAYER)(observation))
    for final, last in (*finals, (reward, info)):
        assert last["credit"] == expected
        assert final == pytest.approx(expected["empty"] + sum(expected["values"]))


def test_wrapped_apis_still_conform():
    api_test(SavoirWrapper(sotopia_env.env(max_turns=4), PLAYER), num_cycles=10)
    parallel_api_test(SavoirWrapper(sotopia_env.parallel_env("committee", max_turns=6), PLAYER), num_cycles=10)
    check_env(
        SavoirWrapper(gymnasium.make("sotopia_env/Social-v0", max_turns=4), PLAYER),
        skip_render_check=True,
        skip_close_check=True,
    )


@pytest.mark.parametrize("fork", [lambda env: env.fork(), copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_is_wrapped_and_independent(fork):
    env = SavoirWrapper(sotopia_env.env(**GAME), POLICIES)
    env.reset(seed=0)
    env.step("Hello.")
    there = finish(fork(env), policy(PLAYER))
    assert len(env.episode().turns) == 1
    assert "credit" in there["agent_0"][1] and there == finish(env, policy(PLAYER))


def test_dense_rewards_of_the_last_episode_and_none_after_a_reset():
    env, last = aec(3, only="agent_1")
    assert [row["reward"] for row in dense_rewards(env.episode())] == last["agent_1"][1]["credit"]["values"]
    assert "credit" not in last["agent_0"][1]
    env.reset(seed=3)
    with pytest.raises(InputError, match="no credit"):
        dense_rewards(env.episode())


def test_an_open_scenario_needs_a_judge_and_failed_rollouts_raise(serve):
    with pytest.raises(InputError, match="judge=MODEL"):
        SavoirWrapper(sotopia_env.env(party()), PLAYER)
    judge, player = (
        serve(judging(lambda a, d, prompt: 6 * (d == "goal" and "please" in prompt))),
        serve(lambda _: Status(400)),
    )
    env = SavoirWrapper(sotopia_env.env(party(), max_turns=1, judge=judge.model), player.model, budget=4)
    env.reset()
    with pytest.raises(ModelError, match="HTTP 400"):
        env.step("please")
    player.reply = lambda _: "hm"
    env.score()
    assert (env.last()[1], env.last()[4]["credit"]["values"]) == (6, pytest.approx([6]))


def test_credit_that_many_failed_rollouts_would_bias_is_refused():
    faults = [ConnectionError("down")] * 8

    def shaky(observation):
        if faults:
            raise faults.pop()
        return policy(PLAYER)(observation)

    env = SavoirWrapper(sotopia_env.env(**GAME), shaky, only=["agent_0"])
    env.reset(seed=0)
    with pytest.raises(ModelError, match=r"8 of \d+ rollouts failed, so the rest would bias it"):
        finish(env, policy(PLAYER))
    assert env.score().credit["agent_0"]["failed"] == 0


def test_a_wrapper_for_games_refuses_an_open_scenario():
    env = SavoirWrapper(sotopia_env.env(**GAME), PLAYER)
    env.reset(options={"scenario": party()})
    with pytest.raises(InputError, match="made for games"):
        finish(env, lambda _: "Hello.")


def test_a_policy_that_raises_once_loses_one_rollout():
    faults = [ConnectionError("down")]

    def shaky(observation):
        if faults:
            raise faults.pop()
        return policy(PLAYER)(observation)

    env = SavoirWrapper(sotopia_env.env(**GAME), shaky, only=["agent_0"])
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="ConnectionError"):
        assert finish(env, policy(PLAYER))["agent_0"][1]["credit"]["failed"] == 1
