import json
import re
from itertools import groupby

import pytest

from sotopia_env import InputError
from sotopia_env.core.config import resolve
from sotopia_env.core.errors import RunStopped
from sotopia_env.questions import Question, load_questions, read_answers
from sotopia_env.scaffold import read_pool
from sotopia_env.training.output import read_record
from sotopia_env.training.recipes.smsr_traces import thought
from tests.runs.test_first_style import as_first_version

pytest.importorskip("trl")
pytestmark = pytest.mark.slow


@pytest.fixture
def short_replies(monkeypatch):
    """A random model never stops by itself."""
    from sotopia_env.agents import solver, thinking

    monkeypatch.setitem(thinking.THINKING, "strategy", thinking.THINKING["strategy"]._replace(length=20))
    monkeypatch.setattr("sotopia_env.training.recipes.smsr.LOCAL_MAX_TOKENS", 8)
    monkeypatch.setattr(
        solver,
        "reply_pattern",
        lambda seen: r"\[(say|" + "|".join({"accept"} & {*seen["legal_moves"]} or ["say"]) + r")\] [a-z]{1,4}",
    )


@pytest.mark.usefixtures("short_replies")
def test_the_ablation_trains_both_stages_and_a_groups_members_get_different_strategies(tiny, serve, cli, tmp_path):
    sizes = {"exam": 2, "episodes": 2, "practice": 8, "max-turns": 3, "lessons": 2, "cases": 4, "tries": 6}
    sizes |= {"thought": 20, "group": 3, "grpo-steps": 1, "max-steps": 1, "lora": 2, "precision": "float32"}
    command = ["scaffold", "ablate", "--model", f"{tiny}?view=20&roles=2&prompt=compact", "--out", tmp_path, "--json"]
    command += ["--questions", "tom-hard?variants=original", "--embedder", serve().model]
    command += [each for name, value in sizes.items() for each in (f"--{name}", value)]
    results = json.loads(cli(*command).stdout)

    for task in ("questions", "game"):
        rows = results["tables"][task]["rows"]
        assert list(rows)[-8:] == [
            "direct", "chain of thought", "self-consistency", "roles", "roles + pool", "plain SFT", "stage 1", "stage 2"
        ]  # fmt: skip
        assert rows["self-consistency"]["calls"] >= rows["roles"]["calls"] == rows["roles + pool"]["calls"] >= 2
        assert rows["stage 2"]["calls"] == 1 and rows["stage 2"]["score"]["n"] == 2
        strategies = {each["text"] for each in read_pool(tmp_path / task / "pool")["templates"]}
        samples = list(map(json.loads, (tmp_path / task / "stage2/samples.jsonl").read_text().splitlines()))
        for _, group in groupby(samples, lambda sample: sample["group"]):
            taken = {sample["replies"][0].removeprefix("<thinking>").partition("\n")[0] for sample in group}
            assert len(taken) == 3 and taken <= strategies
        history = json.loads((tmp_path / task / "stage2/history.json").read_text())
        assert history[0]["sampler_gap"] < 1e-3
        records = (read_record(tmp_path / task / stage)["settings"] for stage in ("plain", "stage1", "stage2"))
        assert [each["thought"] for each in records] == [None, 20, 20]

    failed = {each.question.id for each in read_answers(tmp_path / "questions/failures") if not each.right}
    trained = {json.loads(line)["question"] for line in (tmp_path / "questions/stage2/samples.jsonl").open()}
    assert failed <= trained
    assert all(each.reasoning for each in read_answers(tmp_path / "questions/exams/test/stage-2"))
    again = json.loads(cli(*command).stdout)
    assert again["tables"] == results["tables"]


