"""The right rewards reach the trainer, from each source."""

from dataclasses import replace
from statistics import fmean
from unittest.mock import Mock

import pytest

from sotopia_env.agents.catalog import policy as load_policy
from sotopia_env.agents.prompt import chat
from sotopia_env.core.episode import record
from sotopia_env.core.errors import FatalModelError, InputError, ModelError
from sotopia_env.runs.episodes import run
from sotopia_env.training.grpo import Sample, Utterance, rewards
from sotopia_env.training.reward import train_reward_model
from sotopia_env.training.scorer import RewardModel
from tests.chat_server import Status, judging
from tests.games.phased import Pack

pytestmark = pytest.mark.slow
RENT = """
id: rent
setting: A kitchen.
characters: [{name: Ana, goal: Get the rent.}, {name: Bo, goal: Win time.}]
"""


@pytest.fixture
def samples(monkeypatch):
    """Every sample, as it leaves its reward."""
    seen = []
    for kind in (rewards.OutcomeReward, rewards.Learned, rewards.Custom):

        def spy(self, given, calls, own=kind.__call__):
            seen.extend(scored := own(self, given, calls))
            return scored

        monkeypatch.setattr(kind, "__call__", spy)
    return seen


def assert_advantages_follow(batch, values):
    for start in range(0, len(values), 4):
        group = batch["advantages"].new_tensor(values[start : start + 4])
        expected = (group - group.mean()) / (group.std() + 1e-4)
        assert batch["advantages"][start : start + 4].tolist() == pytest.approx(expected.tolist(), abs=0.02)
    assert batch["advantages"].any()


def test_a_reward_model_scores_each_reply_in_its_own_style(
    train, policy, played, samples, batches, tmp_path, monkeypatch
):
    train_reward_model(played, policy, tmp_path / "rm", by="reward", prompt="full", max_steps=1, progress=False)
    with pytest.raises(InputError, match="no better than a constant"):
        train(runs=played, reward=tmp_path / "rm")
    monkeypatch.setattr("sotopia_env.training.reward.is_constant", lambda _: False)
    train(runs=played, reward=tmp_path / "rm")
    turns = [sample.utterances[0] for sample in samples]
    scores = RewardModel(tmp_path / "rm").score([chat(t.observation, "full") for t in turns], [t.text for t in turns])
    assert_advantages_follow(batches[0], scores)
    assert not any(sample.episodes for sample in samples)
    with pytest.raises(InputError, match="single turns"):
        train("other", scenario="bargain", reward=tmp_path / "rm")


def test_a_reward_model_reads_only_what_a_thinker_says_aloud(monkeypatch, tmp_path):
    model = Mock(score=Mock(return_value=[1.0]))
    monkeypatch.setattr(rewards, "RewardModel", lambda _: model)
    reply = Utterance([], "<thinking>Cues: none.</thinking><answer>[accept] Yes.</answer>", (), (), (), None)
    rewards.Learned(tmp_path, "stages")([Sample(0, 0, "agent_0", (reply,))], None)
    model.score.assert_called_once_with([[]], ["[accept] Yes."])


def test_rollouts_play_the_sampled_turn_and_share_their_seeds(train, played, samples, batches):
    seeds = []

    def partner(observation, act=load_policy("scripted:conceder")):  # noqa: B008
        seeds.append(observation["seed"])
        return act(observation)

    train(runs=played, only="agent_0", partner=partner, follower="scripted:conceder", rollouts=2, max_tokens=12)
    for sample in samples:
        (turn,) = sample.utterances
        assert len(sample.episodes) == 2
        for episode in sample.episodes:
            assert episode.turns[turn.observation["turn"]].get("move") == turn.action.get("move")
            assert episode.agents == {"agent_0": "scripted:conceder", "agent_1": "partner"}
    assert_advantages_follow(batches[0], [fmean(e.rewards["agent_0"] for e in s.episodes) for s in samples])
    assert 2 < len(set(seeds)) <= 2 * 2 * 2 < len(seeds)  # groups, rollouts, and the partner's turns


@pytest.mark.parametrize(
    ("order", "partner", "only", "seats"),
    [
        ("round_robin", "scripted:conceder", None, ["0", "1"]),
        ("simultaneous", "self", None, ["01", "10"]),
        ("round_robin", "self", "agent_0", ["0", "0"]),
    ],
)
def test_a_group_starts_alike_and_the_policys_seats_are_trained(train, samples, batches, order, partner, only, seats):
    result = train(scenario=f"bargain?order={order}", partner=partner, only=only, max_turns=4, max_tokens=12)
    rows = [[each for each in samples if (each.group, each.member) == divmod(at, 4)] for at in range(8)]
    assert ["".join(each.agent[-1] for each in row) for row in rows] == [seats[0]] * 4 + [seats[1]] * 4
    assert len({(row[0].episodes[0].scenario.id, row[0].episodes[0].seed) for row in rows[:4]}) == 1
    assert rows[0][0].episodes[0].scenario.id != rows[4][0].episodes[0].scenario.id
    assert len({each.text for row in rows[:4] for each in row[0].utterances[:1]}) > 1
    for sample in samples:
        assert len(sample.utterances) == sum(turn["agent"] == sample.agent for turn in sample.episodes[0].turns)
        assert sample.reward == sample.episodes[0].rewards[sample.agent]
    (batch,) = batches
    mask, said = (batch["completion_mask"] * batch["tool_mask"]).bool(), [u for s in samples for u in s.utterances]
    assert batch["completion_ids"][mask].tolist() == [token for each in said for token in each.token_ids]
    by_turn = [advantage for entry in result["samples"] for advantage in entry["advantages"]]
    by_token = [advantage for each, advantage in zip(said, by_turn, strict=True) for _ in each.token_ids]
    assert batch["advantages"][mask].tolist() == pytest.approx(by_token)
    assert partner == "self" or any(by_token)  # Two tiny models never agree, and always earn the same.
    assert result["history"][0]["episodes"] == 8
    turns = sum(len(row[0].episodes[0].turns) for row in rows)
    assert result["history"][0]["model_calls"] == (turns if partner == "self" else len(said))


