"""Does credit find planted causes, and do its intervals cover? `python -m benchmarks.planted`

agent_0 bargains as the hardliner does, but first talks: some of its opening lines are causes, and the others are
filler. The partner haggles as the hardliner too, and from its fourth turn on concedes as the reciprocator does,
but only if it has heard every cause. So the concession comes turns after its causes, beside some other line.
"""

from collections.abc import Sequence
from functools import partial
from random import Random
from statistics import fmean
from typing import Any

import click

from benchmarks import coverage
from benchmarks.games import play
from benchmarks.regret import METHODS, TIE, unguarded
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

Credits = tuple[list[float], list[float]]
"""Those of an episode's causes, in the order of their turns, and of its fillers."""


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
    scenarios, partner = load_scenarios("bargain?no_deal=0", split), partial(slow_to_warm, causes)
    ends = (play(scenarios.pick(seed), seed, 0, partial(talker, causes), partner, TURNS) for seed in range(episodes))
    found: list[Credits] = []
    for episode in credit_episodes(
        map(record, ends), ["scripted:hardliner", unguarded(partner)], only="agent_0", **settings
    ):
        lines = {episode.turns[turn]["text"]: episode.earned()[turn][0] for turn in range(0, 2 * OPENING, 2)}
        fillers = [lines.pop(filler) for filler in FILLERS if filler in lines]
        found.append((list(lines.values()), fillers))
    return found


def found(episodes: Sequence[Credits]) -> float:
    """The share of episodes in which every cause gets more credit than every filler."""
    return fmean(min(causes) > max(fillers) + TIE for causes, fillers in episodes)


def earlier_share(episodes: Sequence[Credits]) -> float:
    """How much of two causes' credit goes to the earlier one."""
    return sum(causes[0] for causes, _ in episodes) / sum(sum(causes) for causes, _ in episodes)


@click.command()
@click.argument("tables", nargs=-1, type=click.Choice(["causes", "intervals"]))
@click.option("--split", type=click.Choice(SPLITS), default="test", show_default=True)
@click.option("--episodes", type=click.IntRange(min=10), default=60, show_default=True)
@click.option("--default-only", is_flag=True, help="Leave out the other methods.")
def main(tables: tuple[str, ...], split: str, episodes: int, default_only: bool) -> None:
    """Print the tables of docs/credit.md, by default both."""
    if "causes" in tables or not tables:
        click.echo("| Method | One cause found | Both of two found | Share of the earlier |\n|---|---|---|---|")
        for name in list(METHODS)[:1] if default_only else METHODS:
            one, two = (credited(causes, episodes, split, **METHODS[name]) for causes in (1, 2))
            click.echo(f"| {name} | {found(one):.0%} | {found(two):.0%} | {earlier_share(two):.0%} |")
    if "intervals" in tables or not tables:
        click.echo("\n| Game | Turns | Intervals | Cover the exact value |\n|---|---|---|---|")
        for source, turns in coverage.TURNS.items():
            covered = coverage.covered(source, episodes, split)
            click.echo(f"| `{source}` | {turns} | {len(covered)} | {fmean(covered):.1%} |")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.planted")
