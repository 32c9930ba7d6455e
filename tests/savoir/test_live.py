import io
import itertools
import threading
from dataclasses import replace
from unittest.mock import Mock

import gymnasium
import pytest

from benchmarks.batches import Counting, measure, play
from sotopia_env import BatchedEnv, InputError, Judge, PolicyError, export, policy, read_episodes, run
from sotopia_env.savoir import SavoirWrapper, credit, credit_episodes, live
from tests.chat_server import judging
from tests.samples import party

RANDOM = "scripted:random"
FAULTS = {
    "raised ZeroDivisionError": lambda actions: 1 / 0,
    r"returned \d+ actions for \d+ observations": lambda actions: actions[1:],
    "returned None for": lambda actions: None,
    "an action that cannot be used": lambda actions: [3] * len(actions),
}


class Faulty(Counting):
    def __init__(self, fault, at):
        super().__init__()
        self.fault, self.at = fault, at

    def batch(self, observations):
        assert threading.current_thread() is threading.main_thread()
        actions = super().batch(observations)
        return self.fault(actions) if len(self.sizes) == self.at else actions


def envs(size=4, **settings):
    return BatchedEnv(size, "bargain?no_deal=0", max_turns=6, **settings)


@pytest.mark.parametrize("settings", [{}, {"replay": "regenerate"}, {"method": "expected_utility"}], ids=str)
def test_credit_in_memory_is_that_of_a_run_with_any_kind_of_policy(tmp_path, settings):
    run("bargain?no_deal=0", RANDOM, tmp_path, episodes=3, max_turns=6)
    episodes, batched = list(read_episodes(tmp_path)), Counting()
    credit(tmp_path, budget=12, **settings)

    async def later(observation):
        return batched.play(observation)

    for policies in (RANDOM, batched, [later, batched]):
        found = credit_episodes(episodes, policies, budget=12, **settings)
        assert [each.credit for each in found] == [each["credit"] for each in export(tmp_path)]
    assert max(batched.sizes) > 6


@pytest.mark.slow
@pytest.mark.parametrize("wrapped", [False, True])
def test_the_mean_batch_for_64_episodes_is_at_least_64(wrapped):
    sizes = measure("bargain", wrapped=wrapped, only="agent_0", budget=20).sizes
    assert sum(sizes) / len(sizes) >= 64


def test_a_wrapped_batch_gives_each_episode_once_with_credit_for_the_seats_played():
    partners = {"agent_1": "scripted:hardliner"}
    found = play(SavoirWrapper(envs(partners=partners), {"agent_0": Counting()}, budget=8), 10)
    plain = play(envs(partners=partners), 10)
    assert found == credit_episodes(plain, [RANDOM, "scripted:hardliner"], budget=8, only="agent_0")


def test_one_policy_does_not_take_the_seat_of_a_partner():
    partners, both = {"agent_1": "scripted:hardliner"}, [RANDOM, "scripted:hardliner"]
    plain = play(envs(partners=partners), 10)
    expected = credit_episodes(plain, both, budget=8, only="agent_0")
    assert play(SavoirWrapper(envs(partners=partners), RANDOM, budget=8), 10) == expected
    assert play(SavoirWrapper(envs(partners=partners), [RANDOM], budget=8), 10) != expected
    assert credit_episodes(plain, RANDOM, budget=8, only="agent_0") == expected
    with pytest.raises(InputError, match="agent_1 was played by 'py:mine"):
        credit_episodes([replace(plain[0], agents={"agent_0": "", "agent_1": "py:mine.py:act"})], RANDOM, budget=8)
    with pytest.warns(UserWarning, match="a policy for each seat"):
        credit_episodes([replace(plain[0], agents={"agent_0": "one", "agent_1": "other"})], RANDOM, budget=8)
    single = SavoirWrapper(gymnasium.make("sotopia_env/Social-v0", partner=both[1], max_turns=6), RANDOM, budget=8)
    single.reset(seed=0)
    while not single.step("Hello.")[2]:
        pass
    assert [single.episode()] == credit_episodes([single.episode()], both, budget=8, only="agent_0")


def test_a_person_is_not_asked_to_play_rollouts(monkeypatch):
    monkeypatch.setattr("sys.stdin", typed := io.StringIO("Hello.\nUnread."))
    single = SavoirWrapper(gymnasium.make("sotopia_env/Social-v0", partner="human", max_turns=2), RANDOM)
    single.reset(seed=0)
    assert single.step("Hello.")[4]["credit"] and typed.read() == "Unread."


