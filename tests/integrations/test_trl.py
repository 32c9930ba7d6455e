import runpy
import sys
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

import sotopia_env
from sotopia_env import InputError, ModelError, chat_env
from sotopia_env.core.observation import observe
from sotopia_env.integrations import ChatPolicy, reply_credit
from sotopia_env.integrations.trl import Rollouts
from sotopia_env.savoir import ValueFunction
from tests.chat_server import Status
from tests.training.small_model import make_small_model

pytestmark = pytest.mark.slow
WORDS = ["[accept]", "[offer 60]", "[leave]", "[say] Hm."]
PARTNER = "scripted:conceder"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A random model with a token for each of a few whole replies."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    folder = make_small_model(tmp_path_factory.mktemp("model"), initializer_range=0.02)
    tokenizer, weights = AutoTokenizer.from_pretrained(folder), AutoModelForCausalLM.from_pretrained(folder)
    tokenizer.add_tokens(WORDS)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)  # The new tokens' weights are drawn here.
        weights.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    tokenizer.save_pretrained(folder)
    weights.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def train(model, tmp_path):
    """Trains on replies of those tokens alone. Returns the trainer, and each step's rows as its rewards saw them."""
    from transformers import AutoTokenizer
    from trl import GRPOConfig, GRPOTrainer

    def run(rollouts, steps=1, template=None, **settings):
        tokenizer, batches = AutoTokenizer.from_pretrained(model), []
        tokenizer.chat_template = template or tokenizer.chat_template
        allowed = {*tokenizer.convert_tokens_to_ids(WORDS), tokenizer.eos_token_id}
        defaults = {"per_device_train_batch_size": 8, "num_generations": 4, "max_completion_length": 2}
        config = GRPOConfig(
            tmp_path / "out",
            max_steps=steps,
            generation_kwargs={"suppress_tokens": sorted(set(range(len(tokenizer))) - allowed)},
            use_cpu=True,
            bf16=False,
            activation_checkpointing=False,
            report_to="none",
            save_strategy="no",
            logging_steps=1,
            disable_tqdm=True,
            **defaults | settings,
        )

        def watched(prompts, trainer):
            output = rollouts(prompts, trainer)
            columns = {key: each for key, each in output.items() if isinstance(each, list)}
            batches.append([dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)])
            return output

        data = rollouts.dataset(4, seed=3)
        trainer = GRPOTrainer(model, rollouts.reward, config, data, processing_class=tokenizer, rollout_func=watched)
        trainer.train()
        return trainer, batches

    return run


def replies(episode, agent):
    return [turn["info"] for turn in episode.turns if turn["agent"] == agent]


def masked(row):
    return [token for token, sampled in zip(row["completion_ids"], row["env_mask"], strict=True) if sampled]


def test_rows_are_whole_episodes_with_the_runners_rewards(train, serve, tmp_path):
    trainer, batches = train(Rollouts(chat_env("bargain", PARTNER, prompt="short", max_turns=6)), 2)
    assert [step["reward"] for step in trainer.state.log_history[:2]] == pytest.approx(
        [fmean(row["score"] for row in rows) for rows in batches]
    )
    rows, tokenizer = sorted(batches[0] + batches[1], key=lambda row: row["episode"].id), trainer.processing_class
    assert len({row["score"] for row in rows}) > 2
    assert max(len(replies(row["episode"], "agent_0")) for row in rows) > 1
    by_seed = {}
    server = serve(lambda request: by_seed[request["seed"]])
    for member in range(4):
        for row in rows[member::4]:
            episode = row["episode"]
            assert masked(row) == [token for each in replies(episode, "agent_0") for token in each["token_ids"]]
            for before, actions, _ in episode.steps():
                if 0 in actions:
                    by_seed[observe(before, 0)["seed"]] = actions[0].info["reply"]
            env = chat_env("bargain", PARTNER, prompt="short")
            last = max(at for at, turn in enumerate(episode.turns) if turn["agent"] == "agent_0")
            messages, _ = env.reset(options={"episode": episode, "turn": last})
            prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
            tokens = episode.turns[last]["info"]["token_ids"]
            assert tokenizer.decode(row["prompt_ids"] + row["completion_ids"]) == prompt + tokenizer.decode(tokens)
            (ours,) = sotopia_env.trajectories([episode], tokenizer, "outcome", only="agent_0")
            assert ours["input_ids"] == row["prompt_ids"] + row["completion_ids"]
        out = tmp_path / f"run-{member}"
        sotopia_env.run("bargain", [server.model, PARTNER], episodes=4, seed=3, max_turns=6, out=out)
        theirs = [episode.rewards["agent_0"] for episode in sotopia_env.read_episodes(out)]
        assert [row["score"] for row in rows[member::4]] == theirs


def test_the_reward_rises(train):
    env = chat_env("bargain", PARTNER, "agent_1", prompt="short", max_turns=2)
    trainer, _ = train(Rollouts(env), 6, per_device_train_batch_size=16, max_completion_length=1, learning_rate=0.02)
    rewards = [step["episodes/reward"] for step in trainer.state.log_history[:6]]
    assert fmean(rewards[-3:]) > fmean(rewards[:3]) + 0.25


