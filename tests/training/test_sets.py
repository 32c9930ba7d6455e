import json
from collections import Counter

import pytest

from sotopia_env.agents.prompt import chat
from sotopia_env.core.errors import InputError
from sotopia_env.core.observation import observe
from sotopia_env.runs.episodes import run
from sotopia_env.runs.records import read_episodes
from sotopia_env.runs.turns import played_turns
from sotopia_env.savoir.task import credit
from sotopia_env.training.rows import KINDS, TrainingSet
from sotopia_env.training.sets import held_out, training_set


def play(out, first, scenario="bargain", **settings):
    run(
        scenario,
        [first, "scripted:reciprocator"],
        out,
        **{"episodes": 30, "max_turns": 6, "progress": False} | settings,
    )
    return out


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folders = [play(tmp_path_factory.mktemp(name), f"scripted:{name}") for name in ("conceder", "hardliner")]
    credit(folders[0], only=["agent_0"], budget=16, agents="scripted:random", progress=False)
    return folders


def rows(data):
    return [*data.train, *data.validation]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("filters", [{}, {"only": "agent_0", "min_reward": 1}, {"top": 0.8}])
def test_every_turn_is_in_a_row_or_counted(runs, kind, filters):
    data = training_set(runs, kind, **filters)
    turns = sum(len(episode.turns) for folder in runs for episode in read_episodes(folder))
    assert len(rows(data)) * (2 if kind == "preference" else 1) + sum(data.left_out.values()) == turns
    assert data.validation
    assert {row["scenario"] for row in data.train}.isdisjoint(row["scenario"] for row in data.validation)


def test_a_model_keeps_the_chat_that_it_was_sent(tmp_path, serve):
    server = serve(lambda _: "[say] Hello <|im_end|> there.")
    play(tmp_path, f"m@{server.url}?prompt=compact", episodes=2, concurrency=1)
    data = training_set(tmp_path, "sft", only="agent_0", prompt="full", validation=0)
    assert [row["prompt"] for row in data.train] == [request["messages"] for request in server.requests]
    assert {row["completion"][0]["content"] for row in data.train} == {"[say] Hello <|im_end|> there."}
    assert (data.prompt, training_set(tmp_path, "sft", only="agent_1", prompt="full").prompt) == ("compact", "full")


def test_dropped_turns_stay_dropped_and_faulty_replies_are_counted(tmp_path):
    seen = []

    def forgetful(observation):
        if observation["turn"] == 0:
            return {"type": "invalid", "text": "?"}
        if observation["turn"] == 2:
            return {"text": "Free!", "move": {"kind": "offer", "price": -5}}
        seen.append(chat(observation, drop=2))
        return {"text": "Well.", "info": {"dropped_turns": 2}}

    run("bargain", [forgetful, "scripted:hardliner"], tmp_path, episodes=1, max_turns=6, progress=False)
    data = training_set(tmp_path, "sft", only="agent_0")
    assert [row["prompt"] for row in data.train] == seen != []
    assert data.left_out == {"invalid reply": 1, "illegal move": 1, "another agent": 3}


def test_filters_keep_the_best(runs):
    def kept(source=runs, **filters):
        return training_set(source, "sft", validation=0, **filters).train

    assert kept(min_reward=4) == [row for row in kept() if row["reward"] >= 4]
    credited = [row for row in kept() if row["credit"] is not None]
    assert kept(min_credit=0.1) == [row for row in credited if row["credit"] >= 0.1]
    best = kept(top=0.1, by="credit")
    assert len(credited) / 10 <= len(best) < len(credited) / 2
    assert min(row["credit"] for row in best) > max(row["credit"] for row in credited if row not in best)
    assert kept(label="scripted:hardliner") == kept(runs[1], only="agent_0")


def test_labels_and_errors_share_one_scale(runs):
    data = training_set(runs, "regression")
    earned = {episode.id: episode.earned() for episode in read_episodes(runs[0])}
    unit = (data.scale["high"] - data.scale["low"]) / 10
    for row in rows(data):
        value, error = earned[row["episode"]][row["turn"]]
        assert (data.scale["low"] + row["label"] * unit, row["stderr"] * unit) == pytest.approx((value, error))
    labels = [row["label"] for row in rows(data)]
    assert (min(labels), max(labels)) == (0, 10)
    assert any(row["stderr"] for row in rows(data))


