from dataclasses import replace

import pytest

from sotopia_env import InputError
from sotopia_env.questions import Question
from sotopia_env.training.recipes.evaluation import EvaluationResult, EvaluationSet, cost, seeds_table
from sotopia_env.training.recipes.stages import Stages
from tests.scaffold.scripted import marble


def test_an_evaluation_set_refuses_a_question_that_cannot_be_marked(tmp_path):
    unmarked = [Question(id="why", question="Why?", answer="Because.")]
    with pytest.raises(InputError, match="'why' lacks"):
        EvaluationSet(Stages(tmp_path, False), unmarked, None, None)


def test_an_evaluation_set_from_a_mixed_file_is_its_test_split(serve, tmp_path):
    splits = ["train", "train", "train", "test"]
    mixed = [marble(number, f"Story {number}.", tags={"split": split}) for number, split in enumerate(splits)]
    held_out = EvaluationSet(Stages(tmp_path, False), mixed, None, None, progress=False)
    held_out.require_unseen(mixed[:3])
    with pytest.raises(InputError, match="or their stories"):
        held_out.require_unseen([replace(mixed[3], question="And another question?")])
    result = held_out.run("base", serve(lambda request: "B").model)
    assert [id for _, id in result.values] == ["3"] and result.over(held_out.chances)["mean"] == 0.5


def test_a_gain_that_only_one_seed_has_is_not_significant():
    def run(right):
        return {(str(item), "q"): item < right for item in range(200)}

    def gain(*rights):
        table = seeds_table("", {"trained": [*map(run, rights)]}, {"start": [run(100)]})
        return table["rows"]["trained"]["over start"]

    steady, lucky = gain(119, 120, 121), gain(100, 100, 160)
    assert steady["mean"] == pytest.approx(0.1) == lucky["mean"]
    assert lucky["low"] < 0 < steady["low"]


def test_tokens_that_a_server_did_not_count_are_no_zero():
    counted, uncounted = EvaluationResult({}, 1, 30.0), EvaluationResult({}, 3, None)
    assert cost([counted, counted]) == {"calls": 1, "tokens": 30}
    assert cost([counted, uncounted]) == {"calls": 2, "tokens": None}