def test_a_pool_is_drawn_from_for_each_group(train):
    pool = ["scripted:conceder", "scripted:hardliner"]
    result = train(scenario="bargain", max_turns=2, partner=pool, group=2, batch_size=16)
    drawn = {(entry["group"], entry["partner"]) for entry in result["samples"]}
    assert len(drawn) == 8
    assert {partner for _, partner in drawn} == set(pool)


def test_a_failed_partner_costs_its_own_sample_alone(train):
    calls = iter(range(99))

    def partner(observation):
        if next(calls) == 0:
            raise ModelError("the server is gone")
        return "No."

    with pytest.warns(UserWarning, match="the server is gone"):
        result = train(scenario="bargain", max_turns=2, partner=partner, only="agent_1")
    assert sorted(entry["reward"] is None for entry in result["samples"]) == [False] * 7 + [True]


@pytest.mark.parametrize("seat", ["partner", "follower"])
def test_a_refused_call_is_no_turn_and_a_silent_server_stops_the_training(train, serve, played, seat):
    refused = {"content": "[accept] Fine", "finish_reason": "content_filter"}
    server = serve(lambda request: refused if len(server.requests) == 1 else "[say] Well?")
    options = {"runs": played, "partner": lambda observation: "Well?", seat: server.model, "batch_size": 16}
    with pytest.warns(UserWarning, match="content_filter"):
        assert [entry["reward"] for entry in train(**options)["samples"]].count(None) == 1
    server.reply = lambda request: ""
    with pytest.raises(FatalModelError, match="said nothing"):
        train("silent", **options)
    server.reply = lambda request: "[say] Well?"
    assert train("silent", **options)["unrewarded"] == 0


@pytest.mark.parametrize("whole", [True, False])
def test_a_judge_scores_open_scenarios(train, serve, samples, tmp_path, whole):
    (file := tmp_path / "rent.yaml").write_text(RENT)
    run(file, "scripted:conceder", tmp_path / "run", episodes=1, max_turns=2, progress=False)
    options = {"scenario": file, "max_turns": 2} if whole else {"runs": tmp_path / "run"}
    with pytest.raises(InputError, match="judge"):
        train(**options)
    verdict = judging(lambda agent, dimension, _: {"agent_0": 8, "agent_1": 3}[agent] if dimension == "goal" else 0)
    server = serve(lambda request: Status(400) if len(server.requests) == 1 else verdict(request))
    with pytest.warns(UserWarning, match="no reward"):
        train(**options, judge=server.model, partner="scripted:conceder")
    assert {(sample.agent, sample.reward) for sample in samples if not sample.error} == {("agent_0", 8), ("agent_1", 3)}
    assert [sample.reward for sample in samples if sample.error] == [None]


def test_an_episode_may_end_before_the_policys_turn(train):
    result = train(scenario="bargain", only="agent_1", partner=lambda observation: {"type": "leave"})
    assert all(entry["replies"] == [] for entry in result["samples"])
    assert result["history"][0]["grad_norm"] == 0


def test_what_a_users_function_may_return(train, played, samples):
    async def later(sample):
        return [True, 2.5, float("nan"), None][sample.member]

    with pytest.warns(UserWarning, match="no reward"):
        train(runs=played, reward=later)
    assert [sample.reward for sample in samples[:4]] == [1, 2.5, None, None]
    with pytest.raises(InputError, match="Return a number"):
        rewards.Custom(lambda sample: "good")([replace(samples[0], reward=None)], None)


@pytest.mark.parametrize("stored", [False, True])
def test_the_rollouts_of_a_phased_game_replay_from_their_records(train, samples, tmp_path, stored):
    if stored:
        run(Pack, "scripted:random", tmp_path / "run", episodes=2, max_turns=4, progress=False)
    source = {"runs": tmp_path / "run", "rollouts": 1, "follower": "scripted:random"}
    train(**source if stored else {"scenario": Pack, "max_turns": 4}, partner="scripted:random")
    episodes = [episode for sample in samples for episode in sample.episodes]
    assert episodes and all(each.narration for each in episodes)
    assert all(record(each.state(), agents=each.agents) == each for each in episodes)