@pytest.mark.usefixtures("short_replies")
def test_one_cap_covers_every_stage_and_nothing_is_paid_twice_even_after_an_upgrade(tiny, serve, tmp_path, monkeypatch):
    from sotopia_env.training import train_smsr
    from sotopia_env.training.grpo.calls import add_usage, stored_usage

    def offer(request):
        prices = re.search(r"offer (\d+)\.\.(\d+)", request["messages"][0]["content"]).groups()
        return f"[offer {prices[request['seed'] % 2]}] Well?"

    # The student never leaves, so that the partner gets its turn.
    monkeypatch.setattr(
        "sotopia_env.agents.solver.reply_pattern",
        lambda seen: rf"\[{'accept' if 'accept' in seen['legal_moves'] else 'say'}\] [a-z]{{1,4}}",
    )
    partner, preset = serve(offer), tmp_path / "partner.yaml"
    preset.write_text(f"agent: {partner.model}\nprompt: compact\n")
    config = {"scenario": "bargain", "partner": str(preset), "embedder": serve().model, "max_turns": 3}
    config |= {"lessons": 2, "cases": 8, "checks": 2, "thought": 20, "group": 2, "grpo_steps": 1, "max_steps": 1}
    config |= {"lora": 2, "precision": "float32", "progress": False}
    model = f"{tiny}?view=20&roles=2&prompt=compact"
    with pytest.raises(RunStopped, match=r"traces is not finished.*cap on calls"):
        train_smsr(model, tmp_path, **config, max_calls=30)
    assert add_usage(stored_usage(tmp_path))["calls"] == 30
    summary = train_smsr(model, tmp_path, **config)
    counts = {each["model"]: each["calls"] for each in summary["usage"]["models"]}
    assert counts[partner.model] == len(partner.requests) > summary["stage2"]["usage"]["calls"] > 0
    assert train_smsr(model, tmp_path, **config, max_calls=0)["usage"] == summary["usage"]
    for stage in ("practice", "traces", "failures"):
        as_first_version(tmp_path / stage)
    preset.write_text(preset.read_text().replace("compact", "short"))
    assert train_smsr(model, tmp_path, **config, max_calls=0)["usage"] == summary["usage"]


@pytest.mark.usefixtures("short_replies")
@pytest.mark.filterwarnings("ignore:all rewards were equal")
def test_failures_are_sought_in_the_stories_that_stage_1_learned_too(tiny, serve, tmp_path):
    from sotopia_env.training import train_smsr

    given = {"question": "Which?", "options": ("red", "blue")}
    asked = [
        Question(id=f"{at}{gold}", story=at, family=at, answer=gold, **given) for at in "AB" for gold in ("red", "blue")
    ]
    config = {"questions": asked, "embedder": serve().model, "lessons": 1, "thought": 20, "group": 2, "grpo_steps": 1}
    config |= {"max_steps": 1, "lora": 2, "precision": "float32", "progress": False}
    summary = train_smsr(f"{tiny}?view=20&roles=1", tmp_path, **config)
    assert {each.story_id for each in asked} & {*read_record(tmp_path / "stage1")["trained_on"]}
    assert len(list(read_answers(tmp_path / "failures"))) == 4 and summary["stage2"]["failures"] == 2


def test_a_checkpoint_thinks_as_long_as_it_was_taught_to(tmp_path):
    from sotopia_env.agents.catalog import load_agent
    from sotopia_env.training.pretrained import Pretrained

    record = {"format": 1, "prompt": None, "settings": {"think": "strategy", "thought": 20}}
    (tmp_path / "training.json").write_text(json.dumps(record))
    asked = ("", "?thought=50", "?think=steps", "?think=none")
    assert [load_agent(f"hf:{tmp_path}{each}").solver.thought for each in asked] == [20, 50, None, None]
    assert (Pretrained.of(tmp_path).thought, load_agent(f"social:hf:{tmp_path}").solver.speaker.thought) == (20, None)


