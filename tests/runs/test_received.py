"""A folder may come from anyone. Reading it runs nothing, and a replay runs only what this user has named."""

import contextlib
import json
import shutil
import sqlite3
import sys
import types
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import pytest

from sotopia_env import InputError, export, load_scenarios, read_episodes, run
from sotopia_env.core import rules
from sotopia_env.core.episode import record
from sotopia_env.core.observation import observe
from sotopia_env.games import catalog
from sotopia_env.games.stored import StoredGame, recorded_rules
from sotopia_env.inputs.locate import USER_MODULE
from sotopia_env.runs.turns import played_turns
from sotopia_env.savoir import credit
from sotopia_env.tournament import tournament
from tests.chat_server import judging
from tests.samples import party
from tests.test_examples import EXAMPLES

MARK = "\nopen('ran', 'w').close()\n"
GAME = "py:auction.py:Auction"
PLAY = f"run --scenario {GAME} --agent scripted:random --episodes 3 --out run"


@pytest.fixture
def command(cli, tmp_path, monkeypatch):
    """Runs a command as if in a new process, which has loaded no user's file. Says whether one ran."""
    monkeypatch.chdir(tmp_path)
    Path("auction.py").write_text(Path(EXAMPLES, "own_game.py").read_text(encoding="utf-8") + MARK, encoding="utf-8")
    Path("bidder.py").write_text("def act(observation):\n    return 'Hello.'\n" + MARK, encoding="utf-8")
    subclasses = catalog._subclasses
    earlier = set(subclasses(catalog.Game))
    monkeypatch.setattr(catalog, "_subclasses", lambda base: (each for each in subclasses(base) if each not in earlier))

    def invoke(line, exits=0):
        earlier.update(subclasses(catalog.Game))
        for name in [name for name in sys.modules if name.startswith(USER_MODULE)]:
            monkeypatch.delitem(sys.modules, name)
        Path("ran").unlink(missing_ok=True)
        result = cli(*line.split(), exits=exits)
        result.ran = Path("ran").exists()
        return result

    return invoke


@pytest.fixture
def as_another_user(tmp_path, monkeypatch):
    return lambda: monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another"))


def edit(file, old, new):
    text = Path(file).read_text(encoding="utf-8")
    assert old in text
    Path(file).write_text(text.replace(old, new), encoding="utf-8")


def as_first_released(folder):
    """Without the record of the game's rules, and the note of its code."""
    with contextlib.closing(sqlite3.connect(f"{folder}/run.sqlite")) as database:
        database.executescript(
            "UPDATE results SET body = json_remove(body, '$.scenario.game.rules');"
            "DELETE FROM notes WHERE key LIKE 'code of %'"
        )


@pytest.mark.slow
def test_reading_runs_no_file(command, serve):
    assert command(PLAY.replace("--agent", "--agent py:bidder.py:act --agent")).ran
    command(f"tournament --scenario {GAME} --agent py:bidder.py:act --agent scripted:random --episodes 1 --out cup")
    assert command("credit run --budget 40 --episodes 1").ran
    for line in (
        *(f"{name} {folder}" for name in ("report", "card", "export") for folder in ("run", "cup")),
        "standings cup",
        "compare run run",
        "export run --format csv",
        "train data run --kind sft --out set",
        "credit run --dry-run",
        "credit cup --dry-run",
    ):
        assert not command(line).ran, line
    game = next(read_episodes("run")).scenario.game
    assert (game.name, len(game.values), Path("ran").exists()) == ("auction", 3, False)


def test_what_is_read_without_the_code_is_what_the_code_gives(command):
    command(PLAY)
    for name, option in (("without", ""), ("with", f"--game {GAME}")):
        assert command(f"train data run --kind sft --out {name} {option}").ran == bool(option)
        command(f"report run --out {name}/report.html {option}")
    for file in Path("with").iterdir():
        assert file.read_bytes() == Path("without", file.name).read_bytes()
    guess, exact = (json.loads(command(f"credit run --dry-run --json {o}").stdout) for o in ("", f"--game {GAME}"))
    assert (guess["without_rules"], exact["without_rules"]) == (True, False)
    assert guess["rollouts"] >= exact["rollouts"] == json.loads(command("credit run --json").stdout)["rollouts"] > 0


