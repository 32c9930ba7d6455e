"""The learned value against rollouts, and what it saves as a control variate: `python -m benchmarks.value`."""

import time
from collections.abc import Sequence

import click
import numpy as np

import sotopia_env
from sotopia_env.core.episode import Episode
from sotopia_env.core.scenario import SPLITS
from sotopia_env.savoir import ValueFunction, credit_episodes, value_error
from sotopia_env.savoir.held_out import Errors

GAMES = ("persuade", "bargain", "split", "commons")
PLAYER = "scripted:mediocre"
SIZES = (16, 64, 256)


def play(game: str, split: str, episodes: int, seed: int = 0) -> list[Episode]:
    envs, player = sotopia_env.BatchedEnv(episodes, game, split), sotopia_env.policy(PLAYER)
    observations, ended = envs.reset(seed=seed, episodes=episodes)
    while observations:
        observations, more = envs.step([player(each) for each in observations])
        ended += more
    return list(ended)


def by_rollouts(episodes: Sequence[Episode], seed: int, value: ValueFunction | None = None) -> list[Episode]:
    """Default credit for one seat of each episode, taking the seats in turn."""
    return [
        credit_episodes([each], PLAYER, only=[*each.agents][index % len(each.agents)], seed=seed, value=value)[0]
        for index, each in enumerate(episodes)
    ]


def variance_ratio(episodes: Sequence[Episode], value: ValueFunction) -> float:
    """The variance between two seeds with the control variate, over that without it on the same rollouts."""

    def variance(control: ValueFunction | None) -> float:
        runs = [by_rollouts(episodes, seed, control) for seed in (1, 2)]
        values = [[credit for each in run for credit, _ in each.earned().values()] for run in runs]
        return float(np.var(values, axis=0).mean())

    return variance(value) / variance(None)


def _cell(errors: Errors | None) -> str:
    assert errors
    correlation = errors["correlation"]
    return f"{errors['error']['mean']:.2f}" + (f" ({correlation['mean']:.2f})" if correlation else "")


@click.command()
@click.argument("games", nargs=-1)
@click.option("--split", type=click.Choice(SPLITS), default="test", show_default=True)
@click.option("--episodes", type=click.IntRange(min=4), default=24, show_default=True, help="Held out, with rollouts.")
def main(games: tuple[str, ...], split: str, episodes: int) -> None:
    """Print the table of docs/reference/value.md: each error, with the correlation in brackets."""
    headings = ["Game", "No credit", "Even shares", *(f"Fit on {size}" for size in SIZES), "Rollouts' noise"]
    headings += ["Variance as control", "ms to fit", "ms to credit"]
    click.echo(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for game in games or GAMES:
        train, held_out = play(game, "train", SIZES[-1]), by_rollouts(play(game, split, episodes, seed=1), 0)
        found = []
        for size in SIZES:
            began = time.process_time()
            value = ValueFunction().update(train[:size])
            fitting = (time.process_time() - began) / size
            found.append(value_error(held_out, value))
        began = time.process_time()
        credit_episodes(held_out, method="value", value=value)
        crediting = (time.process_time() - began) / episodes
        cells = [_cell(found[0]["zero"]), _cell(found[0]["even"]), *(_cell(each["value"]) for each in found)]
        cells += [f"{found[0]['noise']:.2f}", f"{variance_ratio(held_out[: episodes // 4], value):.2f}"]
        click.echo(f"| `{game}` | {' | '.join(cells)} | {1e3 * fitting:.0f} | {1e3 * crediting:.0f} |")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.value")
