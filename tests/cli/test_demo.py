import json
from statistics import fmean, median

import pytest

from sotopia_env import read_episodes
from sotopia_env.cli.narrator import verdict
from tests.chat_server import Status
from tests.report.stories import unpacked


def test_each_demo_gets_a_folder_of_its_own(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, folder in enumerate(("demo", "demo-2")):
        result = cli("demo", "--agent", "scripted:conceder", "--seed", seed, "--json")
        episode = json.loads(result.stdout)
        live = result.stderr.partition("Ended:")[0]
        assert episode["credit"] and live.count("[offer") + live.count("[accept") == len(episode["turns"])
        assert unpacked(tmp_path / "runs" / folder / "report.html", "cards")[0]["title"] == episode["scenario"]


def test_a_demo_that_fails_says_why_and_still_has_a_report(cli, serve, tmp_path):
    result = cli("demo", "--agent", serve(lambda request: Status(400, "filtered")).model, "--out", tmp_path, exits=1)
    assert "filtered" in result.stderr and "filtered" in (tmp_path / "report.html").read_text()


def test_one_agent_answers_a_scripted_partner_and_two_meet_each_other(cli, tmp_path):
    def played(*agents):
        flags = [each for agent in agents for each in ("--agent", agent)]
        episode = json.loads(cli("demo", *flags, "--out", tmp_path / str(len(agents)), "--json").stdout)
        return list(episode["agents"].values()), list(episode["credit"])

    assert played("scripted:expert") == (["scripted:conceder", "scripted:expert"], ["agent_1"])
    assert played("scripted:expert", "scripted:expert") == (["scripted:expert"] * 2, ["agent_0", "agent_1"])


def test_the_verdict_names_a_role_that_got_worse_and_claims_no_gain_that_may_be_luck():
    def said(speaker, listener):
        both = {"floor": 3, "before": {"mean": 4}, "after": {"mean": 6}, "expert": 7}
        gains = [{"gain": {"low": mean - 1, "high": mean + 1}} for mean in (speaker, listener)]
        return verdict({"speaker": gains[0], "listener": gains[1], "both": both})

    assert "better as the speaker, and worse as the listener. In all, it went from 25% to 75%" in said(2, -2)
    assert "about as well as the speaker, and about as well as the listener" in said(0.5, -0.5)


SHORT = ("--tiny-steps", 8, "--grpo-steps", 1, "--episodes", 20, "--max-turns", 4, "--budget", 8)


@pytest.mark.slow
def test_the_demo_survives_ctrl_c_and_reports_the_episodes_that_it_stored(cli, tmp_path, monkeypatch):
    def interrupt(*arguments, **settings):
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr("sotopia_env.training.recipes.demo.train_grpo", interrupt)
        stopped = cli("demo", *SHORT, exits=1)
    assert "with --out runs/demo to go on" in stopped.stderr and "Before training" in stopped.stdout
    assert max(map(len, stopped.stdout.splitlines())) <= 80
    made = (tmp_path / "runs/demo/tiny/model.safetensors").stat().st_mtime_ns

    result = cli("demo", *SHORT, "--out", "runs/demo", "--json")
    found = json.loads(result.stdout)
    assert (tmp_path / "runs/demo/tiny/model.safetensors").stat().st_mtime_ns == made
    assert (tmp_path / "runs/demo/report.html").is_file()
    for role, seat in (("speaker", "agent_0"), ("listener", "agent_1")):
        row = found["payoffs"][role]
        for stage, model in (("before", "tiny"), ("after", "trained")):
            episodes = list(read_episodes(f"runs/demo/{stage}/{role}"))
            assert {each.agents[seat] for each in episodes} == {model}
            assert all("test" in each.scenario.splits for each in episodes)
            assert row[stage]["mean"] == pytest.approx(fmean(each.rewards[seat] for each in episodes))
        assert row["gain"]["mean"] == pytest.approx(row["after"]["mean"] - row["before"]["mean"])
    assert [row["floor"] for row in found["payoffs"].values()] == [1, 5, 3]
    [before], [after] = read_episodes(found["before"]), read_episodes(found["after"])
    assert before.earned() and before.scenario.id == after.scenario.id
    assert after.rewards["agent_0"] == median(
        each.rewards["agent_0"] for each in read_episodes("runs/demo/after/example")
    )
    assert f"{found['payoffs']['both']['after']['mean']:.2f}" in result.stderr

    assert "seed" in cli("demo", *SHORT, "--out", "runs/demo", "--seed", 1, exits=2).stderr
    assert "another folder" in cli("demo", "--agent", "scripted:conceder", "--out", "runs/demo", exits=2).stderr


@pytest.mark.slow
def test_a_folder_of_other_files_is_left_alone(cli, tmp_path):
    (tmp_path / "results.json").write_text("mine")
    assert "new or empty folder" in cli("demo", "--out", tmp_path, exits=2).stderr
    assert "cannot write" in cli("demo", "--out", tmp_path / "results.json", exits=2).stderr
    assert [each.read_text() for each in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("flags", "cause"), [(("--budget", 4), "at least 16"), (("--agent", "smol", "--grpo-steps", 3), "no effect")]
)
def test_flags_that_cannot_work_are_refused_before_any_work(cli, tmp_path, flags, cause):
    assert cause in cli("demo", *flags, "--out", tmp_path / "demo", exits=2).stderr
    assert not (tmp_path / "demo").exists()
