import json
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import pytest

import sotopia_env
from sotopia_env import InputError, trajectories
from sotopia_env.savoir import credit_episodes
from tests.tiny_model import SMOLLM, make_tiny_model

pytestmark = pytest.mark.slow
CONCEDER = sotopia_env.policy("scripted:conceder")


@pytest.fixture(scope="module")
def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(SMOLLM)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return make_tiny_model(tmp_path_factory.mktemp("model"))


def play(policy, count=2, game="bargain?no_deal=0", **settings):
    envs = sotopia_env.BatchedEnv(count, game, max_turns=6, **settings)
    observations, episodes = envs.reset(seed=0)
    while observations:
        observations, ended = envs.step(sotopia_env.policy(policy).batch(observations))
        episodes += ended
    return episodes


def spans(row, key="input_ids"):
    """The row's values over each reply."""
    runs = groupby(zip(row["loss_mask"], row[key], strict=True), lambda pair: pair[0])
    return [[value for _, value in run] for trained, run in runs if trained]


@pytest.mark.parametrize(("advantage", "method"), [("shapley", "shapley"), ("prefix", "expected_utility")])
def test_each_reply_carries_its_turns_credit_and_nothing_else_does(tokenizer, advantage, method):
    episodes = credit_episodes(play(CONCEDER), "scripted:random", method=method)
    rows = trajectories(episodes, tokenizer, advantage)
    assert [(row["episode"], row["agent"]) for row in rows] == [(e.id, a) for e in episodes for a in e.agents]
    for row, episode in zip(rows, [each for each in episodes for _ in "12"], strict=True):
        credit = episode.credit[row["agent"]]
        assert any(credit["values"]) and row["turns"] == credit["turns"]
        assert [set(span) for span in spans(row, "advantages")] == [{value} for value in credit["values"]]
        assert not any(value for value, trained in zip(row["advantages"], row["loss_mask"], strict=True) if not trained)
        for span, turn in zip(spans(row), row["turns"], strict=True):
            assert tokenizer.decode(span).endswith(episode.turns[turn]["text"] + "<|im_end|>")
        assert (row["logprobs"], row["sampled"], row["exact"]) == (None, False, False)


def test_the_outcome_is_compared_with_the_same_seat_in_the_other_episodes(tokenizer):
    first, other = play(CONCEDER)
    paid = [(first, 8, 1), (first, 2, 5), (other, 4, 0), (other, None, None)]
    episodes = [replace(episode, rewards={"agent_0": a, "agent_1": b}) for episode, a, b in paid]
    rows = trajectories(episodes, tokenizer, "outcome")
    assert [spans(row, "advantages")[0][0] for row in rows] == [6, -4, -6, 4, -1, -3]
    assert [row["reward"] for row in trajectories(episodes, tokenizer, "outcome", only="agent_1")] == [1, 5, 0]


def test_a_local_models_rows_hold_the_tokens_that_it_sampled(tokenizer, model):
    import torch
    from transformers import AutoModelForCausalLM

    episodes = play(f"hf:{model}?logprobs=true&max_tokens=12&prompt=compact&constrain=false", 3)
    rows = trajectories(episodes, tokenizer, "outcome")
    notes = [
        [each.turns[turn]["info"] for turn in row["turns"]]
        for row in rows
        for each in episodes
        if each.id == row["episode"]
    ]
    rewritten = [tokenizer.encode(tokenizer.decode(n["token_ids"])) != n["token_ids"] for own in notes for n in own]
    assert any(rewritten) and not all(row["exact"] for row in rows)
    for row, own in zip(rows, notes, strict=True):
        assert spans(row) == [note["token_ids"] for note in own]
        assert spans(row, "logprobs") == [note["logprobs"] for note in own]
        roles = [part.split("\n")[0] for part in tokenizer.decode(row["input_ids"]).split("<|im_start|>")[1:]]
        assert roles == ["system", *["user", "assistant"] * len(own)]
    network = AutoModelForCausalLM.from_pretrained(model)
    for row in trajectories(episodes[:1], tokenizer, "outcome", per_turn=True):
        ids, mask = torch.tensor(row["input_ids"]), torch.tensor(row["loss_mask"][1:], dtype=torch.bool)
        scored = network(ids[None]).logits[0, :-1][mask].log_softmax(-1).gather(1, ids[1:][mask, None])
        assert row["exact"] and scored[:, 0].tolist() == pytest.approx(spans(row, "logprobs")[0], abs=1e-3)


