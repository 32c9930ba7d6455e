"""`python -m benchmarks.self_play [GAME ...]`"""

from dataclasses import replace
from pathlib import Path

import click

from benchmarks.self_play.figure import svg
from benchmarks.self_play.results import results
from benchmarks.self_play.study import Study
from sotopia_env.tables.text import markdown_document

# A step has 32 episodes with the outcome, and 16 with credit.
STUDIES = {
    "persuade": Study(
        "persuade",
        max_turns=16,
        steps={
            "outcome": (8, 16, 32, 48, 64),
            "value": (16, 32, 48, 64),
            "outcome16": (16, 32, 48, 64),
            "shapley": (16, 32, 48, 64, 85),
            "prefix": (16, 32),
        },
        search={"outcome": 64, "value": 48, "outcome16": 48, "shapley": 48, "prefix": 20},
    ),
    "starts": Study(
        "persuade",
        max_turns=16,
        steps={"outcome": (8, 16, 32, 48, 64), "value": (16, 32, 48, 64), "outcome16": (16, 32, 48, 64)},
        search={},
        rates=(1.2e-3,),  # Each one's choice in the study above.
        own_starts=True,
    ),
    "split": Study(
        "split",
        max_turns=6,
        steps={"outcome": (8, 16, 32), "value": (16, 32, 48), "shapley": (16, 32), "prefix": (16, 32)},
        search={"outcome": 32, "value": 48, "shapley": 20, "prefix": 20},
    ),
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
