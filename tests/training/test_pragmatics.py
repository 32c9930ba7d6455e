import json
import math
import re
from dataclasses import replace

import pytest

from sotopia_env import InputError
from sotopia_env.questions import Question, load_questions
from sotopia_env.questions.code_words import MEANINGS
from sotopia_env.training import train_pragmatics, train_sft
from sotopia_env.training.recipes.ablation import ablate

pytestmark = pytest.mark.slow
pytest.importorskip("trl")


@pytest.fixture(scope="module")
def blank(tmp_path_factory):
    """It attends evenly, so a few steps can teach it where to look, and its frozen head can still be sure of a word."""
    from transformers import AutoModelForCausalLM

    from tests.training.small_model import make_small_model

    folder = make_small_model(tmp_path_factory.mktemp("blank"), initializer_range=0.1)
    model = AutoModelForCausalLM.from_pretrained(folder)
    model.model.norm.weight.data *= 3
    model.save_pretrained(folder)
    return folder


@pytest.fixture
def recipe(blank, cli, tmp_path):
    cli("questions", "general", "--items", 3, "--out", tmp_path / "general.jsonl")
    command = ("train", "pragmatics", "--model", blank, "--out", tmp_path / "out")
    small = ("--general", tmp_path / "general.jsonl", "--precision", "float32")
    return lambda *flags: cli(*command, *small, *flags).stdout


def exact_judge(request):
    text = json.dumps(request["messages"])
    meaning = MEANINGS[re.search(r"the light is (\w+)", text)[1]]
    answers = re.findall(r"Answer \d: (.*?)(?:\\n|$)", text)
    return json.dumps({place: 10 if meaning in each else 1 for place, each in zip("12", answers, strict=True)})


def test_the_positive_control_is_learned_by_sft_by_dpo_and_by_one_layer_alone(blank, recipe, tmp_path):
    from safetensors.torch import load_file

    sizes = ("--exam", 18, "--max-steps", 40, "--batch-size", 6, "--learning-rate", 0.01)
    rows = json.loads(recipe("--questions", "code-words", *sizes, "--json"))["table"]["rows"]
    assert list(rows) == ["base", "SFT", "DPO", "DPO, layers 0-0", "DPO, layers 1-1", "SFT on wrong answers"]
    assert rows.pop("SFT on wrong answers")["accuracy"]["mean"] < 0.34
    assert rows.pop("base")["accuracy"]["mean"] < 0.5
    for name, row in rows.items():
        assert row["accuracy"]["mean"] > 0.9 and min(row["over base"]["low"], row["over wrong answers"]["low"]) > 0, (
            name
        )
        assert row["last loss"] < row["first loss"] / 2, name
    for layer in "01":
        tuned = tmp_path / f"out/dpo-layers-{layer}-{layer}"
        before, after = (load_file(each / "model.safetensors") for each in (blank, tuned))
        assert {name.split(".")[2] for name in before if not before[name].equal(after[name])} == {layer}
        assert json.loads((tuned / "history.json").read_text())[0]["loss"] == pytest.approx(math.log(2), abs=1e-4)


def test_validation_chooses_the_rates_and_only_a_judge_that_passes_gives_lnrs(recipe, serve, tmp_path, monkeypatch):
    monkeypatch.setattr("sotopia_env.questions.asking._OPEN_TOKENS", 2)
    lines = (f"{n}: the light is red.,So?,stop,come,A" for n in range(60))
    (file := tmp_path / "mine.csv").write_text("\n".join(["story,question,A,B,answer", *lines]))
    sizes = ("--questions", f"{file}?holdout=0.05", "--max-steps", 1, "--batch-size", 2)
    sweep, judge = ("--sweep", "0-1", "--sweep", "0,1"), serve(exact_judge)
    found = json.loads(recipe(*sizes, *sweep, "--judge", judge.model, "--json"))
    tried, rows = found["validation"]["rows"], found["table"]["rows"]
    assert list(tried) == [f"{name}, rate {rate}" for name in ("SFT", "DPO") for rate in (0.0003, 0.0009)]
    assert found["judge"]["rows"]["both orders"]["gold wins"]["mean"] == 1
    assert [row["RS"]["mean"] for row in rows.values()] == [0.1] * 6
    assert sorted(each.name for each in (tmp_path / "out").glob("dpo-l*")) == ["dpo-layers-0-1", "dpo-layers-0-and-1"]

    (tmp_path / "out/judge").rename(tmp_path / "judge")
    shown = recipe(*sizes, *sweep[2:], *sweep[:2], "--judge", serve(lambda request: '{"1": 9, "2": 3}').model)
    assert "the judge failed its check" in " ".join(shown.split())
    assert "RS" not in json.loads((tmp_path / "out/results.json").read_text())["table"]["rows"]["DPO"]


def test_a_folder_of_version_0_1_is_refused_before_any_training(tmp_path):
    (tmp_path / "sft").mkdir()
    (tmp_path / "sft/training.json").write_text(json.dumps({"format": 1, "summary": {"steps": 1}}))
    with pytest.raises(InputError, match=r"version 0\.1"):
        train_pragmatics("any/model", tmp_path, questions="code-words")


def test_the_general_set_has_each_answer_in_each_place():
    questions = load_questions("general")
    assert [sum(each.options[place] == each.answer for each in questions) for place in range(3)] == [64] * 3


def test_stories_that_the_base_model_learned_are_not_counted_and_choose_no_rate(blank, tmp_path):
    def cats(numbers, *more):
        options = ("yes", "no", *more)
        return [Question(id=str(n), story=f"{n} cats.", question="So?", options=options, answer="no") for n in numbers]

    small = {"max_steps": 1, "precision": "float32", "progress": False}
    learned, base = cats(range(8), "maybe", "never"), tmp_path / "base"
    train_sft(load_questions(learned), blank, base, validation=0, **small)
    exam = [replace(each, tags={"split": "test"}) for each in (*learned[:2], *cats(range(10, 13)))]
    sets = {"questions": cats(range(20, 24)), "exam_questions": exam}
    small |= {"general": cats([30]), "sweep": ["0-0"]}
    tuned = train_pragmatics(base, tmp_path / "tuned", learning_rate=1e-3, **sets, **small)["table"]
    ablated = ablate(f"hf:{base}", tmp_path / "ablated", student=False, scenario="", conditions="direct", **sets)
    for table, score in ((tuned, "accuracy"), (ablated["tables"]["questions"], "score")):
        assert re.fullmatch(r"Accuracy on 3 items of .*; chance is 0\.500", table["title"])
        assert {row[score]["n"] for row in table["rows"].values()} == {3}
        assert table["note"].endswith("2 of 5 questions. Those are left out.")

    with pytest.raises(InputError, match="Give --learning-rate"):
        train_pragmatics(
            base, tmp_path / "again", **sets | {"questions": learned, "exam_questions": cats([9])}, **small
        )
    assert not (tmp_path / "again").exists()