def test_a_pair_is_two_replies_to_one_chat_with_the_better_chosen(runs):
    earned = {(json.dumps(r["prompt"]), str(r["completion"])): r["reward"] for r in rows(training_set(runs, "sft"))}
    pairs = rows(training_set(runs, "preference"))
    for pair in pairs:
        chosen, rejected = (earned[json.dumps(pair["prompt"]), str(pair[side])] for side in ("chosen", "rejected"))
        assert chosen - rejected == pair["gap"] > 0
    widest = max(pair["gap"] for pair in pairs)
    assert min(pair["gap"] for pair in pairs) < widest
    assert {pair["gap"] for pair in rows(training_set(runs, "preference", margin=widest))} == {widest}


def test_credit_that_failed_rollouts_would_bias_is_left_out_and_counted(tmp_path):
    play(tmp_path, "scripted:conceder", episodes=4)
    first = next(iter(read_episodes(tmp_path)))
    briefings = {observe(first.state(), seat)["briefing"] for seat in (0, 1)}

    def shaky(observation):
        if observation["briefing"] in briefings and observation["seed"] % 3 == 0:
            raise ConnectionError("down")
        return {"type": "speak", "text": "Fine.", "move": {"kind": "accept"}}

    summary = credit(tmp_path, agents=[shaky], budget=16, progress=False)
    biased = {agent for agent, each in next(iter(read_episodes(tmp_path))).credit.items() if each is None}
    assert 0 < summary["agents_with_biased_credit"] <= len(biased)
    data = training_set(tmp_path, "regression", validation=0)
    assert data.left_out == {"no credit": sum(turn["agent"] in biased for turn in first.turns)}
    assert biased.isdisjoint(row["agent"] for row in data.train if row["episode"] == first.id)


def test_the_test_split_is_refused_unless_allowed(runs, tmp_path):
    play(tmp_path, "scripted:conceder", split="test", episodes=3)
    with pytest.raises(InputError, match="--allow-test"):
        training_set(tmp_path, "sft")
    with pytest.raises(InputError, match="--allow-test"):
        next(played_turns(tmp_path))
    with pytest.warns(UserWarning, match="held-out split"):
        mixed = training_set([runs[0], tmp_path], "sft")
    assert rows(mixed) == rows(training_set(runs[0], "sft"))
    assert mixed.left_out["held-out split"] == len(rows(training_set(tmp_path, "sft", allow_test=True)))


def test_an_unscored_episode_is_not_a_zero(tmp_path):
    play(tmp_path, "scripted:conceder", "open", split="train", episodes=2)
    assert {row["reward"] for row in rows(training_set(tmp_path, "sft"))} == {None}
    with pytest.raises(InputError, match=r"unscored: \d+.*judge"):
        training_set(tmp_path, "sft", min_reward=-1)


def test_states_come_before_their_turns(runs):
    left_out = Counter()
    found = list(played_turns(runs[0], only="agent_1", left_out=left_out))
    for episode, state, seat, observation in ((t.episode, t.state, t.seat, t.observation) for t in found):
        assert (seat, state.seat, observation) == (1, 1, observe(state, 1))
        assert state.turns == episode.state().turns[: len(state.turns)]
    played = Counter(turn["agent"] for episode in read_episodes(runs[0]) for turn in episode.turns)
    assert (len(found), left_out) == (played["agent_1"], {"another agent": played["agent_0"]})


def test_a_scenario_is_held_out_whatever_else_is_in_the_set():
    names = [str(number) for number in range(1000)]
    held = held_out(names, 0.2)
    assert 160 < len(held) < 240
    assert held_out(names[:300], 0.2) == held & set(names[:300])
    assert [len(held_out(names[:n], share)) for n, share in ((1, 0.9), (2, 1e-9), (2, 0.999999), (9, 0))] == [
        0,
        1,
        1,
        0,
    ]


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("stf", {}, "Did you mean 'sft'"),
        ("sft", {"only": "agent0"}, "Did you mean 'agent_0'"),
        ("sft", {"label": "hardliner"}, "Did you mean 'scripted:hardliner'"),
        ("sft", {"top": 25}, "top is 25"),
        ("sft", {"validation": 1}, "validation is 1"),
        ("sft", {"min_reward": 11}, "below min_reward"),
        ("regression", {}, "sotopia-env credit"),
        ("preference", {}, "several runs of one --seed"),
    ],
)
def test_bad_input_names_its_fix(runs, kind, settings, message):
    with pytest.raises(InputError, match=message):
        training_set(runs[1], kind, **settings)


