import re
from dataclasses import replace
from random import Random
from statistics import fmean

import pytest

from sotopia_env.questions import read_answers
from sotopia_env.stats.means import grouped
from sotopia_env.training.grpo.samples import Sample, Utterance
from sotopia_env.training.recipes.evaluation import evaluation_stage
from sotopia_env.training.recipes.smsr_study import FIRST, PLAIN, PLANS
from sotopia_env.training.recipes.smsr_tasks import SEEN, SPIED, TOLD, belief_case, control_case
from sotopia_env.training.recipes.smsr_traces import WinningStrategies


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:all rewards were equal")
def test_each_stage_helps_in_the_positive_control(cli, tmp_path, monkeypatch):
    """One seed. Without its prefills stage 2 is plain GRPO, which gains nothing here, so that row is left out."""
    pytest.importorskip("trl")
    monkeypatch.setitem(PLANS, "control", replace(PLANS["control"], baselines=(PLAIN, FIRST)))
    command = ("scaffold", "study", "--task", "control", "--seeds", 1, "--split", "validation", "--out", tmp_path)
    assert "Passed" in cli(*command).stdout
    answers = read_answers(tmp_path / evaluation_stage("validation", f"{FIRST} seed 0"))
    assert fmean(bool(re.search(r"\nAna, by sight: .+\nBen, by sight: .", each.reasoning)) for each in answers) > 0.9


def test_the_answers_in_the_controls_traces_hide_what_the_held_out_stories_need():
    rng = Random(0)
    cases = [control_case(str(number), rng, "traces") for number in range(400)]
    assert all(readings[SEEN].answer != readings[TOLD].answer for _, readings, _ in cases)
    by_light = grouped(cases, lambda case: case.question.tags["kind"] == "dim")
    by_sight = {
        dim: fmean(case.readings[SEEN].answer == case.question.answer for case in own) for dim, own in by_light.items()
    }
    assert by_sight == {True: pytest.approx(0.5, abs=0.1), False: 1}
    assert all(case.readings[SEEN].views["Ben"].startswith("Ben, by sight: no.") for case in by_light[False])


def test_only_a_strategy_that_beats_its_group_is_imitated():
    reply = Utterance([], "", (), (), (), None, prefilled=2)
    rewards = [(0, 1.0), (0, 0.0), (0, None), (1, 0.1), (1, 0.1), (1, 0.1), (2, None)]
    samples = [Sample(group, 0, "", (reply,), reward=reward) for group, reward in rewards]
    judged = WinningStrategies(lambda given, _: given)(samples, None)
    assert [each.utterances[0].prefilled for each in judged] == [2, 0, 0, 0, 0, 0, 0]


def test_some_strategy_solves_each_belief_story_and_none_solves_all():
    rng = Random(0)
    cases = [belief_case(str(number), rng, "test") for number in range(60)]
    solvers = [{name for name, read in readings.items() if read.answer == asked.answer} for asked, readings, _ in cases]
    assert all(solvers) and not set.intersection(*solvers)
    assert all(each in solvers for each in ({SPIED}, {TOLD}, {SEEN, SPIED, TOLD}))