@pytest.mark.parametrize("name", ["bargain?order=simultaneous", "split", "committee?parties=4", "mutual_friend"])
def test_recorded_rules_give_each_observation_and_payoff(name, tmp_path):
    run(name, "scripted:random", tmp_path, episodes=8)
    for played in played_turns(tmp_path):
        if played.position == 0:
            episode = played.episode
            game = StoredGame({"name": name, "rules": json.loads(json.dumps(recorded_rules(episode)))})
            stored = replace(episode, scenario=replace(episode.scenario, game=game))
            assert replace(record(stored.state()), scenario=None) == replace(record(episode.state()), scenario=None)
            state = rules.start(stored.scenario, stored.seed, stored.max_turns)
            states = list(accumulate(stored.rounds(), rules.play_round, initial=state))
        (state,) = (each for each in states if len(each.turns) == len(played.state.turns))
        assert observe(state, played.seat) == played.observation


def test_a_received_game_is_replayed_only_when_it_is_named(command, as_another_user):
    command(PLAY)
    as_another_user()
    refused = command("credit run", exits=2)
    assert "--game py:FILE:Auction" in refused.stderr
    assert not refused.ran
    shutil.move("auction.py", "copy.py")
    command("credit run --game py:copy.py:Auction")
    assert all(episode.credit for episode in read_episodes("run"))


def test_finished_credit_of_an_earlier_version_resumes_without_the_games_code(command, as_another_user):
    command(PLAY)
    before = json.loads(command("credit run --budget 20 --episodes 2 --json").stdout)
    as_first_released("run")
    as_another_user()
    again = command("credit run --budget 20 --episodes 2 --json")
    assert (json.loads(again.stdout), again.ran) == (before, False)
    refused = command("credit run --budget 20", exits=2)
    assert "--game py:FILE:Auction" in refused.stderr
    assert not refused.ran


@pytest.mark.parametrize("play", [run, tournament])
def test_a_game_that_was_edited_in_a_notebook_is_not_mixed_with_its_old_payoffs(play, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "notebook", notebook := types.ModuleType("notebook"))
    cell = Path(EXAMPLES, "own_game.py").read_text(encoding="utf-8")
    agents = ["scripted:random?label=a", "scripted:random?label=b"]
    for episodes in (3, 4):  # the same cell may be run again
        exec(cell, vars(notebook))
        play(notebook.Auction, agents, tmp_path, episodes=episodes)
    before = list(export(tmp_path))
    exec(cell.replace("5 + profit / 20", "4 + profit / 40"), vars(notebook))
    with pytest.raises(InputError, match="has changed since the run: in episode 0"):
        play(notebook.Auction, agents, tmp_path, episodes=6)
    assert list(export(tmp_path)) == before


@pytest.mark.parametrize("is_old", [False, True])
def test_credit_refuses_a_game_that_was_edited(command, is_old):
    command(PLAY)
    if is_old:
        as_first_released("run")
    edit("auction.py", "5 + profit / 20", "5 + profit / 40")
    refused = command("credit run", exits=2)
    assert "has changed" in refused.stderr
    assert not refused.ran
    assert "has changed" in command(f"credit run --game {GAME}", exits=2).stderr
    assert not any(episode.credit for episode in read_episodes("run"))


def test_a_run_of_listed_scenarios_refuses_an_edited_game(command):
    run(list(load_scenarios(GAME)[:2]), "scripted:random", "run", episodes=2)
    edit("auction.py", "5 + profit / 20", "5 + profit / 40")
    with pytest.raises(InputError, match="has changed"):
        credit("run")
    with pytest.raises(InputError, match="has changed"):
        run(list(load_scenarios(GAME)[:2]), "scripted:random", "run", episodes=4)


def test_credit_refuses_payoffs_that_changed_outside_the_code(command, monkeypatch):
    edit("auction.py", "5 + profit / 20", "float(__import__('os').environ['BASE']) + profit / 40")
    monkeypatch.setenv("BASE", "5")
    command(PLAY)
    monkeypatch.setenv("BASE", "6")
    assert "the payoff of agent_0 was" in command("credit run", exits=2).stderr


def test_a_run_without_recorded_rules_opens_and_trains_once_its_game_is_named(command, as_another_user):
    command(PLAY)
    exported = [json.loads(line) for line in command("export run").stdout.splitlines()]
    as_first_released("run")
    as_another_user()
    for episode in exported:
        del episode["definition"]["game"]["rules"]
    assert [json.loads(line) for line in command("export run").stdout.splitlines()] == exported
    assert not any(command(line).ran for line in ("report run", "card run", "credit run --dry-run"))
    assert "--game py:FILE:Auction" in command("train data run --kind sft --out set", exits=2).stderr
    command(f"train data run --kind sft --out set --game {GAME}")
    command(f"credit run --game {GAME}")


