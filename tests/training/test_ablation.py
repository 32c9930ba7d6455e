import json
from dataclasses import replace

import pytest

from sotopia_env import InputError
from sotopia_env.questions import read_answers
from sotopia_env.scaffold.agent import SocialAgent
from sotopia_env.scaffold.memory import TemplateIndex
from sotopia_env.training.recipes.ablation import ablate
from sotopia_env.training.recipes.ablation_control import control
from tests.scaffold.scripted import marble, scripted

pytestmark = pytest.mark.slow
QUICK = {"lessons": 72, "exam": 36}


def test_the_positive_control_passes(serve):
    found = control(embedder=serve().model, **QUICK)
    scores = [row["score"]["mean"] for row in found["table"]["rows"].values()]
    assert found["passed"] and scores[:4] == pytest.approx([1 / 3, 1 / 3, 1 / 3, 2 / 3]) and scores[4] > 0.9


@pytest.mark.parametrize("lost", ["views", "strategy", "retrieval"])
def test_the_positive_control_fails_if_a_part_is_broken(lost, serve, cli, monkeypatch):
    whole = SocialAgent._with_notes

    def notes(agent, request, strategy, views):
        return whole(agent, request, None if lost == "strategy" else strategy, [] if lost == "views" else views)

    monkeypatch.setattr(SocialAgent, "_with_notes", notes)
    if lost == "retrieval":
        monkeypatch.setattr(TemplateIndex, "retrieve", lambda index, query, count: index.templates[:count])
    sizes = ("--lessons", 18, "--exam", 36)
    assert "Failed" in cli("scaffold", "control", "--embedder", serve().model, *sizes, exits=1).stdout


def test_a_set_without_splits_is_split_by_story_and_teaches_nothing(serve, tmp_path):
    server = serve(scripted())
    asked = [
        replace(marble(at, f"Ann and Bo, day {at // 2}.", evaluation_only=True), question=f"{at}?") for at in range(20)
    ]
    given = {"student": False, "exam_questions": asked, "scenario": None, "embedder": server.model, "lessons": 1}
    stories = {}
    for split in ("validation", "test"):
        ablate(server.model, tmp_path, **given, split=split, conditions="direct,pool")
        stories[split] = {each.question.story for each in read_answers(tmp_path / f"questions/exams/{split}/direct")}
    assert [len(each) for each in stories.values()] == [1, 9] and not stories["validation"] & stories["test"]
    with pytest.raises(InputError, match="evaluation only"):
        ablate(server.model, tmp_path / "other", **given | {"questions": asked})


def test_a_game_without_a_student_has_floor_and_expert_and_resumes(serve, cli, tmp_path):
    server = serve(scripted(final=lambda request: "[proof cost] What worries you?"))
    command = ["scaffold", "ablate", "--no-student", "--model", f"{server.model}?temperature=0", "--out", tmp_path]
    command += ["--questions", "", "--scenario", "persuade", "--partner", "scripted:expert", "--json"]
    command += ["--episodes", 3, "--practice", 6, "--max-turns", 4, "--embedder", server.model]
    rows = json.loads(cli(*command).stdout)["tables"]["game"]["rows"]
    assert list(rows)[:4] == ["silence", "random play", "expert", "direct"] and rows["silence"]["score"]["mean"] == 1
    assert list(rows["expert"]) == ["score"] and rows["roles"]["over silence"]["mean"] is not None
    assert [rows[name]["calls"] for name in ("direct", "roles", "self-consistency")] == [1, 2.5, 3]
    paid = len(server.requests)
    assert json.loads(cli(*command).stdout)["tables"]["game"]["rows"] == rows and len(server.requests) == paid


@pytest.mark.parametrize(
    ("settings", "fix"),
    [({"grpo_steps": 2}, "no effect"), ({"conditions": "votes"}, "Add roles"), ({"conditions": "role"}, "'roles'")],
)
def test_bad_settings_are_refused_before_any_stage(settings, fix, tmp_path):
    with pytest.raises(InputError, match=fix):
        ablate("m@http://127.0.0.1:9/v1", tmp_path / "out", student=False, questions=None, **settings)
    assert not (tmp_path / "out").exists()