def test_one_malformed_action_costs_one_rollout():
    calls, sound = itertools.count(), policy(RANDOM)
    with pytest.warns(UserWarning, match="1 rollouts are left out.*an action is a str or a dict"):
        found = credit_episodes(play(envs(), 3), lambda seen: None if next(calls) == 5 else sound(seen))
    assert all(each.credit for each in found)


def test_held_episodes_outlast_an_interruption(monkeypatch):
    wrapped, leave = SavoirWrapper(envs(2), RANDOM, budget=8), [{"type": "leave"}] * 2
    wrapped.reset(seed=0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(live, "biased_agents", Mock(side_effect=[[], KeyboardInterrupt]))
        wrapped.step(leave)
    resumed = wrapped.step(leave)
    wrapped.reset(seed=0)
    assert resumed == wrapped.step(leave) and [bool(each.credit) for each in resumed[1]] == [True, True]


def test_held_episodes_can_be_taken_early_and_are_not_dropped_in_silence():
    wrapped = SavoirWrapper(envs(2), RANDOM, budget=8)
    for take in (True, False):
        wrapped.reset(seed=0)
        assert wrapped.step([{"type": "leave"}, "Hello."])[1] == []
        assert not take or [bool(each.credit) for each in wrapped.score()] == [True]
    with pytest.warns(UserWarning, match="drops 1 ended"):
        wrapped.reset()


@pytest.mark.parametrize("message", FAULTS)
def test_a_batch_policy_that_fails_loses_no_credit_and_repeats_no_other_batch(monkeypatch, message):
    monkeypatch.setattr(live, "WAITING_CALLS", 1)
    episodes, sound = play(envs(), 3), Counting()
    expected = credit_episodes(episodes, sound, budget=8)
    faulty = Faulty(FAULTS[message], len(sound.sizes))
    with pytest.raises(PolicyError, match=message) as failure:
        credit_episodes(episodes, faulty, budget=8)
    assert failure.value.episodes == [*expected[:2], episodes[2]]
    assert failure.value.resume() == expected
    assert faulty.sizes == [*sound.sizes, sound.sizes[-1]]


@pytest.mark.parametrize("role", ["partner", "rollouts"])
def test_a_step_whose_batch_failed_can_be_repeated(role):
    def make(player):
        return envs(partners={"agent_1": player}) if role == "partner" else SavoirWrapper(envs(), player, budget=8)

    sound, faulty = Faulty(None, 0), Faulty(lambda _: [], 2)
    expected, batched, failures = play(make(sound), 6), make(faulty), 0
    observations, episodes = batched.reset(seed=0, episodes=6)
    while observations:
        try:
            observations, ended = batched.step([sound.play(each) for each in observations])
            episodes += ended
        except PolicyError:
            failures += 1
    assert (episodes, failures, len(faulty.sizes)) == (expected, 1, len(sound.sizes) + 1)
    assert sound.sizes[0] > 1


def test_episodes_that_cannot_be_credited_do_not_sink_the_rest():
    good, failed, doomed = play(envs(), 3)
    failed, briefings = replace(failed, status="failed"), doomed.start().setup.briefings

    def picky(observation):
        if observation["briefing"] in briefings:
            raise ConnectionError("down")
        return "Hello."

    with pytest.warns(UserWarning, match="1 episodes have no credit.*ConnectionError"):
        found = credit_episodes([failed, doomed, good], picky, budget=8)
    assert [bool(each.credit) for each in found] == [False, False, True]
    assert credit_episodes([], picky) == []
    with pytest.raises(InputError, match="list of Episode"):
        credit_episodes(good, picky)


def test_an_open_scenario_is_judged_anew_by_a_judge_that_did_not_score_it(serve):
    first, second = (serve(judging(lambda *_, score=score: score)) for score in (3, 7))
    episodes = play(BatchedEnv(1, party(), max_turns=2, judge=Judge(first.model, "goal")), 1)
    with pytest.raises(InputError, match="judge=MODEL"):
        credit_episodes(episodes, RANDOM)
    for judge, score in ((f"{first.model}", 3), (second.model.replace("@", "-other@"), 7)):
        (found,) = credit_episodes(episodes, RANDOM, judge=Judge(judge, "goal"), budget=4, only="agent_0")
        assert (found.credit["agent_0"]["full"], found.credit["agent_0"]["empty"]) == (score, score)


def test_an_object_with_only_batch_plays_a_stored_run(tmp_path):
    run("bargain", Counting(), tmp_path / "batch", episodes=1)
    run("bargain", RANDOM, tmp_path / "plain", episodes=1)
    assert next(export(tmp_path / "batch"))["turns"] == next(export(tmp_path / "plain"))["turns"]
