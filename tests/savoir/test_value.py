import json
import random
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from statistics import fmean

import numpy as np
import pytest

import sotopia_env
from benchmarks.value import play
from sotopia_env import InputError, read_episodes, run
from sotopia_env.core.episode import record
from sotopia_env.core.game import Game, Outcome
from sotopia_env.savoir import SavoirWrapper, ValueFunction, credit, credit_episodes, shapley, value_error
from sotopia_env.savoir.estimator.methods import plan
from sotopia_env.savoir.value.folds import Folds
from tests.samples import finish, move, party, played

PLAYER = "scripted:mediocre"


@dataclass(frozen=True)
class Locks(Game[dict]):
    """Both keys together pay 4. Its board cannot be hashed."""

    name = "locks"

    def start(self):
        return {}

    def moves(self, seat):
        return {} if seat else {"turn": {"key": ("red", "blue", "grey")}}

    def play(self, board, seat, move):
        return board | {move["key"]: True}

    def ending(self, board):
        return None

    def outcome(self, board):
        paid = [4 * ("red" in board and "blue" in board)] * 2
        return Outcome(paid, paid)


def locks(*keys):
    turns = [each for key in keys for each in (move("turn", key=key) if key else "Hm.", "Go on.")]
    return record(played(party(game=Locks()), *turns, max_turns=len(turns)))


def judged(lines, magic="please", scenario=0):
    """Three parties. The first scores 6 if it ever says the magic word."""
    turns = [each for line in lines for each in (line, "I see.", "Well.")]
    episode = record(played(replace(party(3), setting=f"Room {scenario}."), *turns, max_turns=len(turns)))
    scores = {agent: {"goal": 2.0, "secret": 0.0} for agent in episode.agents}
    return replace(episode, scores=scores | {"agent_0": {"goal": 6.0 if magic in lines else 2.0, "secret": -1.0}})


def chatter(count, magic="please", seed=0):
    rng = random.Random(seed)
    lines = ["please", "sorry", "hello", "nice day", "hm", "well then"]
    return [judged(rng.choices(lines, k=3), magic, index) for index in range(count)]


def values(episode, value, agent="agent_0", **settings):
    return credit_episodes([episode], method="value", value=value, **settings)[0].credit[agent]["values"]


@pytest.fixture(scope="module")
def persuade():
    return ValueFunction().update(play("persuade", "train", 96)), play("persuade", "validation", 40)


def test_evidence_and_the_question_before_it_earn_credit_in_unseen_scenarios(persuade):
    value, episodes = persuade
    kinds = {"concern": [], "sore": [], "question": [], "filler": []}
    for episode in credit_episodes(episodes, method="value", value=value, only="agent_0"):
        game = episode.scenario.game
        for position, (earned, _) in episode.earned().items():
            turn = episode.turns[position]
            topic = turn.get("move", {}).get("topic")
            if topic in game.concerns or topic in game.sore:
                kinds["concern" if topic in game.concerns else "sore"].append(earned)
            elif not topic and position < 8:
                asks = any(word in turn["text"] for word in ("worries", "concern", "matters"))
                kinds["question" if asks else "filler"].append(earned)
    means = {kind: fmean(each) for kind, each in kinds.items()}
    assert means["sore"] + 0.3 < means["filler"] < means["question"] - 0.15 < means["concern"] - 0.3


@pytest.mark.parametrize("game", ["bargain", "committee", "commons", "werewolf", "mutual_friend"])
def test_every_turn_gets_credit_that_sums_to_the_score_and_has_no_error_bar(game):
    episodes = play(game, "train", 2)
    for episode in credit_episodes(episodes, method="value", value=ValueFunction().update(episodes)):
        for agent, found in episode.credit.items():
            assert found["turns"] == [index for index, turn in enumerate(episode.turns) if turn["agent"] == agent]
            assert found["empty"] + sum(found["values"]) == pytest.approx(episode.rewards[agent])
            assert found["stderr"] == [None] * len(found["turns"])
            assert (found["method"], found["replay"]) == ("value", "in_place")


def test_two_moves_that_pay_only_together_share_the_credit():
    value = ValueFunction().update([locks(None, None, None)])
    assert values(locks("red", "grey", "blue"), value) == pytest.approx([2, 0, 2])