def test_by_default_a_local_model_keeps_its_tokens_and_its_prompt_style(tokenizer, model):
    plain, kept = (play(f"hf:{model}?max_tokens=12&prompt=compact{more}") for more in ("", "&logprobs=true"))
    rows = [trajectories(episodes, tokenizer, "outcome") for episodes in (plain, kept)]
    assert [row["input_ids"] for row in rows[0]] == [row["input_ids"] for row in rows[1]]
    assert all(row["sampled"] and row["logprobs"] is None for row in rows[0])


@pytest.mark.parametrize("template", [None, "qwen3", "llama3", "gemma3"])
def test_replies_that_the_chat_respells_stay_as_sampled_under_any_template(tokenizer, template):
    import copy

    import trl

    tokenizer = copy.deepcopy(tokenizer)
    tokenizer.chat_template = template and (Path(trl.__file__).parent / f"chat_templates/{template}.jinja").read_text()
    tokenizer.add_tokens(["<|eot_id|>", "<end_of_turn>"], special_tokens=True)
    sampled = [token for letter in "[SAY]  Good day" for token in tokenizer.encode(letter)]
    episodes = play(
        lambda observation: {"text": "Good day", "info": {"token_ids": sampled}},
        partners={"agent_1": "scripted:hardliner"},
    )
    for row, episode in zip(trajectories(episodes, tokenizer, "outcome", only="agent_0"), episodes, strict=True):
        text = tokenizer.decode(row["input_ids"])
        assert spans(row) == [sampled] * 3 and text.count("Good day") == 3
        assert all(turn["text"] in text for turn in episode.turns[:5])


def test_tokens_may_be_kept_as_tensors(tokenizer):
    import torch

    said = tokenizer.encode("Good day")
    info = {"prompt_ids": torch.tensor([1, 2]), "token_ids": torch.tensor(said), "logprobs": -torch.ones(len(said))}
    row = trajectories(play(lambda _: {"text": "Good day", "info": info}), tokenizer, "outcome", per_turn=True)[0]
    assert json.dumps([row["input_ids"], row["logprobs"]]) == json.dumps([[1, 2, *said], [0.0, 0.0, -1.0, -1.0]])


def test_a_void_move_is_trained_as_it_was_attempted(tokenizer):
    episodes = play(lambda observation: {"text": "Done.", "move": {"kind": "accept"}, "to": "Nobody"}, 1)
    assert "[accept] [to Nobody] Done." in tokenizer.decode(spans(trajectories(episodes, tokenizer, "outcome")[0])[0])


def test_wrong_input_names_the_fix(tokenizer):
    episodes = play(CONCEDER)
    foreign = play(lambda observation: {"text": "Good day", "info": {"token_ids": [5, 6, 7]}})
    for arguments, message in [
        ((episodes, tokenizer), "credit_episodes first"),
        ((credit_episodes(episodes, CONCEDER), tokenizer, "prefix"), "method='expected_utility'"),
        ((episodes, tokenizer, "outcom"), "outcome"),
        (([episodes[0].to_json()], tokenizer), "read_episodes"),
        ((episodes, SMOLLM), "AutoTokenizer"),
        ((foreign, tokenizer, "outcome"), "its model's tokenizer"),
    ]:
        with pytest.raises(InputError, match=message):
            trajectories(*arguments)
