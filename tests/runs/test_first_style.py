"""Version 0.1 gave its presets the compact style. Its folders keep that, and new ones get the short style."""

import json
import sqlite3
from contextlib import closing

import pytest

from sotopia_env import InputError, load_scenarios, read_episodes, run
from sotopia_env.agents.catalog import load_agent
from sotopia_env.runs.resuming import pass_on_prompt, with_first_style
from sotopia_env.runs.turns import played_turns
from sotopia_env.savoir.task import credit
from sotopia_env.tournament.task import tournament
from sotopia_env.training.config import TrainConfig
from sotopia_env.training.output import base_style, claim
from sotopia_env.training.pretrained import Pretrained


@pytest.fixture
def preset(serve, tmp_path):
    """Its `write(style)` edits the preset, as an upgrade does, and `asked()` gives the styles since the last call."""
    server, file = serve(lambda request: "[say] Hello there."), tmp_path / "small.yaml"

    class Preset:
        name = str(file)

        def write(style):
            file.write_text(f"agent: m@{server.url}\nprompt: {style}\n")

        def asked():
            ends = {each["messages"][0]["content"].endswith("[say]") for each in server.requests}
            server.requests.clear()
            return {"short" if end else "compact" for end in ends}

    return Preset


def as_first_version(folder):
    with closing(sqlite3.connect(folder / "run.sqlite")) as database, database:
        assert database.execute("DELETE FROM notes WHERE key = 'defaults'").rowcount == 1


@pytest.mark.parametrize("command", [run, tournament])
def test_a_folder_of_the_first_version_keeps_its_style(command, preset, tmp_path):
    def play(out, count):
        command("bargain", [preset.name, "scripted:hardliner"], tmp_path / out, episodes=count, max_turns=4)
        return preset.asked()

    preset.write("compact")
    play("old", 1), play("edited", 1)
    as_first_version(tmp_path / "old")
    preset.write("short")
    assert (play("old", 2), play("new", 1)) == ({"compact"}, {"short"})
    assert {each.style("full") for each in played_turns(tmp_path / "old", allow_test=True)} == {"compact", "full"}
    for agents in (None, preset.name):
        credit(tmp_path / "old", agents=agents, replay="regenerate", budget=4)
        assert preset.asked() == {"compact"}
    pass_on_prompt(tmp_path, tmp_path / "stage")
    assert play("stage", 1) == {"compact"}
    with pytest.raises(InputError, match="prompt was 'compact' and is now 'short'"):
        play("edited", 2)


def test_a_style_that_a_string_or_a_checkpoint_names_is_not_replaced(tmp_path):
    (tmp_path / "training.json").write_text('{"format": 1, "prompt": "short"}')
    styles = [
        with_first_style(load_agent(each)).solver.prompt for each in ("smol", "smol?prompt=short", f"hf:{tmp_path}")
    ]
    assert styles == ["compact", "short", "short"]


def test_a_training_of_the_first_version_keeps_its_style(tmp_path):
    base, file = Pretrained.of("smol"), tmp_path / "training.json"
    with claim(tmp_path, "sft", base, TrainConfig(), {}) as output:
        record = output.record | {"summary": {"steps": 1}}
    file.write_text(json.dumps(record))
    assert record["prompt"] == base_style(base, tmp_path) == "short"
    del record["defaults"]
    file.write_text(json.dumps(record | {"prompt": "compact"}))
    with claim(tmp_path, "sft", base, TrainConfig(), {}) as output:
        file.write_text(json.dumps(output.record | {"summary": {"steps": 2}}))
    assert output.record["prompt"] == base_style(base, tmp_path) == "compact"


@pytest.mark.parametrize(
    ("reply", "is_kept"), [("[offer 150] Hi.", False), ("**[Offer 150]** Hi.", True), ("[offer 9999] Hi.", True)]
)
def test_a_turn_records_its_style_and_a_reply_that_it_does_not_spell(reply, is_kept, serve, tmp_path):
    agent = f"m@{serve(lambda request: reply).url}?prompt=short"
    run(load_scenarios("bargain")[0], agent, tmp_path, episodes=1, max_turns=2)
    (episode,) = read_episodes(tmp_path)
    assert episode.turns[0]["info"] == {"prompt": "short"} | ({"reply": reply} if is_kept else {})
