"""`python -m benchmarks [ROWS]`"""

import sys

import click

from benchmarks.rows import MEASURES
from benchmarks.table import Row, machine, markdown


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(MEASURES)))
def main(names: tuple[str, ...]) -> None:
    """Measure the named rows, or all, and print the table of docs/performance.md.

    Exit status: 0 if every "must reach" holds, and 1 if not.
    """
    rows: list[Row] = []
    try:
        for name, measure in MEASURES.items():
            if name in names or not names:
                click.echo(f"Measuring {name}", err=True)
                rows += measure()
    finally:  # what was measured before a fault or Ctrl-C is still shown
        click.echo(f"{markdown(rows)}\n\n{machine()}")
    sys.exit(any(row.missed for row in rows))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
