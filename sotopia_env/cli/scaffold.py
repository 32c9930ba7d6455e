"""`sotopia-env scaffold`."""

import json

import click

from sotopia_env.cli import options
from sotopia_env.cli.command import Call, command


@click.group()
def scaffold() -> None:
    """Teach and read SocialAgent's experience pool. `social:MODEL?pool=POOL` uses it, frozen."""


@command("sotopia_env.scaffold.task:learn")
@click.argument("runs", metavar="[DIR...]", nargs=-1)
@click.option("--pool", required=True, metavar="POOL", help="The pool's folder. A new one is started there.")
@click.option("--model", required=True, metavar="M", help="It answers, and writes templates from the successes.")
@options.as_json
@options.game
def learn(call: Call, runs: tuple[str, ...], pool: str, model: str, as_json: bool) -> None:
    """Learn templates from questions, or from the best turns of runs."""
    from sotopia_env.scaffold.tables import learn_summary

    options.finish(call(pool, model, runs=runs or None), learn_summary, as_json)


@command("sotopia_env.training.recipes.ablation_control:control")
@options.as_json
def control(call: Call, as_json: bool) -> None:
    """Check that roles and the pool help a simulated reader that needs them. Exits 1 if they do not."""
    options.finish_control(call(), "the roles must beat the direct answer, and the pool the roles.", as_json)


scaffold.add_command(learn)
scaffold.add_command(control)


@scaffold.command()
@click.argument("pool")
@click.option("--most", default=30, type=options.COUNT, help="Templates to list of each kind.")
@options.as_json
def show(pool: str, most: int, as_json: bool) -> None:
    """List a pool's best templates, each with its record and origin."""
    from sotopia_env.scaffold import read_pool
    from sotopia_env.scaffold.tables import pool_tables

    options.finish(read_pool(pool), lambda contents: pool_tables(contents, most), as_json, retry=False)


@scaffold.command()
@click.argument("pool")
def export(pool: str) -> None:
    """Print a pool's templates as JSON, one a line."""
    from sotopia_env.scaffold import read_pool

    contents = read_pool(pool)
    for template in contents["templates"]:
        print(json.dumps({"format": contents["format"]} | template))