def test_the_credit_is_the_shapley_value_of_the_learned_game(persuade):
    value, episodes = persuade
    episode = next(each for each in episodes if len(each.turns) == 16 and each.metrics["concerns_settled"] > 1)
    game, exact = value.coalitions(episode, "agent_0"), np.zeros(8)
    for player in range(8):
        for size in range(8):
            others = list(combinations(set(range(8)) - {player}, size))
            exact[player] += (game.gains((*each, player) for each in others) - game.gains(others)).sum() / comb(7, size)
    drawn = [values(episode, value, seed=seed, only="agent_0") for seed in range(30)]
    assert np.mean(drawn, axis=0) == pytest.approx(exact / 8, abs=0.03)


def test_a_judged_scenario_needs_no_judge_and_an_update_forgets_old_play():
    probe, old, new = judged(["hello", "please", "sorry"]), chatter(100), chatter(100, "sorry")
    forgetful, steady = ValueFunction(half_life=20).update(old), ValueFunction(half_life=None).update(old)
    hello, please, sorry = values(probe, forgetful)
    assert please > 1 + max(hello, sorry)
    hello, please, sorry = values(probe, forgetful.update(new))
    assert sorry > 1 + max(hello, please)
    assert values(probe, steady.update(new)) == pytest.approx(values(probe, ValueFunction().update(old + new)))


def test_it_learns_the_given_weights_and_refuses_others():
    episodes = chatter(4)
    value = ValueFunction("secret").update(episodes)
    found = credit_episodes(episodes, method="value", value=value, weights="secret")
    assert found[0].credit["agent_0"]["full"] == -1
    with pytest.raises(InputError, match="Give both the same"):
        values(episodes[0], value)


