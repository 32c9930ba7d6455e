"""Whether the demo's model improves on every seed: `python -m benchmarks.demo`."""

from collections.abc import Mapping
from pathlib import Path
from statistics import fmean

import click

from sotopia_env.stats.means import clustered_mean
from sotopia_env.tables.types import DIFFERENCE, SCORE, Column, cell_text
from sotopia_env.training import train_demo
from sotopia_env.training.recipes.demo import BOTH, ROLES, DemoRow

_GAIN = DIFFERENCE | Column(digits=2)


def table(by_seed: Mapping[int, Mapping[str, DemoRow]]) -> str:
    """A row for each seed's `payoffs`, and their mean with its interval over seeds."""
    figures = {"Before": (BOTH, "before"), "After": (BOTH, "after"), "Gain": (BOTH, "gain")}
    figures |= {f"Gain as {role}": (role, "gain") for role in ROLES}
    rows = {
        str(seed): {name: {**payoffs[role]}[key] for name, (role, key) in figures.items()}
        for seed, payoffs in by_seed.items()
    }
    gains = [row["Gain"] for row in rows.values()]
    rows["mean"] = {name: clustered_mean((seed, row[name]["mean"]) for seed, row in rows.items()) for name in figures}
    lines = [["Seed", *figures], ["---"] * (len(figures) + 1)]
    for seed, row in rows.items():
        lines.append([seed, *(cell_text(cell, _GAIN if "Gain" in name else SCORE) for name, cell in row.items())])
    both = [payoffs[BOTH] for payoffs in by_seed.values()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + (
        f"\n\n{sum(each['mean'] > 0 for each in gains)} of {len(gains)} seeds improve, and "
        f"{sum(each['low'] > 0 for each in gains)} have a paired 95% interval above 0. "
        f"The floor is {fmean(each['floor'] for each in both):.2f}, "
        f"and the expert has {fmean(each['expert'] for each in both):.2f}."
    )


@click.command()
@click.option("--seeds", type=click.IntRange(min=1), default=10, show_default=True, help="How many, from 0.")
@click.option("--out", type=Path, default="runs/demo-seeds", show_default=True, help="The same command resumes it.")
def main(seeds: int, out: Path) -> None:
    """Run the demo with its defaults, a folder for each seed, and print the test payoffs against the expert."""
    by_seed = {}
    for seed in range(seeds):
        by_seed[seed] = payoffs = train_demo(out / str(seed), seed=seed, progress=False)["payoffs"]
        click.echo(f"seed {seed}: {cell_text(payoffs[BOTH]['gain'], _GAIN)}", err=True)
    click.echo(table(by_seed))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.demo")