def test_a_thought_is_the_strategy_and_the_views_that_fit():
    views = [{"name": "Ann", "text": "Ann left. She is out."}, {"name": "Cy", "text": "", "error": "it said nothing"}]
    trace = {"strategy": "Look.", "views": [*views, {"name": "Bo", "text": "He saw it"}]}
    assert [thought(trace, length) for length in (99, 20)] == ["Look.\nAnn left.\nBo: He saw it", "Look.\nAnn left."]


def test_an_answer_weighs_more_than_its_thought(tiny):
    import torch
    from transformers import AutoTokenizer

    from sotopia_env.training.replies import ANSWER_WEIGHT, IGNORED, weigh_answers

    class Model:
        def forward(self, labels, **_):
            return {"log_probs": (labels[:, 1:] != IGNORED).float()}

    tokenizer, model = AutoTokenizer.from_pretrained(tiny), Model()
    weigh_answers(model, tokenizer)
    labels = torch.tensor([[IGNORED] * 3 + tokenizer.encode("<thinking>the box</thinking>the pot") + [IGNORED]])
    weights = model.forward(labels=labels, fused_lm_head=True)["log_probs"]
    assert tokenizer.decode(labels[:, 1:][weights == ANSWER_WEIGHT]) == "the pot"


@pytest.mark.parametrize("trainer", ["data", "sft", "dpo", "reward", "grpo", "smsr"])
def test_every_trainer_refuses_an_evaluation_set(trainer, cli, tmp_path):
    file = tmp_path / "held.jsonl"
    cli("questions", "tom-hard", "--split", "test", "--items", 7, "--out", file)
    rest = ("--out", tmp_path / "out", *(() if trainer == "data" else ("--model", "some/model")))
    assert "evaluation only" in cli("train", trainer, "--questions", file, *rest, exits=2).stderr
    if trainer not in ("grpo", "smsr"):
        assert "evaluation only" in cli("train", trainer, file, *rest, exits=2).stderr
    assert not (tmp_path / "out").exists()


def test_questions_give_pairs_of_gold_against_each_distractor_split_by_family():
    from sotopia_env.training.sources import question_set

    questions = load_questions("tom-hard", items=70)
    data, by_id = question_set(questions, "preference"), {each.id: each for each in questions}
    rows = [*data.train, *data.validation]
    assert len(rows) == sum(len(each.options) - 1 for each in questions)
    assert all(
        row["chosen"][0]["content"] == by_id[row["question"]].answer != row["rejected"][0]["content"] for row in rows
    )
    assert data.validation and not {row["scenario"] for row in data.train} & {
        row["scenario"] for row in data.validation
    }


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({}, "either questions or a scenario"),
        ({"scenario": "bargain", "split": "test"}, "held out"),
        ({"scenario": "open", "split": "train"}, "Add --judge"),
        ({"questions": "tom-hard", "partner": "scripted:random"}, "no effect"),
        ({"questions": "tom-hard", "group": 1}, "from 2"),
    ],
)
def test_bad_settings_are_refused_before_any_stage(settings, fix, tmp_path):
    from sotopia_env.training import train_smsr

    with pytest.raises(InputError, match=fix):
        train_smsr("some/model", tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("split", ["train", "Train"])
def test_the_ablation_is_not_evaluated_on_what_it_learned(split, cli, tmp_path):
    command = ("scaffold", "ablate", "--model", "some/model", "--questions", "", "--out", tmp_path / "out")
    assert "learns from the train split" in cli(*command, "--split", split, exits=2).stderr


def test_a_shipped_preset_is_a_student_and_a_library_gives_its_train_split(tmp_path):
    from sotopia_env.training.recipes.smsr import SeatStudent, SmsrConfig

    student = SeatStudent(
        "smol?prompt=compact", tmp_path, resolve(SmsrConfig, {"scenario": "open", "judge": "some/judge"}), None
    )
    assert "temperature=0.8" in student.model and "max_tokens" not in student.model
    assert all("train" in each.splits for each in student.scenarios)
