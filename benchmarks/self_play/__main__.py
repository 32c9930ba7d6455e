"""`python -m benchmarks.self_play [GAME ...]`"""

from dataclasses import replace
from pathlib import Path

import click

from benchmarks.self_play.figure import svg
from benchmarks.self_play.results import results
from benchmarks.self_play.study import Study
from sotopia_env.tables.text import markdown_document

LONG, SHORT = (8, 16, 32, 64, 96), (8, 16, 32)
STUDIES = {
    "persuade": Study("persuade", 16, {"outcome": LONG, "prefix": SHORT, "shapley": SHORT, "value": LONG}),
    "split": Study("split", 6, {"outcome": LONG, "prefix": SHORT, "shapley": SHORT, "value": LONG}),
}


@click.command()
@click.argument("games", nargs=-1, type=click.Choice(list(STUDIES)))
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default=Study.out, show_default=True)
@click.option("--report", is_flag=True, help="Train nothing, and show what has finished.")
def main(games: tuple[str, ...], out: Path, report: bool) -> None:
    """Print the tables of docs/reference/self-play.md, and draw OUT/curves.svg. The same command resumes."""
    panels = []
    for game in games or STUDIES:
        study = replace(STUDIES[game], out=out.resolve())
        if not report:
            study.run()
        blocks, drawn = results(study)
        click.echo(markdown_document(blocks))
        panels += drawn
    if panels:
        (out / "curves.svg").write_text(svg(panels), encoding="utf-8")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.self_play")
