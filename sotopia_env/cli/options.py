"""Options that several commands share, so that each has one name and one meaning."""

import functools
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from typing import Any

import click

from sotopia_env.core.errors import InputError
from sotopia_env.core.transcript import printable
from sotopia_env.tables.types import Block, caveats

Command = Callable[..., Any]
COUNT = click.IntRange(min=1)


def all_of(*decorators: Command) -> Command:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


as_json = click.option("--json", "as_json", is_flag=True, help="Print the summary as one JSON object.")
out = click.option("--out", required=True, metavar="DIR", help="The run's folder. The same command resumes it.")
split = click.option("--split", metavar="NAME", help="train, validation, test, all, or a set's own, such as hard.")
seed = click.option("--seed", default=0, help="Every other seed is derived from this one.")
scenario_name = click.option("--scenario", default="bargain", metavar="S", help="A game, `open`, a file or a folder.")


def formats(callback: Command) -> Command:
    """The flags --format and --json, which the callback gets as `form` and `as_json`, and passes to `finish`."""

    @click.option(
        "--format",
        "form",
        type=click.Choice(["markdown", "latex", "csv"]),
        help="Print the tables for a paper or a spreadsheet.",
    )
    @as_json
    @functools.wraps(callback)
    def checked(*arguments: object, **rest: object) -> Any:
        if rest["form"] and rest["as_json"]:
            raise click.UsageError("--format and --json are two formats. Give one.")
        return callback(*arguments, **rest)

    return checked


def judge(callback: Command) -> Command:
    """The flags --judge, --dimensions and --samples, which the callback gets as one `judge`."""

    @click.option(
        "--judge",
        "judges",
        multiple=True,
        metavar="MODEL",
        help="The model that scores episodes. Repeat it for a panel.",
    )
    @click.option(
        "--dimensions",
        metavar="LIST_OR_FILE",
        help="What the judge scores, such as goal=2,secret. The default is SOTOPIA's seven.",
    )
    @click.option("--samples", default=1, type=COUNT, help="Samples from each judge.")
    @functools.wraps(callback)
    def folded(*arguments: object, judges: Sequence[str], dimensions: str | None, samples: int, **rest: object) -> Any:
        from sotopia_env.judges.judge import Judge

        if not judges and (dimensions or samples > 1):
            raise InputError("--dimensions and --samples are a judge's. Add --judge MODEL.")
        return callback(*arguments, judge=Judge(judges, dimensions, samples) if judges else None, **rest)

    return folded


def _load_games(_: click.Context, __: click.Parameter, names: tuple[str, ...]) -> None:
    """A stored game is read with the class of its name and code that this process has loaded."""
    for name in names:
        from sotopia_env.scenarios.library import load_scenarios

        with printing_aside():
            load_scenarios(name)


game = click.option(
    "--game",
    metavar="py:FILE:CLASS",
    multiple=True,
    expose_value=False,
    callback=_load_games,
    help="Load the run's custom game from this file. Needed when the run was made by someone else.",
)


def printing_aside() -> AbstractContextManager[object]:
    """Standard output is for the summary, so what a user's policy prints goes to standard error."""
    return redirect_stdout(sys.stderr)


def finish(
    summary: Mapping[str, Any],
    draw: Callable[[Any], list[Block]],
    as_json: bool,
    form: str | None = None,
    *,
    retry: bool = True,
) -> None:
    """Print a summary, and exit 1 if the same command has work left to do."""
    shown: list[Block] = []
    if as_json:
        click.echo(json.dumps(summary, allow_nan=False))
    elif form:
        _print_document(shown := draw(summary), form)
    else:
        from rich import get_console

        from sotopia_env.tables import terminal

        get_console().print(terminal.draw(shown := draw(summary)))
    if retry and (summary["stopped"] or summary["errors"]):
        error = printable(summary["stopped"] or next(iter(summary["errors"])))
        if summary["stopped"]:
            cause = f"Stopped: {error}"
        else:
            cause = "Some work failed" + ("." if error in printable("\n".join(caveats(shown))) else f": {error}")
        click.echo(f"{cause}\nFinished work is kept, and the same command goes on from it.", err=True)
        sys.exit(1)


def finish_control(summary: Mapping[str, Any], rule: str, as_json: bool) -> None:
    """Print a positive control's table and verdict, and exit 1 if it failed."""
    verdict = f"{'Passed' if summary['passed'] else 'Failed'}: {rule}"
    finish(summary, lambda found: [found["table"], verdict], as_json, retry=False)
    if not summary["passed"]:
        sys.exit(1)


def _print_document(blocks: Sequence[Block], form: str) -> None:
    """Standard output gets the document alone, in UTF-8. Warnings also go to standard error, where they are seen."""
    from sotopia_env.tables import text

    write = {"markdown": text.markdown_document, "latex": text.latex_document, "csv": text.csv_document}[form]
    click.echo(write(blocks).encode(), nl=False)
    for caveat in caveats(blocks):
        click.echo(printable(caveat), err=True)
