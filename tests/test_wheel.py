"""The product as it is installed: an sdist, a wheel built from that, and a new environment with the core alone."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
CONTENT = ("agents", "recipes", "scaffold", "scenarios")
NOT_SHIPPED = {"__pycache__", ".DS_Store", "sotopia"}  # the last is a user's copy of SOTOPIA, beside its recipe


def call(*command, cwd, exits=0):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    assert result.returncode == exits, result.stdout + result.stderr
    return result


def needed(distribution):
    """The installed distributions that this one requires, directly or not."""
    found, seen, waiting = {}, set(), [(distribution, ())]
    while waiting:
        distribution, extras = waiting.pop()
        for each in map(Requirement, distribution.requires or ()):
            wanted = not each.marker or any(each.marker.evaluate({"extra": extra}) for extra in ("", *extras))
            if wanted and each not in seen:
                seen.add(each)
                required = metadata.distribution(each.name)
                found[required.name] = required
                waiting.append((required, each.extras))
    return found.values()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder outside the clone, with `dist/` and `venv/` in it."""
    home = tmp_path_factory.mktemp("installed")
    # Asked for neither one, `build` makes the sdist, and then the wheel from the sdist.
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT, cwd=home)
    (wheel,) = home.glob("dist/*.whl")
    venv.create(home / "venv", symlinks=True)
    options = ("--no-index", "--no-deps", "--no-compile")
    call(sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", *options, wheel, cwd=home)

    # What the wheel declares, and nothing else, is linked in. To download and compile it again would take minutes.
    packages = site_packages(home)
    (installed,) = metadata.distributions(path=[str(packages)])
    for distribution in needed(installed):
        for name in {line.partition(",")[0].partition("/")[0] for line in distribution.read_text("RECORD").split()}:
            if name not in ("..", "__pycache__") and not (packages / name).exists():
                (packages / name).symlink_to(distribution.locate_file(name))
    # Some packages leave this file there, and it must not make the folder pass for a clone.
    (packages / "pyproject.toml").touch()
    return home


def site_packages(home):
    return Path(sysconfig.get_path("purelib", "venv", {"base": home / "venv"}))


def files(folder):
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in found if NOT_SHIPPED.isdisjoint(path.parts)}


def test_the_wheel_holds_the_package_its_content_and_its_licence(home):
    packages = site_packages(home)
    assert files(packages / "sotopia_env") == files(ROOT / "sotopia_env") >= {Path("py.typed")}
    assert {folder.name: files(folder) for folder in (packages / "sotopia_env_content").iterdir()} == {
        name: files(ROOT / name) for name in CONTENT
    }
    assert list(packages.glob("sotopia_env-*.dist-info/licenses/LICENSE"))


def test_the_core_alone_steps_an_env(home):
    code = """
import importlib.util, sys, sotopia_env
assert sotopia_env.__file__.startswith(sys.prefix) and not importlib.util.find_spec("torch")
for scenario in ("bargain", "open"):
    env, policy = sotopia_env.env(scenario), sotopia_env.policy("scripted:conceder")
    env.reset(seed=0)
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, info = env.last()
        env.step(None if terminated else policy(observation))
    print(info["scored"])
"""
    assert call("venv/bin/python", "-c", code, cwd=home).stdout.split() == ["True", "False"]


def test_the_core_alone_runs_a_tournament_and_reports_it(home):
    players = ["scripted:conceder", "scripted:hardliner", "scripted:random"]
    options = [*(f"--agent={each}" for each in players), "--episodes=4", "--out=cup", "--json"]
    summary = json.loads(call("venv/bin/sotopia-env", "tournament", *options, cwd=home).stdout)
    assert sorted(row["agent"] for row in summary["standings"]) == players
    call("venv/bin/sotopia-env", "report", "cup", cwd=home)
    assert "scripted:hardliner" in (home / "cup/report.html").read_text(encoding="utf-8")


def test_a_shipped_recipe_is_read_by_its_name_and_asks_for_its_extra(home):
    (home / "bargain-cpu").mkdir()
    # The recipe's policy file is loaded, and all of it checked, before the extra is asked for.
    error = call("venv/bin/sotopia-env", "train", "savoir", "bargain-cpu", cwd=home, exits=2).stderr
    assert "pip install" in error and "[train]" in error and "Traceback" not in error


def test_a_misspelt_recipe_gets_the_nearest_name(cli):
    assert "Did you mean 'bargain-cpu'?" in cli("train", "savoir", "bargain-cpo", exits=2).stderr
