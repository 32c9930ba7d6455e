import json
import re
import runpy
import sys
from pathlib import Path

import pytest

import sotopia_env
from sotopia_env.runs import execute
from tests.chat_server import Status

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    """Runs an example as a script, in this process, and gives what it printed and the names that it made."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        names = runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out, names

    return run


def numbers(pattern, text):
    return [float(found) for found in re.findall(pattern.replace("#", r"([-+]?\d+\.\d+)"), text)]


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda script: script.name)
def test_each_example_is_short_listed_and_tested(script):
    assert len(script.read_text().splitlines()) <= 65
    assert f"]({script.name})" in (EXAMPLES / "README.md").read_text()
    assert f'example("{script.stem}"' in Path(__file__).read_text()


def test_the_aec_loop_prints_what_each_agent_is_paid(example):
    out, names = example("aec_loop")
    assert numbers("is paid #", out) == pytest.approx([*names["env"].episode().rewards.values()], abs=0.005)


def test_the_own_policy_gains_and_loads_by_name(example, cli):
    out, _ = example("own_policy")
    assert "50 episodes complete, 0 failed" in out
    assert numbers(r"patient: \S+ \(95% interval #", out)[0] > 5
    cli("run", "--agent", f"py:{EXAMPLES}/own_policy.py:patient", "--episodes", 1, "--out", "named")


def test_the_own_game_pays_only_the_highest_bidder_and_loads_by_name(example, cli):
    out, names = example("own_game")
    assert numbers(r"shade: profit \S+ \(95% interval #", out)[0] > 0
    game = names["Auction"]((50, 60, 70))
    assert [game.outcome(bids).points for bids in ((30, 20, 10), (30, 30, 10))] == [[20, 0, 0], [0, 0, 0]]
    scenario = f"py:{EXAMPLES}/own_game.py:Auction"
    result = cli("run", "--scenario", scenario, "--agent", "scripted:random", "--episodes", 2, "--out", "a", "--json")
    assert json.loads(result.stdout)["stop_reasons"] == {"closed": 2}
    assert "bid price=35%" in sotopia_env.numeric(sotopia_env.env(scenario)).encoding.actions


def test_the_own_task_is_resumed_capped_and_read_like_any_other(example, serve, cli):
    def giving(share):
        return serve(lambda request: str(int(int(re.search(r"\$(\d+)", str(request))[1]) * share)))

    assert len((EXAMPLES / "own_task.py").read_text().splitlines()) < 60
    fair, mean = giving(0.5), giving(0.2)
    out, names = example("own_task", fair.model)
    assert "12 calls, 0 jobs failed" in out
    assert "0.500" in Path("runs/dictator/report.html").read_text(encoding="utf-8")
    assert "cap on calls" in execute(names["Dictator"](mean.model), "mean", max_calls=5)["stopped"]
    assert len(mean.requests) == 5
    assert execute(names["Dictator"](mean.model), "mean")["stopped"] is None
    assert len(mean.requests) == 12
    with pytest.raises(sotopia_env.InputError, match="holds another run"):
        execute(names["Dictator"](fair.model), "mean")
    assert [json.loads(line)["share"] for line in cli("export", "mean").stdout.splitlines()] == [0.2] * 12
    assert "0.200" in cli("card", "mean").stdout
    assert "0.300" in cli("compare", "runs/dictator", "mean").stdout


def test_the_served_model_plays_and_is_not_asked_twice(example, serve):
    server = serve(lambda request: "Tell me more.")
    out, _ = example("served_model", server.model)
    assert "agent_0 'Tell me more.'" in out and "Reward 5.00" in out and "32 turns, 0 illegal" in out
    assert example("served_model", server.model)[0] == out
    assert len(server.requests) == 32


def test_the_served_model_gives_no_score_if_its_server_refuses(example, serve, capsys):
    with pytest.raises(SystemExit, match=r"Only 0 of 8 episodes are complete: .*bad request"):
        example("served_model", serve(lambda request: Status(400, "bad request")).model)
    assert "Reward" not in capsys.readouterr().out


def test_the_tournament_ranks_random_play_last(example):
    out, _ = example("tournament")
    ratings = numbers(r"# \(95%", out)
    assert len(ratings) == 4 and ratings == sorted(ratings, reverse=True)
    assert out.splitlines()[3].startswith("scripted:random")


def test_the_shapley_rewards_add_up_to_each_payoff(example):
    episodes = example("shapley_rewards")[0].split("Episode")[1:]
    assert len(episodes) == 3
    for episode in episodes:
        parts = numbers("# expected", episode) + numbers(r"# \(standard", episode)
        assert numbers("paid #", episode) == [pytest.approx(sum(parts), abs=0.005 * (len(parts) + 1))]


@pytest.mark.slow
def test_torchrl_trains_on_legal_moves_and_prints_a_paired_interval(example):
    out, names = example("torchrl_ppo", "500", "validation", "20")
    batch, optimizer = names["batch"], names["optimizer"]
    assert batch["action_mask"].gather(1, batch["action"][:, None]).all()
    assert all(optimizer.state[weights]["exp_avg"].any() for weights in names["scores"].parameters())
    gains = (names["ours"] - names["random"]).numpy()
    reach = 2.093 * gains.std(ddof=1) / 20**0.5  # Student's t on 19 degrees of freedom
    expected = [gains.mean(), gains.mean() - reach, gains.mean() + reach]
    assert numbers("#", out.splitlines()[-1]) == pytest.approx(expected, abs=0.006)


@pytest.mark.slow
def test_the_torch_policy_learns_from_shapley_rewards_in_self_play(example):
    out, _ = example("torch_self_play", "6", "validation")
    before, after = numbers("#", out)
    assert after > before + 0.3
