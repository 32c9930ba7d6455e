import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest

from benchmarks import games
from benchmarks.cheats.split import CHEATS
from benchmarks.self_play.figure import svg
from benchmarks.self_play.reaching import cost_ratio, first_crossing
from benchmarks.self_play.results import results
from benchmarks.self_play.scores import score
from benchmarks.self_play.study import Study


def curves(*seeds):
    return np.array([[(100 * at, payoff) for at, payoff in enumerate(seed)] for seed in seeds], dtype=float)


@pytest.mark.parametrize(("target", "cost"), [(1, 0), (2, 25), (5, 100), (5.5, 275), (7, math.inf)])
def test_a_score_is_reached_where_the_mean_curve_first_crosses_it(target, cost):
    assert first_crossing(curves([1, 3, 4, 6], [1, 7, 4, 6]), target) == cost


def test_a_level_stretch_of_the_outcome_flatters_no_other():
    assert cost_ratio(curves([0, 4]), curves([0, 2, 4]))["mean"] == 0.5
    assert cost_ratio(curves([0, 4]), curves([0, 2, 4, 4, 4]))["mean"] == 0.5
    assert cost_ratio(curves([1, 4]), curves([1, 2, 0]))["mean"] == math.inf


def test_the_interval_keeps_the_resamples_that_never_reach_the_score():
    assert cost_ratio(curves([0, 8], [0, 2]), curves([0, 4])) == {"mean": 0.8, "low": 0.5, "high": math.inf, "n": 2}


def test_scores_are_of_the_episodes_of_the_games_tables():
    expected = games.payoffs("split", CHEATS["waiting"], "test", 6, 6)
    assert score("split", 6, "test", 6, CHEATS["waiting"])["payoffs"] == [payoff for _, payoff in expected]


def test_an_unfinished_study_shows_the_steps_that_all_seeds_have_reached(tmp_path):
    def scored(payoff, episodes=0):
        return {"payoffs": [payoff - 1, payoff + 1], "deals": [True, False], "episodes": episodes, "model_calls": 90}

    files = {
        "chosen": {"cheat": "a", "phrase": "b"},
        "search-outcome": {"2": 3.5, "1": 4.0},
        "baselines": {"floor": scored(2), "best cheat": scored(3), "expert": scored(6), "start": scored(3)},
        **{f"outcome-1-{seed}/test-1": scored(4, 16) for seed in range(2)},
        "outcome-1-0/test-3": scored(9, 48),
        **{f"outcome-1-{seed}/test-2": scored(4.5 + seed, 32) for seed in range(2)},
    }
    for name, value in files.items():
        (file := tmp_path / "split" / f"{name}.json").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(value))
    (_, test, comparison), panels = results(Study("split", 6, {"outcome": (1, 2, 3)}, {}, seeds=2, out=tmp_path))
    row = test["rows"]["outcome, 32"]
    assert (row["share"]["mean"], row["share"]["n"], row["first seat"], row["deals"]) == (0.75, 2, 4, 0.5)
    assert comparison["rows"]["outcome"]["episodes"] == 32
    assert len(ElementTree.fromstring(svg(panels)).findall(".//{*}polyline")) == 2


@pytest.mark.parametrize(("own_starts", "seeds"), [(False, {0}), (True, {0, 1, 2})])
def test_seeds_share_a_start_unless_each_is_to_have_its_own(own_starts, seeds, monkeypatch, tmp_path):
    made = {}
    monkeypatch.setattr("benchmarks.self_play.study.train_tiny", lambda _, out, seed, **__: made.update({out: seed}))
    study = Study("split", 6, {}, {}, own_starts=own_starts, out=tmp_path)
    assert {made[study.start(seed)] for seed in range(3)} == seeds
    assert len(made) == len(seeds)
