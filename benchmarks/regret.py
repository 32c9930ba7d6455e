"""Does the action with the most credit pay the most? `python -m benchmarks.regret [GAME ...]`"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

import click

from benchmarks.alternatives import PASS, SMALL_TALK, TRIALS, Position, positions
from benchmarks.games import unguarded
from sotopia_env.core.episode import record
from sotopia_env.core.scenario import AGENTS, SPLITS
from sotopia_env.savoir import credit_episodes

METHODS: dict[str, dict[str, Any]] = {
    "Default": {},
    "Prefix values": {"method": "expected_utility"},
    "`keep_replies`": {"replay": "keep_replies"},
    "`regenerate`": {"replay": "regenerate"},
}
POSITIONS = {"persuade": 32, "committee": 27, "commons?rounds=2": 12, "werewolf?seats=5": 5}
"""Fewer than 48 where rollouts are slow."""
APART, TIE = 0.25, 1e-9


class Tried(NamedTuple):
    payoff: float
    credit: float


Choice = dict[str, Tried]
"""The actions of one position."""


def tried(source: str, position: Position, **settings: Any) -> Choice:
    """Each action's payoff and credit. The policies that played the episodes play the rollouts."""
    trial, agent = TRIALS[source], AGENTS[position.state.seat]
    seats = position.state.setup.scenario.agents
    policies = {seat: unguarded(trial.agent if seat == agent else trial.partner) for seat in seats}
    episodes = credit_episodes(map(record, position.ends.values()), policies, only=agent, **settings)
    # A turn that is no player earns 0, as in `dense_rewards`.
    return {
        action: Tried(episode.rewards[agent], episode.earned().get(position.turn, (0.0,))[0])
        for action, episode in zip(position.ends, episodes, strict=True)
    }


def in_order(choices: Sequence[Choice]) -> list[bool]:
    """For each pair of actions whose payoffs are apart, whether credit ranks them alike. A tie does not."""
    pairs = (sorted(pair) for choice in choices for pair in combinations(choice.values(), 2))
    return [more.credit > less.credit + TIE for less, more in pairs if more.payoff > less.payoff + APART]


def regret(choice: Choice) -> float:
    """The payoff lost by taking the best-credited action, or one of several by lot."""
    most = max(each.credit for each in choice.values())
    taken = [each.payoff for each in choice.values() if each.credit > most - TIE]
    return max(each.payoff for each in choice.values()) - fmean(taken)


def idle_gaps(choices: Sequence[Choice]) -> list[float]:
    """Credit for a pass minus credit for small talk, wherever the two pay the same."""
    pairs = ((choice[PASS], choice[SMALL_TALK]) for choice in choices)
    return [passed.credit - talked.credit for passed, talked in pairs if passed.payoff == talked.payoff]


def against_small_talk(choices: Sequence[Choice]) -> dict[str, Tried]:
    """By action, the mean of what it gains over small talk."""
    gains = defaultdict(list)
    for choice in choices:
        base = choice[SMALL_TALK]
        for action, each in choice.items():
            gains[action].append((each.payoff - base.payoff, each.credit - base.credit))
    return {action: Tried(*map(fmean, zip(*gains[action], strict=True))) for action in gains if action != SMALL_TALK}


def tables(results: dict[str, dict[str, list[Choice]]]) -> Iterator[list[object]]:
    """The rows of three tables, each after an empty row."""
    methods = list(next(iter(results.values())))
    yield from ([], ["Game", "Positions", "Pairs", *methods], ["---"] * (3 + len(methods)))
    for source, found in results.items():
        cells = [f"{fmean(in_order(each)):.1%}, {fmean(map(regret, each)):.2f}" for each in found.values()]
        yield [f"`{source}`", len(found[methods[0]]), len(in_order(found[methods[0]])), *cells]
    yield from ([], ["Game", "A pass pays as small talk does", *methods], ["---"] * (2 + len(methods)))
    for source, found in results.items():
        if count := len(idle_gaps(found[methods[0]])):
            yield [f"`{source}`", count, *(f"{fmean(map(abs, idle_gaps(each))):.2f}" for each in found.values())]
    yield from ([], ["Game", "Action, against small talk", "Payoff", *methods], ["---"] * (3 + len(methods)))
    for source, found in results.items():
        gains = [against_small_talk(each) for each in found.values()]
        for action, (payoff, _) in gains[0].items():
            yield [f"`{source}`", action, f"{payoff:+.2f}", *(f"{each[action].credit:+.2f}" for each in gains)]


@click.command()
@click.argument("games", nargs=-1, type=click.Choice(list(TRIALS)))
@click.option("--split", type=click.Choice(SPLITS), default="test", show_default=True)
@click.option("--positions", "wanted", type=click.IntRange(min=4), help="By default as many as in the docs.")
@click.option("--default-only", is_flag=True, help="Leave out the other methods.")
def main(games: tuple[str, ...], split: str, wanted: int | None, default_only: bool) -> None:
    """Print the share of pairs in order with the regret, the credit of a pass, and that of each action."""
    methods, results = list(METHODS)[:1] if default_only else METHODS, {}
    for source in games or TRIALS:
        places = positions(source, split, wanted or POSITIONS.get(source, 48))
        results[source] = {name: [tried(source, each, **METHODS[name]) for each in places] for name in methods}
    for row in tables(results):
        click.echo(f"| {' | '.join(map(str, row))} |" if row else "")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.regret")
