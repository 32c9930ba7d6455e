"""The `demo` command."""

import json
import shlex
from itertools import chain, count
from pathlib import Path

import click
from click.core import ParameterSource

from sotopia_env.cli import options
from sotopia_env.cli.command import Call, command
from sotopia_env.cli.live import show_bargain
from sotopia_env.core.errors import InputError, RunStopped, refuse_unused

FOLDER = "runs/demo"


@command("sotopia_env.training:train_demo", without=("progress",))
@click.option(
    "--agent",
    "agents",
    multiple=True,
    help="Train nothing, and watch this agent bargain with scripted:conceder. Give two to fill both seats.",
)
@click.option(
    "--out", metavar="DIR", help="The folder. The same command resumes it. The default is a new one, from runs/demo on."
)
@click.option("--max-turns", type=options.COUNT, help="The most turns, counting all agents: 16, or 6 with --agent.")
@click.option("--budget", type=options.COUNT, help="Rollouts for each agent's credit: 1024, or 32 with --agent.")
@options.seed
@options.as_json
def demo(
    call: Call,
    agents: tuple[str, ...],
    out: str | None,
    max_turns: int | None,
    budget: int | None,
    seed: int,
    as_json: bool,
) -> None:
    """Make a tiny model, see which of its lines mattered, and train it by self-play. No key or download is needed."""
    from sotopia_env.cli.narrator import Narrator
    from sotopia_env.inputs.paths import exists, expanded
    from sotopia_env.report import report
    from sotopia_env.runs.store import FILE
    from sotopia_env.training.recipes.demo import BUDGET, SETTINGS, TRAINED

    folder = expanded(out or _new_folder())
    if agents or exists(folder / FILE):
        source = click.get_current_context().get_parameter_source
        sizes = {name: source(name) != ParameterSource.DEFAULT for name in ("tiny_steps", "grpo_steps", "episodes")}
        refuse_unused("a demo of an agent", **sizes)
        if exists(folder / SETTINGS):
            raise InputError(f"{folder} holds the demo of a tiny model. Give another folder.")
        show_bargain(agents or ("smol",), max_turns or 6, budget or 32, folder, seed, as_json)
        return
    try:
        with Narrator(aside=as_json) as narrator:
            summary = call(folder, seed=seed, max_turns=max_turns, budget=budget or BUDGET, watch=narrator.begin)
    except (KeyboardInterrupt, RunStopped) as stop:
        again = "Repeat the command" + ("" if out else f" with --out {shlex.quote(str(folder))}")
        raise RunStopped(f"{_cause(stop)} Finished stages are kept. {again} to go on.") from None
    narrator.end(summary, report(folder / TRAINED, folder / "report.html"))
    if as_json:
        click.echo(json.dumps(summary, allow_nan=False))


def _cause(stop: BaseException) -> str:
    """Without the library's advice to repeat the call, which here would begin a new folder."""
    return str(stop).partition(" The same command")[0] or "interrupted."


def _new_folder() -> str:
    """Each demo plays afresh, whatever its options, and overwrites nothing."""
    names = chain([FOLDER], (f"{FOLDER}-{number}" for number in count(2)))
    return next(name for name in names if not Path(name).exists())
