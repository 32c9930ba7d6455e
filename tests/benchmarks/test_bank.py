"""The bank's count of calls is the count that credit really makes."""

import sotopia_env
from benchmarks import credit
from sotopia_env.core.seeds import unit
from sotopia_env.envs.lockstep import Lockstep
from sotopia_env.savoir import credit_episodes
from sotopia_env.savoir.methods import Method


def test_a_bank_counts_the_calls_of_the_tree(tmp_path):
    calls = []

    def talk(observation):  # no two seeds give one text, as with a model
        calls.append(observation)
        return f"[say] {unit(observation['seed'], 0)}"

    sotopia_env.run("persuade", [talk, talk], tmp_path, episodes=1, max_turns=8)
    (episode,) = sotopia_env.read_episodes(tmp_path)
    bank = Lockstep(credit.play_bank(episode, [talk, talk], 2)).run()
    calls.clear()
    credit_episodes([episode], [talk, talk], only="agent_0")
    figures = credit.trial(bank, Method().plan(4, episode.seed), own_seeds=False)
    assert figures[credit.IN_A_TREE] == len(calls) < figures[credit.FROM_THE_PREFIX] < figures[credit.FROM_THE_START]
    assert figures[credit.OWN_IN_A_TREE] == sum(seen["agent"] == "agent_0" for seen in calls)
