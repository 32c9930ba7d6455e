"""The commands that show one episode as it is played."""

import json
import secrets
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sotopia_env.cli import options
from sotopia_env.core.errors import RunStopped

if TYPE_CHECKING:
    from sotopia_env.judges.judge import Judge

DEMO_SCENARIO, DEMO_PARTNER = "bargain?no_deal=0", "scripted:conceder"


def show_bargain(agents: tuple[str, ...], max_turns: int, budget: int, folder: Path, seed: int, as_json: bool) -> None:
    """`demo --agent`: one episode as it is played, what each utterance earned, and a report.

    An agent that is given alone answers a scripted partner, since two small models echo each other and seldom deal.
    """
    from rich.console import Console

    from sotopia_env.agents.catalog import seat_agents
    from sotopia_env.cli.transcript import credited
    from sotopia_env.core.episode import turn_record
    from sotopia_env.core.state import State
    from sotopia_env.envs import render as transcript
    from sotopia_env.report import report
    from sotopia_env.runs import Summary, execute
    from sotopia_env.runs.episodes import Demo, Match
    from sotopia_env.runs.records import read_episodes
    from sotopia_env.runs.resuming import has_first_defaults, keep_styles
    from sotopia_env.savoir.task import credit
    from sotopia_env.scenarios.library import load_scenarios
    from sotopia_env.tables.terminal import plain

    console, aside = Console(stderr=as_json), Console(stderr=True)
    scenarios = load_scenarios(DEMO_SCENARIO)
    scenario = scenarios.pick(seed)
    alone = len(agents) == 1 and not has_first_defaults(folder)
    seated = keep_styles(folder, seat_agents((DEMO_PARTNER, *agents) if alone else agents, scenario.agents))
    with aside.status("Loading the models (downloaded on first use)"):
        for model in (model for agent in seated.values() for model in agent.models):
            model.prepare()
    console.print(transcript.opening(scenario))
    cast = (f"{each.name} is {seated[seat].label}." for seat, each in zip(seated, scenario.characters, strict=True))
    console.print(plain(" ".join(cast), "dim"))

    shown = 0

    def show(state: State) -> None:
        nonlocal shown
        for turn in state.turns[shown:]:
            console.print(transcript.turn_row(scenario, turn_record(turn)))
        shown = len(state.turns)

    played = execute(Demo(scenarios, Match(seated, None, max_turns, show), seed), folder)
    summary: Summary = played
    for episode in read_episodes(folder):
        console.print(transcript.ending(episode))
    if played["complete"]:
        with aside.status("Replaying the episode without some utterances, to see which mattered"):
            only = scenario.agents[-1] if alone else None
            summary = credit(folder, agents=seated, only=only, budget=budget, progress=False)
    for episode in read_episodes(folder):
        if episode.credit:
            console.print(credited(episode))
        if as_json:
            click.echo(json.dumps(episode.to_json()))
    console.print(plain(f"Report: {report(folder).resolve()}"), soft_wrap=True)
    if cause := summary["stopped"] or next(iter(summary["errors"]), None):
        raise RunStopped(cause)


@click.command()
@options.scenario_name
@options.split
@click.option(
    "--max-turns", type=options.COUNT, help="The most turns, counting all agents. By default a game's own, or 20."
)
@click.option(
    "--agent",
    "agents",
    multiple=True,
    help="Whom you play against. The default is scripted:reciprocator, or scripted:expert where that does not play.",
)
@click.option("--seat", default=0, type=click.IntRange(0, 7), help="Your seat, unless an --agent is `human`.")
@click.option("--seed", type=int, help="Picks the scenario. The default is a new one each time.")
@options.judge
@options.as_json
def play(
    scenario: str,
    split: str | None,
    max_turns: int | None,
    agents: tuple[str, ...],
    seat: int,
    seed: int | None,
    judge: "Judge | None",
    as_json: bool,
) -> None:
    """Play an episode yourself, against any agent."""
    from rich.console import Console

    from sotopia_env.agents.catalog import seat_agents
    from sotopia_env.agents.scripted import default_partner
    from sotopia_env.envs import render as transcript
    from sotopia_env.envs.live import play_live
    from sotopia_env.scenarios.library import load_scenarios

    seed = secrets.randbelow(10**6) if seed is None else seed
    picked = load_scenarios(scenario, split).pick(seed)
    if seat >= len(picked.agents):
        raise click.BadParameter(f"this scenario has seats 0 to {len(picked.agents) - 1}.", param_hint="--seat")
    agents = agents or (default_partner(picked.game.name if picked.game else None, "reciprocator"),)
    if "human" in agents:
        seated = seat_agents(agents, picked.agents)
    else:
        you = picked.agents[seat]
        seated = seat_agents(agents, [agent for agent in picked.agents if agent != you]) | seat_agents("human", [you])
    episode = play_live(picked, seated, seed=seed, max_turns=max_turns, judge=judge)
    Console(stderr=as_json).print(transcript.whole(episode))
    if as_json:
        click.echo(json.dumps(episode.to_json()))
    sys.exit(1 if episode.error else 0)
