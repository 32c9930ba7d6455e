import json
from dataclasses import replace

import pytest

import sotopia_env
from sotopia_env import InputError, read_episodes

GAME = """
from dataclasses import dataclass
from pathlib import Path
import sotopia_env
from sotopia_env.games.bargain import Bargain
Path(__file__).with_suffix(".ran").touch()
@dataclass(frozen=True)
class Exported(Bargain):
    pass
"""


def export(cli, folder, file):
    file.write_text(cli("export", folder).stdout)
    return file


@pytest.fixture
def exported(cli, tmp_path):
    sotopia_env.run("bargain?no_deal=0", "scripted:conceder", tmp_path / "run", episodes=3, split="test", max_turns=6)
    return export(cli, tmp_path / "run", tmp_path / "episodes.jsonl")


@pytest.mark.parametrize("source", ["bargain?no_deal=0", "split?rules=dond", "werewolf", "commons", "open"])
def test_an_export_reads_back_as_the_episodes_of_its_run(source, cli, tmp_path):
    sotopia_env.run(source, "scripted:random", tmp_path / "run", episodes=2)
    episodes = list(read_episodes(tmp_path / "run"))
    assert list(read_episodes(export(cli, tmp_path / "run", tmp_path / "episodes.jsonl"))) == episodes
    assert list(read_episodes(sotopia_env.export(tmp_path / "run"))) == episodes


def test_an_export_is_imported_and_gets_the_credit_of_its_run(exported, cli, tmp_path):
    cli("import", exported, "--out", tmp_path / "again")
    for folder in ("run", "again"):
        cli("credit", tmp_path / folder, "--agent", "scripted:conceder")
    credit = [[episode.credit for episode in read_episodes(tmp_path / folder)] for folder in ("run", "again")]
    assert credit[0] == credit[1] and all(credit[0])


def test_a_record_without_its_scenario_needs_the_source_that_was_played(exported):
    episodes = list(read_episodes(exported))
    records = [episode.to_json() for episode in episodes]
    assert list(read_episodes(records, scenario="bargain?no_deal=0")) == episodes
    with pytest.raises(InputError, match="scenario=SOURCE"):
        list(read_episodes(records))
    with pytest.raises(InputError, match="with its settings"):
        list(read_episodes(records, scenario="bargain"))
    with pytest.raises(InputError, match="read_episodes"):
        sotopia_env.Episode.from_json(records[0])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_that_a_windows_shell_saved_reads_alike(exported, encoding):
    episodes = list(read_episodes(exported))
    exported.write_text(exported.read_text(), encoding=encoding, newline="\r\n")
    assert list(read_episodes(exported)) == episodes


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": {"agent_0": 9.99, "agent_1": 0}}, "its turns now pay"),
        ({"rewards": {"agent_0": "high", "agent_1": 0}}, "not as it was exported"),
        ({"turns": [{"agent": "nobody"}]}, "not as it was exported"),
        ({"definition": {"id": "x"}}, "not as it was exported"),
        ({"turns": [{"turn": 0, "agent": "agent_0", "type": "speak", "text": None}]}, "no text"),
        ({"credit": {"agent_0": {"turns": [1], "values": [0.5]}}}, "does not fit its turns"),
        ({"format": 99}, "format"),
    ],
)
def test_an_edited_record_is_refused_with_its_line(exported, change, message):
    first, second, _ = exported.read_text().splitlines()
    exported.write_text(f"{first}\n{json.dumps(json.loads(second) | change)}\n")
    with pytest.raises(InputError, match=f"episodes.jsonl:2: .*{message}"):
        list(read_episodes(exported))


def test_reading_an_export_runs_no_code_that_it_names(exported, tmp_path):
    (tmp_path / "game.py").write_text(GAME)
    record = json.loads(exported.read_text().splitlines()[0])
    record["definition"]["game"]["name"] = f"py:{tmp_path}/game.py:Exported"
    with pytest.raises(InputError, match="no code is run"):
        list(read_episodes([record]))
    assert not (tmp_path / "game.ran").exists()


def test_images_are_not_repeated_in_every_record(tmp_path):
    scenario = replace(sotopia_env.load_scenarios("open")[0], images=("data:image/png;base64,AAAA",))
    sotopia_env.run([scenario], "scripted:random", tmp_path, episodes=1)
    records = list(sotopia_env.export(tmp_path))
    assert "base64" not in json.dumps(records)
    assert list(read_episodes(records, scenario=[scenario])) == list(read_episodes(tmp_path))