def test_an_unscored_episode_teaches_nothing_and_bad_input_changes_nothing():
    episodes = chatter(3)
    value = ValueFunction().update(episodes)
    before = value.identity()
    value.update([replace(episodes[0], scores={}), replace(episodes[1], status="failed")])
    with pytest.raises(InputError, match="Give a list of Episode objects"):
        value.update([episodes[0], "an episode"])
    assert value.identity() == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "value"}, "needs a value function"),
        ({"method": "value", "value": ValueFunction()}, "no scored episode of locks"),
        ({"method": "value", "value": ValueFunction(), "budget": 9}, "plays no rollouts"),
        ({"method": "value", "value": 3}, "Give a ValueFunction"),
        ({"method": "expected_utility", "value": ValueFunction()}, "Leave value out"),
        ({}, "Give the policies"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        credit_episodes([locks("red")], **settings)


def test_a_saved_fit_goes_on_exactly_and_a_bad_file_is_named(tmp_path, monkeypatch):
    file, episodes = tmp_path / "value", chatter(12)
    value = ValueFunction("goal=2", half_life=5).update(episodes[:6])
    value.save(file)
    loaded = ValueFunction.load(file)
    assert loaded.update(episodes[6:]).identity() == value.update(episodes[6:]).identity()
    assert (loaded.scenarios, list(tmp_path.iterdir())) == (value.scenarios, [file])
    (tmp_path / "cut").write_bytes(file.read_bytes()[:500])
    np.savez(tmp_path / "newer.npz", header=json.dumps({"format": 2}))
    np.savez(tmp_path / "pickled.npz", header=np.array({"format": 1}))
    faults = {"cut": "not a whole", "pickled.npz": "not a whole", "newer.npz": "Upgrade", "none": "cannot be read"}
    for name, message in faults.items():
        with pytest.raises(InputError, match=message):
            ValueFunction.load(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    for place in ("none/value", "cut/value", "."):
        with pytest.raises(InputError, match="cannot be written"):
            value.save(place)


@pytest.mark.parametrize("chained", [False, True])
def test_a_control_variate_that_is_all_wrong_leaves_the_intervals_true(chained):
    episode, worth = locks("red", "grey", "blue", "red", "blue"), np.array([1, 0, -2, 0.5, 3])
    wrong = ValueFunction().update([replace(episode, rewards={"agent_0": 30.0, "agent_1": 0.0})] * 5)
    game, misses = wrong.coalitions(episode, "agent_0"), []
    assert np.abs(game.estimate(0, 0).values - worth).max() > 2
    for seed in range(60):
        steps, rng = game.controlling(plan(5, 120, seed, chained=chained), seed), np.random.default_rng(seed)
        with pytest.raises(StopIteration) as done:
            steps.send([worth[[*kept]].sum() + rng.normal() * (len(kept) < 5) for kept, _ in next(steps)])
        found = done.value.value
        assert found.full == pytest.approx(worth.sum())
        assert found.empty + found.values.sum() == pytest.approx(found.full)
        misses.append((found.values - worth) / found.stderr)
    assert np.abs(np.mean(misses, axis=0)).max() < 0.4
    assert 0.9 <= np.mean(np.abs(misses) < 1.96) < 1


def test_a_control_variate_that_is_right_narrows_the_intervals():
    episode = locks("red", "blue", "red", "grey", "blue")
    value = ValueFunction().update([locks(None, None)])
    plain, controlled = (
        credit_episodes([episode], lambda _: "Hm.", only="agent_0", budget=40, value=each)[0].credit["agent_0"]
        for each in (None, value)
    )
    exact = shapley(lambda kept, _: 4.0 * bool(kept & {0, 2} and kept & {1, 4}), 5, 64).values
    assert controlled["values"] == pytest.approx(exact, abs=0.25)
    assert max(controlled["stderr"]) < max(plain["stderr"]) / 2


def test_the_wrapper_uses_the_value_as_it_is_updated(persuade):
    value = ValueFunction()
    env = SavoirWrapper(sotopia_env.env("persuade"), method="value", value=value)
    value.update(persuade[1][:8])
    env.reset(seed=0)
    finish(env, sotopia_env.policy(PLAYER))
    assert env.episode().credit["agent_0"]["values"] == values(env.episode(), value)


def test_no_episode_is_valued_by_a_fit_that_saw_its_scenario():
    episodes = [judged(["hello", "please"], scenario=index // 2) for index in range(24)]
    changed = [judged(["hello", "please"], "sorry"), *episodes[1:]]
    before, after = Folds(lambda: episodes, None), Folds(lambda: changed, None)
    assert before.held_out(episodes[1]).identity() == after.held_out(episodes[1]).identity()
    assert before.identity() != after.identity()
    assert len({before.held_out(each).identity() == after.held_out(each).identity() for each in episodes}) == 2
    with pytest.raises(InputError, match="has only one"):
        Folds(lambda: episodes[:2], None)


def test_the_error_is_that_of_the_values_credit_on_unseen_scenarios(persuade):
    value, episodes = persuade
    rolled = credit_episodes(episodes[:3], PLAYER, budget=32, only="agent_0")
    truth = np.concatenate([each.credit["agent_0"]["values"] for each in rolled])
    guess = np.concatenate([values(each, value) for each in rolled])
    found = value_error(rolled, value)
    assert found["value"]["error"]["mean"] == pytest.approx(np.sqrt(np.mean((truth - guess) ** 2)))
    assert found["value"]["correlation"]["mean"] == pytest.approx(np.corrcoef(truth, guess)[0, 1])
    assert found["zero"]["error"]["mean"] == pytest.approx(np.sqrt(np.mean(truth**2)))
    seen = value_error(rolled, ValueFunction().update(episodes[1:6]))
    assert (seen["episodes"], seen["seen"]) == (1, 2)
    with pytest.raises(InputError, match="the same weights"):
        value_error(rolled, weights="reward=2")


@pytest.mark.slow
def test_a_run_is_credited_measured_and_saved_from_the_command_line(tmp_path, cli):
    folder, file = tmp_path / "run", tmp_path / "value.npz"
    run("persuade", PLAYER, folder, episodes=6, max_turns=6)
    assert "The error is unknown" in cli("value", folder, "--out", file).output
    assert credit(folder, method="value", dry_run=True)["calls"] == 0
    assert "a model's guess" in cli("credit", folder, "--method", "value").output
    first, *others = read_episodes(folder)
    assert first.credit["agent_0"]["values"] == pytest.approx(values(first, ValueFunction().update(others)))
    cli("credit", folder, "--episodes", 2, "--budget", 12, "--value", file)
    assert "learned value" in cli("value", folder).output
    assert json.loads(cli("value", folder, "--value", file, "--json").stdout)["seen"] == 2
    cli("credit", folder, "--method", "value", "--agent", PLAYER, exits=2)


def test_a_fit_keeps_its_identity_where_another_processor_rounds_it_differently():
    value = ValueFunction("goal=2").update(chatter(12))
    before, fit = value.identity(), next(iter(value._fits.values()))
    fit.left = np.nextafter(fit.left, np.inf)
    assert value.identity() == before
    fit.right = fit.right + 0.001
    assert value.identity() != before
