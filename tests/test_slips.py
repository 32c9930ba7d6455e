"""A newcomer's likely slips in Python, each answered with its fix."""

import pytest

import sotopia_env
from sotopia_env import InputError, Scenario, run
from sotopia_env.agents.catalog import load_agent
from sotopia_env.runs.settings import differences
from sotopia_env.savoir import credit
from sotopia_env.tournament import tournament
from sotopia_env.training.pretrained import Pretrained
from tests.samples import SMOL

ANYONE = "scripted:random"


@pytest.mark.parametrize(
    ("slip", "fix"),
    [
        (lambda out: run("bargain", ANYONE, out, episode=3), "run: unknown keyword 'episode'. Did you mean 'episodes'"),
        (lambda out: run("bargain", ANYONE, out, concurency=3), "Did you mean 'concurrency'"),
        (lambda out: credit(out, agent=ANYONE), "Did you mean 'agents'"),
        (lambda out: tournament("bargain", [ANYONE], out, partner=ANYONE), "Did you mean 'partners'"),
        (lambda out: run("open", ANYONE, out, judge=lambda episode: 1), "a model string, not a function"),
        (lambda out: run("open", ANYONE, out, judge=True), "named by a model string"),
        (lambda out: Scenario("x", "y", [{"name": "A"}, {"name": "B"}]), r"sotopia_env\.Character\("),
        (lambda out: Pretrained.of("gpt-4o"), "no hf: model"),
        (lambda out: Pretrained.of("smol?batch=1"), "Remove batch"),
    ],
)
def test_a_slip_names_its_fix(slip, fix, tmp_path):
    with pytest.raises(InputError, match=fix):
        slip(tmp_path)


@pytest.mark.parametrize("name", ["credit", "tournament", "report", "evaluate"])
def test_a_function_of_a_subpackage_gives_its_import_line(name):
    with pytest.raises(AttributeError) as refusal:
        sotopia_env.__getattr__(name)
    exec(str(refusal.value).partition("Write: ")[2], found := {})
    assert callable(found[name])


def test_a_trainer_takes_a_presets_model_prompt_and_revision(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Pretrained.of("smol") == Pretrained(SMOL, None, "short", sampling={"temperature": 0.8, "max_tokens": 32})
    (tmp_path / "mine.yaml").write_text("agent: hf:org/model\nrevision: abc\nprompt: compact\ntop_p: 0.5\n")
    assert Pretrained.of("mine.yaml?prompt=full") == Pretrained("org/model", "abc", "full", sampling={"top_p": 0.5})
    (tmp_path / "smol").mkdir()
    assert Pretrained.of("smol").source == str((tmp_path / "smol").resolve())


def test_a_changed_prompt_is_named_and_not_quoted():
    compact, full = (load_agent(f"smol?prompt={style}").identity() for style in ("compact", "full"))
    assert list(differences(compact, full)) == ["prompt was 'compact' and is now 'full'"]
    older = full | {"prompt": full["prompt"] | {"opening": full["prompt"]["opening"] + "Be kind."}}
    assert list(differences(older, full)) == ["prompt.opening is worded differently"]