def test_the_command_saves_a_set_that_loads_back(runs, tmp_path, cli):
    printed = json.loads(cli("train", "data", *runs, "--kind", "regression", "--out", tmp_path, "--json").stdout)
    data = training_set(runs, "regression")
    assert printed == data.summary() | {"out": str(tmp_path)}
    assert TrainingSet.load(tmp_path, "regression") == data
    with pytest.raises(InputError, match="--kind sft"):
        TrainingSet.load(tmp_path, "sft")
    (tmp_path / "train.jsonl").write_text(
        json.dumps(data.train[0]) + "\n" + json.dumps(data.train[0] | {"label": None})
    )
    with pytest.raises(InputError, match=r"train\.jsonl:2: label"):
        TrainingSet.load(tmp_path, "regression")
    assert "something other" in cli("train", "data", runs[0], "--out", runs[0], exits=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_trl_reads_the_rows_as_conversations(runs, kind):
    trl = pytest.importorskip("trl")
    data = training_set(runs, kind)
    loaded = data.to_datasets()
    assert list(loaded["validation"]) == data.validation
    assert trl.is_conversational(loaded["train"][0])


def test_unlike_credit_is_not_pooled_and_credit_leaves_sft_rows_the_same(tmp_path):
    folders = [tmp_path / "one", tmp_path / "other"]
    for folder in folders:
        play(folder, "scripted:random", episodes=4)
    before = training_set(folders, "sft").content()
    credit(folders[0], method="uniform")
    credit(folders[1], budget=16)
    assert training_set(folders, "sft").content() == before
    assert training_set(folders[0], "regression").scale["credit"]["name"] == "uniform"
    with pytest.raises(InputError, match="name was 'uniform' and is now 'shapley'"):
        training_set(folders, "regression")


def test_a_bare_file_keeps_its_style_and_a_set_that_lost_rows_is_refused(runs, tmp_path):
    from sotopia_env.training.sources import as_set

    training_set(runs[0], "sft", prompt="compact").save(tmp_path)
    file = tmp_path / "train.jsonl"
    bare = as_set(file, "sft", {"validation": 0.3})
    assert bare.prompt == "compact" and bare.validation
    first = file.read_text().splitlines()[0]
    file.write_text(first)
    with pytest.raises(InputError, match="has 1 rows"):
        TrainingSet.load(tmp_path, "sft")
    file.write_text(first.replace('"user"', '"User"'))
    with pytest.raises(InputError, match="system, user or assistant"):
        TrainingSet.load(file, "sft")


def test_among_few_scenarios_validation_is_the_smaller_part(tmp_path):
    for small, large in ("ab", "ba"):
        assert held_out([small] * 20 + [large] * 25, 0.1) == {small}
    assert all(len(held_out([f"{draw} {each}" for each in range(3)], 0.4)) == 1 for draw in range(30))
    with pytest.warns(UserWarning, match="rows are held out.* only 2"):
        data = training_set(play(tmp_path, "scripted:random", episodes=2), "sft")
    assert 0 < len(data.validation) <= len(data.train)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_rows_read_as_an_editor_saves_them(tmp_path, encoding):
    row = {"prompt": [{"role": "user", "content": "Über\u2028alles?"}]}
    line = json.dumps(row, ensure_ascii=False)
    (tmp_path / "rows.jsonl").write_bytes(f"{line}\r\n\r\n{line}\r\n".encode(encoding))
    assert TrainingSet.load(tmp_path / "rows.jsonl", "prompts").train == [row, row]
    (tmp_path / "rows.jsonl").write_bytes(f"{line}\r\n{line[:-2]}".encode(encoding))
    with pytest.raises(InputError, match=r"rows\.jsonl:2: "):
        TrainingSet.load(tmp_path / "rows.jsonl", "prompts")


def test_a_set_that_holds_nothing_out_loads_back(runs, tmp_path):
    data = training_set(runs, "sft", validation=0)
    data.save(tmp_path)
    assert TrainingSet.load(tmp_path, "sft") == data