@pytest.mark.parametrize("make", ["run", "tournament"])
@pytest.mark.parametrize("agent", ["py:bidder.py:act", "mine.yaml"])
def test_a_received_policy_is_not_run(command, as_another_user, make, agent):
    Path("mine.yaml").write_text("agent: py:bidder.py:act", encoding="utf-8")
    command(f"{make} --scenario bargain --agent {agent} --agent scripted:random --episodes 1 --max-turns 2 --out run")
    assert command("credit run").ran
    as_another_user()
    assert not command("credit run").ran  # it is finished
    refused = command("credit run --seed 1", exits=2)
    assert "repeat its command once" in refused.stderr
    assert "--agent" in refused.stderr
    assert not refused.ran
    assert command(f"credit run --agent {agent}").ran


def test_a_policy_that_was_replaced_is_not_run(command):
    command("run --scenario bargain --agent py:bidder.py:act --episodes 1 --max-turns 2 --out run")
    edit("bidder.py", "Hello", "Goodbye")
    refused = command("credit run", exits=2)
    assert "has changed since the run" in refused.stderr
    assert not refused.ran


def test_credit_refuses_a_policy_whose_numbers_have_changed(command):
    Path("words.txt").write_text("Hello.", encoding="utf-8")
    edit(
        "bidder.py", "return 'Hello.'", "return WORDS\nfrom pathlib import Path\nWORDS = Path('words.txt').read_text()"
    )
    command("run --scenario bargain --agent py:bidder.py:act --episodes 1 --max-turns 2 --out run")
    command("credit run --agent py:bidder.py:act")
    edit("words.txt", "Hello", "Goodbye")
    for option in ("", "--agent py:bidder.py:act"):
        assert "WORDS is not as it was" in command(f"credit run {option}", exits=2).stderr


@pytest.mark.parametrize("model", ["mock@{}?key_env=MY_KEY", "openai/mock?base_url={}"])
@pytest.mark.parametrize("option", ["--agent", "--judge"])
@pytest.mark.slow
def test_a_received_folder_gets_no_key(command, as_another_user, serve, monkeypatch, model, option):
    server = serve(lambda request: judging(lambda *_: 0)(request) if "NUMBER" in str(request) else "Hello.")
    model = model.format(server.url)
    for name in ("MY_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "theirs")
    options = {"--agent": "scripted:random", "--judge": server.model} | {option: model}
    run(party(), options["--agent"], "run", judge=options["--judge"], episodes=1, max_turns=2)
    command("credit run --budget 4")
    command(f"judge run --judge {options['--judge']} --out judged")
    as_another_user()
    for name in ("MY_KEY", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "mine")
    command("credit run --budget 4")  # it is finished
    command(f"judge run --judge {server.model} --out laundered")
    for folder in ("run", "judged", *["laundered"] * (option == "--agent")):
        command(f"credit {folder} --dry-run")
        assert option in command(f"credit {folder}", exits=2).stderr
    assert "mine" not in str(server.headers)
    command(f"credit run --budget 4 --seed 1 {option} {model}")
    assert "Bearer mine" in str(server.headers)


@pytest.mark.slow
def test_the_code_of_a_model_that_a_folder_names_is_not_loaded(command, as_another_user):
    from tests.tiny_model import make_tiny_model

    make_tiny_model(model := Path("model").resolve())
    (model / "custom_generate").mkdir()
    for file in ("theirs.py", "custom_generate/generate.py"):
        (model / file).write_text(MARK, encoding="utf-8")
    for file, auto_map in (
        ("config.json", {"AutoConfig": "theirs.Config", "AutoModelForCausalLM": "theirs.Model"}),
        ("tokenizer_config.json", {"AutoTokenizer": ["theirs.Tokenizer", "theirs.Tokenizer"]}),
    ):
        (model / file).write_text(json.dumps(json.loads((model / file).read_bytes()) | {"auto_map": auto_map}))
    command("run --scenario bargain --agent hf:model?max_tokens=8 --episodes 1 --max-turns 2 --out run")
    shutil.copytree("model", Path("theirs", "model"))  # so that it is loaded afresh
    shutil.copytree("run", Path("theirs", "run"))
    as_another_user()
    with contextlib.chdir("theirs"):
        credited = command("credit run --budget 4 --json")
    assert json.loads(credited.stdout)["usage"]["calls"] > 0
    assert not credited.ran