def test_with_credit_a_row_is_one_turn_and_has_that_turns_credit(train):
    value, env = ValueFunction(), chat_env("persuade", agent="all", prompt="short", max_turns=6)
    rollouts = Rollouts(env, {"method": "value", "value": value})
    trainer, (rows,) = train(rollouts, per_device_train_batch_size=16, scale_rewards="none")
    credited = [row for row in rows if row["score"] is not None]  # A seat has no turn if the other leaves at once.
    assert len(credited) > 8
    for row in credited:
        (credit,) = reply_credit(env, [row["episode"]], method="value", value=value)
        tokens = [each["token_ids"] for each in replies(row["episode"], row["agent"])]
        assert (row["completion_ids"], row["score"]) in zip(tokens, credit[row["agent"]], strict=True)
        assert all(row["env_mask"])
    assert {row["agent"] for row in credited} == {"agent_0", "agent_1"}
    groups = [rows[at : at + 4] for at in range(0, 16, 4)]
    assert all(len({(row["episode"].id, row["agent"]) for row in group}) == 1 for group in groups)
    scores = np.array([row["score"] for row in rows], dtype=float).reshape(4, 4)
    centred = np.nan_to_num(scores - np.nanmean(scores, axis=1, keepdims=True)).ravel().tolist()
    assert list(trainer._logs["advantages"]) == pytest.approx(centred, abs=1e-5)
    assert any(centred)


def test_the_model_in_training_plays_the_rollouts_of_credit(train, monkeypatch):
    asked, batch = [], ChatPolicy.batch
    monkeypatch.setattr(ChatPolicy, "batch", lambda self, seen: asked.extend(seen) or batch(self, seen))
    _, (rows,) = train(Rollouts(chat_env("bargain", PARTNER, prompt="short", max_turns=4), {"budget": 8}))
    assert {observation["agent"] for observation in asked} == {"agent_0"}
    assert any(row["score"] for row in rows)


def test_a_failed_episode_has_no_reward_and_many_stop_the_training(train, serve, monkeypatch):
    server = serve(lambda request: Status(400) if "Hm." in request["messages"][-1]["content"] else "[say] No.")
    env = chat_env("bargain", server.model, prompt="short", max_turns=4)
    trainer, (rows,) = train(Rollouts(env), per_device_train_batch_size=16)
    failed, logged = [row for row in rows if row["episode"].error], trainer.state.log_history[0]
    assert 0 < len(failed) < 16
    assert all(row["score"] is None and not masked(row) for row in failed)
    assert logged["episodes/failed"] == len(failed) / 16
    assert logged["reward"] == logged["episodes/reward"] == 5
    server.reply = lambda _: Status(400)
    monkeypatch.setattr("sotopia_env.integrations.trl.MOST_FAILURES", 4)
    with pytest.raises(ModelError, match=r"4 episodes in a row.*HTTP 400"):
        train(Rollouts(chat_env("bargain", server.model, "agent_1")))


def test_a_seat_that_never_has_a_turn_keeps_its_reward_and_has_nothing_to_learn(train):
    _, (rows,) = train(Rollouts(chat_env("bargain", lambda _: {"type": "leave"}, "agent_1")))
    assert {(row["score"], len(masked(row))) for row in rows} == {(5, 0)}


def test_a_thought_that_the_template_opens_is_never_heard(train):
    import trl

    template = (Path(trl.__file__).parent / "chat_templates/qwen3_5_think.jinja").read_text()
    env = chat_env("bargain", PARTNER, prompt="short", max_turns=4)
    _, (rows,) = train(Rollouts(env), template=template)
    assert {turn["type"] for row in rows for turn in row["episode"].turns if turn["agent"] == "agent_0"} == {"invalid"}
    _, (rows,) = train(Rollouts(env), template=template, chat_template_kwargs={"enable_thinking": False})
    assert "speak" in {turn["type"] for row in rows for turn in row["episode"].turns if turn["agent"] == "agent_0"}


def test_no_held_out_scenario_is_trained_on(serve):
    assert all("train" in each.splits for each in Rollouts(chat_env("open", judge=serve().model)).env.scenarios)


def test_what_cannot_be_trained_on_is_refused(train):
    with pytest.raises(InputError, match="Give judge"):
        Rollouts(chat_env("open"))
    with pytest.raises(InputError, match="chat_env"):
        Rollouts(sotopia_env.env())
    rollouts = Rollouts(chat_env())
    data = rollouts.dataset(4).map(lambda _: {"prompt": [{"role": "user", "content": "Hello"}]})
    rollouts.dataset = lambda *_, **__: data
    with pytest.raises(InputError, match="names no episode"):
        train(rollouts)


@pytest.mark.long
def test_the_example_trains_and_evaluates(model, tmp_path, monkeypatch, capsys):
    example = Path(__file__).parents[2] / "examples/integrations/trl_grpo.py"
    monkeypatch.chdir(tmp_path)
    for name in ("chat_env", "run"):
        monkeypatch.setattr(sotopia_env, name, partial(getattr(sotopia_env, name), max_turns=2))
    monkeypatch.setattr(sys, "argv", ["", model, "--steps", "1", "--test-episodes", "1"])
    names = runpy.run_path(str(example))
    assert {episode.status for episode in names["rollouts"].episodes} == {"complete"}
    assert capsys.readouterr().out.count("against the expert") == 2
