import pickle

import pytest

import sotopia_env
from sotopia_env.agents.catalog import load_agent


def echo(observation):
    return str(observation["seed"])


def own(observation, seed: int = 0):
    return f"{seed} {observation['seed']}"


@pytest.fixture
def observation():
    env = sotopia_env.env("split")
    env.reset(seed=0)
    return env.last()[0]


def test_a_seed_gives_any_kind_of_agent_draws_of_its_own(observation, serve):
    for name in ("scripted:random", f"py:{__file__}:echo", serve().model):
        agents = [load_agent(name + setting) for setting in ("", "?seed=1", "?seed=2", "?seed=2")]
        actions = [str(sotopia_env.policy(pickle.loads(pickle.dumps(each)))(observation)) for each in agents]
        assert len(set(actions)) == len({str(each.identity()) for each in agents}) == 3
        assert actions[2] == actions[3]


def test_a_policy_with_a_seed_parameter_keeps_it(observation):
    assert sotopia_env.policy(f"py:{__file__}:own?seed=7")(observation) == f"7 {observation['seed']}"


def test_a_seed_is_a_whole_number():
    with pytest.raises(sotopia_env.InputError, match="scripted:random: seed is 'x'"):
        load_agent("scripted:random?seed=x")
