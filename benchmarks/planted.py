"""Does credit find planted causes, and do its intervals cover? `python -m benchmarks.planted`

agent_0 bargains as the hardliner does, but first talks: some of its opening lines are causes, and the others are
filler. The partner haggles as the hardliner too, and from its fourth turn on concedes as the reciprocator does,
but only if it has heard every cause. So the concession comes turns after its causes, beside some other line.
"""

from collections.abc import Sequence
from functools import partial
from random import Random
from statistics import fmean
from typing import Any, NamedTuple

import click

from benchmarks import coverage
from benchmarks.games import play, unguarded
from benchmarks.regret import METHODS, TIE
from sotopia_env.agents.scripted import player
from sotopia_env.agents.scripted.cues import is_apology, tells_limit
from sotopia_env.core.action import ActionLike
from sotopia_env.core.episode import record
from sotopia_env.core.observation import Observation
from sotopia_env.core.scenario import SPLITS
from sotopia_env.savoir import credit_episodes
from sotopia_env.scenarios.library import load_scenarios

FILLERS = ("Nice weather today.", "I came here by bus.", "The market is busy.", "I like your hat.", "What a week.")
CAUSES = {"My limit is ${}.": tells_limit, "I am sorry to haggle.": is_apology}
OPENING, TURNS = 4, 14
HARDLINER, RECIPROCATOR = player("hardliner"), player("reciprocator")


class Credits(NamedTuple):
    causes: list[float]
    """In the order of their turns."""
    fillers: list[float]
    paid: bool
    """Whether the agent earned more than from a partner who ignores the causes."""


def talker(causes: int, observation: Observation) -> ActionLike:
    spoken = observation["turn"] // 2
    if spoken >= OPENING:
        return HARDLINER(observation)
    rng = Random(observation["briefing"])
    lines = rng.sample(FILLERS, OPENING)
    for place, cause in zip(rng.sample(range(causes + 1), causes), CAUSES, strict=False):
        lines[place] = cause.format(observation["game"]["limit"])
    return lines[spoken]


def slow_to_warm(causes: int, observation: Observation) -> ActionLike:
    said = [turn["text"] for turn in observation["history"] if turn["agent"] == "agent_0"]
    heard = all(any(map(is_cause, said)) for is_cause in list(CAUSES.values())[:causes])
    return (RECIPROCATOR if heard and observation["turn"] // 2 >= OPENING - 1 else HARDLINER)(observation)


def credited(causes: int, episodes: int, split: str = "test", **settings: Any) -> list[Credits]:
    """The rollout policy is the hardliner, which never says a cause."""
    scenarios, warming = load_scenarios("bargain?no_deal=0", split), partial(slow_to_warm, causes)
    agent = partial(talker, causes)
    heard, ignored = (
        [record(play(scenarios.pick(seed), seed, 0, agent, partner, TURNS)) for seed in range(episodes)]
        for partner in (warming, HARDLINER)
    )
    heard = credit_episodes(heard, ["scripted:hardliner", unguarded(warming)], only="agent_0", **settings)
    given = []
    for episode, control in zip(heard, ignored, strict=True):
        lines = {episode.turns[turn]["text"]: episode.earned()[turn][0] for turn in range(0, 2 * OPENING, 2)}
        fillers = [lines.pop(filler) for filler in FILLERS if filler in lines]
        given.append(Credits([*lines.values()], fillers, episode.rewards["agent_0"] > control.rewards["agent_0"]))
    return given


def found(episodes: Sequence[Credits]) -> float:
    """The share of episodes in which every cause gets more credit than every filler."""
    return fmean(min(each.causes) > max(each.fillers) + TIE for each in episodes)


def paying(episodes: Sequence[Credits]) -> list[Credits]:
    return [each for each in episodes if each.paid]


def earlier_share(episodes: Sequence[Credits]) -> float:
    """How much of two causes' credit goes to the earlier one."""
    return sum(each.causes[0] for each in episodes) / sum(sum(each.causes) for each in episodes)


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice(["causes", "intervals"]))
@click.option("--split", type=click.Choice(SPLITS), default="test", show_default=True)
@click.option("--episodes", type=click.IntRange(min=10), default=100, show_default=True)
@click.option("--default-only", is_flag=True, help="Leave out the other methods.")
def main(tables: tuple[str, ...], split: str, episodes: int, default_only: bool) -> None:
    """Print the tables of docs/credit.md, by default both."""
    if "causes" in tables or not tables:
        click.echo("| Method | One cause | Where it paid | Two causes | Where they paid | Share of the earlier |")
        click.echo("|---|---|---|---|---|---|")
        for name in list(METHODS)[:1] if default_only else METHODS:
            one, two = (credited(causes, episodes, split, **METHODS[name]) for causes in (1, 2))
            shares = (*map(found, (one, paying(one), two, paying(two))), earlier_share(two))
            click.echo(f"| {name} | {' | '.join(f'{share:.0%}' for share in shares)} |")
        click.echo(f"\nOne cause paid in {len(paying(one))} episodes, and two in {len(paying(two))}.")
    if "intervals" in tables or not tables:
        click.echo("\n| Game | Turns | Intervals | Cover the exact value |\n|---|---|---|---|")
        for source, turns in coverage.TURNS.items():
            covered = coverage.covered(source, episodes, split)
            click.echo(f"| `{source}` | {turns} | {len(covered)} | {fmean(covered):.1%} |")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.planted")
