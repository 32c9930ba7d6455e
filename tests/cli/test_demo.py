import json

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
