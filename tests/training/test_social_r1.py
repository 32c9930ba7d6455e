import json
from dataclasses import replace

import pytest

from sotopia_env import InputError
from sotopia_env.questions import load_questions
from sotopia_env.training.pretrained import Pretrained

pytestmark = pytest.mark.slow
pytest.importorskip("trl")
SMALL = ("--lora", 2, "--precision", "float32", "--json", "--questions", "tom-hard?variants=original&abilities=desire")


def test_the_recipe_logs_each_part_and_evaluates_every_model(tiny, cli, tmp_path, monkeypatch):
    from sotopia_env.agents.thinking import THINKING

    monkeypatch.setitem(THINKING, "stages", THINKING["stages"]._replace(length=6))
    monkeypatch.setattr("sotopia_env.training.recipes.content_reward.HELD_OUT", 4)
    common = (*SMALL, "--model", tiny, "--items", 4, "--max-steps", 2)
    measured = json.loads(cli("train", "content-reward", *common, "--out", tmp_path / "content").stdout)["validation"]
    assert measured["accuracy"]["n"] == measured["length_only"]["n"] == 3 * measured["wrong goal"]["n"] == 12

    sizes = ("--group", 2, "--groups", 1, "--grpo-steps", 2, "--max-tokens", 6, "--exam", 2, "--drop", "format")
    command = ("train", "social-r1", *common, *sizes, "--content", tmp_path / "content", "--out", tmp_path / "r1")
    rows = json.loads(cli(*command).stdout)["table"]["rows"]
    assert list(rows) == ["base, by likelihood", "base", "warm start", "outcome only", "full reward"]
    assert rows["full reward"]["over outcome only"]["n"] == 2
    first, second = (step for step in json.loads((tmp_path / "r1/grpo/history.json").read_text()) if "loss" in step)
    assert (first["parts/tau"], second["parts/tau"], first["parts/format"]) == (0.2, 1, 0)
    assert "drop" in cli(*command, "--drop", "length", exits=2).stderr


@pytest.mark.filterwarnings("ignore:all rewards were equal")
def test_process_rewards_teach_true_reasoning_where_a_shortcut_earns_the_outcome(tmp_path):
    from benchmarks.social_r1 import control, from_reality

    rows = control(tmp_path, from_reality, grpo_steps=16, grpo_learning_rate=1e-3)["rows"]
    assert max(rows[name]["score"]["mean"] for name in ("warm start", "outcome only")) < 0.34
    assert rows["full reward"]["over outcome only"]["low"] > 0.3


def test_an_ablation_drops_each_part_that_is_left():
    from sotopia_env.reasoning import SocialReward
    from sotopia_env.training.recipes.social_r1_reward import variants_of

    variants = variants_of(SocialReward(drop="length", content_weight=2), baseline=False, ablations=True)
    assert len(variants) == 8 and "without length" not in variants
    assert variants["without format"] == SocialReward(drop=("format", "length"), content_weight=2)


def test_a_story_that_training_met_by_chance_is_left_out_and_a_learned_set_is_refused(tmp_path):
    from sotopia_env.training.recipes.evaluation import EvaluationSet
    from sotopia_env.training.recipes.social_r1_results import met_in_training
    from sotopia_env.training.recipes.stages import Stages

    held_out = EvaluationSet(Stages(tmp_path, False), "tom-hard?wording=train", "validation", 21)
    first, last = held_out.questions[0], held_out.questions[-1]
    assert met_in_training(held_out, [replace(first, id="other")], {last.story_id}) == {first.cluster, last.cluster}
    trainable = EvaluationSet(Stages(tmp_path, False), "tom-hard", "train", 21)
    with pytest.raises(InputError, match="meets every story"):
        met_in_training(trainable, [], {each.cluster for each in trainable.questions})


def test_the_warm_start_teaches_its_own_sets_in_turn(tiny, cli, tmp_path, as_first_release):
    sets = ("--warm-questions", "tom-hard?variants=original,flipped&kinds=taste", "--warm-questions", "tom-hard")
    sizes = ("--items", 3, "--max-steps", 1, "--group", 2, "--groups", 1, "--grpo-steps", 1, "--max-tokens", 6)
    command = ("train", "social-r1", *SMALL, "--model", tiny, *sets, *sizes, "--out", tmp_path)
    results = json.loads(cli(*command, "--seeds", 2).stdout)
    first, second = (json.loads((tmp_path / at / "training.json").read_text()) for at in ("grpo", "seed-1/grpo"))
    assert (first["base"], second["settings"]["seed"]) == (second["base"], 1)
    assert first["settings"]["questions"] != second["settings"]["questions"]
    assert [sum(results[stage]["rows"].values()) for stage in ("warm", "warm_2")] == [4, 7]  # whole families
    bases = [json.loads((tmp_path / stage / "training.json").read_text())["base"] for stage in ("warm-2", "grpo")]
    assert bases == [str(tmp_path / "warm"), str(tmp_path / "warm-2")]
    assert "warm_questions has no effect" in cli(*command, "--no-warm-start", exits=2).stderr
    assert "another warm start" in cli(*command, "--warm-questions", "tom-hard", exits=2).stderr
    assert not (tmp_path / "warm-3").exists()
    learned = Pretrained.of(bases[1]).trained_on
    for names in (learned, set(first["trained_on"]) - learned):
        assert any("/" not in name for name in names), "each stage records its stories, beside their families"

    as_first_release(tmp_path / "grpo")
    assert json.loads(cli(*command).stdout)["grpo"] == results["grpo"]
    assert "version 0.1" in cli(*command, "--ablate", exits=2).stderr
    as_first_release(tmp_path / "grpo", summary=None)
    assert "version 0.1" in cli(*command, exits=2).stderr


def test_every_set_of_the_warm_start_is_checked_before_any_is_taught(tmp_path):
    from sotopia_env.training import train_social_r1

    exam = list(load_questions("tom-hard", items=7, seed=3))
    bare = [replace(each, truth=None) for each in load_questions("tom-hard", items=7, seed=4)]
    seen = r"training uses \d evaluation questions"
    for sets, message in (
        (exam, seen),
        (["tom-hard", exam], seen),
        (["tom-hard", bare], "needs true"),
        ([], "no quest"),
    ):
        with pytest.raises(InputError, match=message):
            train_social_r1("any/model", tmp_path, items=7, warm_questions=sets, exam=7, exam_questions=exam)


@pytest.mark.parametrize(
    ("questions", "split", "message"),
    [("tom-hard", "train", "unknown split 'train'"), (load_questions("tom-hard", items=7), "test", "Leave it out")],
)
def test_the_content_model_is_measured_only_on_what_is_held_out(tmp_path, questions, split, message):
    from sotopia_env.training import train_content_reward

    with pytest.raises(InputError, match=message):
        train_content_reward(questions, "any/model", tmp_path / "out", split=split)


def test_a_content_model_at_chance_is_refused_before_any_stage(tiny, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("sotopia_env.training.recipes.content_reward.HELD_OUT", 4)
    # Equal scores tie every pair, which is an accuracy of exactly a half.
    monkeypatch.setattr("sotopia_env.training.reward.predict", lambda _, __, held, ___: [0] * len(held))
    common = (*SMALL, "--model", tiny, "--items", 4, "--max-steps", 1)
    cli("train", "content-reward", *common, "--out", tmp_path / "content")
    refusal = cli("train", "social-r1", *common, "--content", tmp_path / "content", "--out", tmp_path / "r1", exits=2)
    assert "ranks 50% of held-out pairs rightly" in refusal.stderr
    assert not (tmp_path / "r1").exists()
