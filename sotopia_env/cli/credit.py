"""`sotopia-env credit`, `value` and `labels`."""

from itertools import islice
from typing import TYPE_CHECKING

import click

from sotopia_env.cli import options
from sotopia_env.cli.command import Call, command

if TYPE_CHECKING:
    from sotopia_env.judges.judge import Judge


@command("sotopia_env.savoir:credit")
@click.argument("folder", metavar="DIR")
@click.option("--dry-run", is_flag=True, help="Print the rollouts, calls, tokens and cost, and spend nothing.")
@click.option("--show", type=click.IntRange(min=0), help="Print only this many transcripts.")
@options.judge
@options.as_json
@options.game
def credit(call: Call, folder: str, dry_run: bool, show: int | None, judge: "Judge | None", as_json: bool) -> None:
    """Add credit for each utterance to a run."""
    from rich import get_console

    from sotopia_env.cli.transcript import credited
    from sotopia_env.runs.records import read_episodes
    from sotopia_env.savoir.tables import credit_summary, forecast

    summary = call(folder, dry_run=dry_run, judge=judge)
    for episode in islice((each for each in read_episodes(folder) if each.credit), 0 if as_json or dry_run else show):
        get_console().print(credited(episode))
    options.finish(summary, forecast if dry_run else credit_summary, as_json, retry=not dry_run)


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--out", metavar="FILE", help="Save a fit on all the run's episodes, for `credit --value`.")
@click.option("--value", "file", metavar="FILE", help="Measure this value function, in place of a fit on the run.")
@click.option("--weights", metavar="LIST", help="The utility, as it was given to `credit`.")
@options.as_json
@options.game
def value(folder: str, out: str | None, file: str | None, weights: str | None, as_json: bool) -> None:
    """Fit a value function on a run, and show its error against the run's rollouts."""
    from sotopia_env.savoir import ValueFunction, value_error
    from sotopia_env.savoir.tables import value_errors

    if out and file:
        raise click.UsageError("--value measures a saved fit, and --out saves a new one. Give one of them.")
    summary = value_error(folder, file, weights)
    if out:
        (fitted := ValueFunction(weights).update(folder)).save(out)
        click.echo(f"Saved a fit on {fitted.episodes:,} episodes to {out}.", err=True)
    options.finish(summary, value_errors, as_json, retry=False)


@click.command()
@click.argument("folder", metavar="DIR")
@click.argument("file", metavar="LABELS")
@options.as_json
def labels(folder: str, file: str, as_json: bool) -> None:
    """Compare a run's credit with people's labels of its utterances."""
    from sotopia_env.savoir.agreement import compare_labels
    from sotopia_env.savoir.tables import label_agreement

    options.finish(compare_labels(folder, file), label_agreement, as_json, retry=False)
