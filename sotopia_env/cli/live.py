"""The commands that show one episode as it is played."""

from __future__ import annotations

import json
import secrets
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sotopia_env.cli import options
from sotopia_env.core.errors import RunStopped

if TYPE_CHECKING:
    from sotopia_env.agents.types import Agent, Policy
    from sotopia_env.core.observation import Observation
    from sotopia_env.models.session import Session

DEMO_AGENT, DEMO_SCENARIO, DEMO_FOLDER = "smol", "bargain?no_deal=0", "runs/demo"


@click.command()
@click.option("--agent", "agents", multiple=True, default=[DEMO_AGENT], help="Fills the next seat.")
@click.option("--max-turns", default=6, type=options.COUNT, help="All agents' turns count.")
@click.option("--budget", default=32, type=options.COUNT, help="Rollouts for each agent's credit.")
@click.option("--out", metavar="DIR", help="The run's folder. The default is a new one, from runs/demo on.")
@options.seed
@options.as_json
def demo(agents: tuple[str, ...], max_turns: int, budget: int, out: str | None, seed: int, as_json: bool) -> None:
    """Watch two small local models bargain, see what each utterance earned, and get a report. No key is needed."""
    from rich.console import Console

    from sotopia_env.agents.catalog import seat_agents
    from sotopia_env.display import transcript
    from sotopia_env.display.credit import credited
    from sotopia_env.report import report
    from sotopia_env.runs.episodes import run
    from sotopia_env.runs.records import read_episodes
    from sotopia_env.savoir.stored import credit
    from sotopia_env.scenarios.library import load_scenarios

    console, aside = Console(stderr=as_json), Console(stderr=True)
    folder = out or _new_folder()
    scenario = load_scenarios(DEMO_SCENARIO).for_episode(seed, 0)
    seated = seat_agents(agents, scenario.agents)
    with aside.status("Loading the models (downloaded on first use)"):
        for model in (model for agent in seated.values() for model in agent.models):
            model.prepare()
    console.print(transcript.opening(scenario))
    shown: list[Mapping[str, Any]] = []

    def show(turns: Sequence[Mapping[str, Any]]) -> None:
        for turn in turns:
            if not shown or turn["turn"] > shown[-1]["turn"]:
                console.print(transcript.turn_row(scenario, turn))
                shown.append(turn)

    watched = {seat: _watched(agent, show) for seat, agent in seated.items()}
    summary = run(DEMO_SCENARIO, watched, folder, episodes=1, max_turns=max_turns, seed=seed, progress=False)
    for episode in read_episodes(folder):
        show(episode.turns)
        console.print(transcript.ending(episode))
    if summary["complete"]:
        with aside.status("Replaying the episode without some utterances, to see which mattered"):
            summary = credit(folder, agents=seated, budget=budget, progress=False)
    for episode in read_episodes(folder):
        if episode.credit:
            console.print(credited(episode))
        if as_json:
            click.echo(json.dumps(episode.to_json()))
    console.print(transcript.plain(f"Report: {report(folder).resolve()}"), soft_wrap=True)
    if cause := summary["stopped"] or next(iter(summary["errors"]), None):
        raise RunStopped(cause)


def _new_folder() -> str:
    """Each demo plays afresh, whatever its options, and overwrites nothing."""
    names = chain([DEMO_FOLDER], (f"{DEMO_FOLDER}-{number}" for number in count(2)))
    return next(name for name in names if not Path(name).exists())


def _watched(agent: Agent, show: Callable[[Sequence[Mapping[str, Any]]], None]) -> Agent:
    """The same agent, which first shows the history that it is about to answer."""

    def start(session: Session) -> Policy:
        policy = agent.start(session)

        def act(observation: Observation) -> Any:
            show(observation["history"])
            return policy(observation)

        return act

    return replace(agent, start=start)


@click.command()
@options.scenario
@click.option("--agent", "agents", multiple=True, default=["scripted:reciprocator"], help="Whom you play against.")
@click.option("--seat", default=0, type=click.IntRange(0, 7), help="Your seat, unless an --agent is `human`.")
@click.option("--seed", type=int, help="Picks the scenario. The default is a new one each time.")
@options.judging
@options.as_json
def play(
    scenario: str, split: str | None, max_turns: int, agents: tuple[str, ...], seat: int, seed: int | None, **rest: Any
) -> None:
    """Play an episode yourself, against any agent."""
    from rich.console import Console

    from sotopia_env.agents.catalog import seat_agents
    from sotopia_env.display import transcript
    from sotopia_env.runs.live import play_live
    from sotopia_env.scenarios.library import load_scenarios

    as_json = rest.pop("as_json")
    seed = secrets.randbelow(10**6) if seed is None else seed
    picked = load_scenarios(scenario, split).pick(seed)
    if seat >= len(picked.agents):
        raise click.BadParameter(f"this scenario has seats 0 to {len(picked.agents) - 1}.", param_hint="--seat")
    if "human" in agents:
        seated = seat_agents(agents, picked.agents)
    else:
        you = picked.agents[seat]
        seated = seat_agents(agents, [agent for agent in picked.agents if agent != you]) | seat_agents("human", [you])
    episode = play_live(picked, seated, seed=seed, max_turns=max_turns, judge=options.make_judge(**rest))
    Console(stderr=as_json).print(transcript.whole(episode))
    if as_json:
        click.echo(json.dumps(episode.to_json()))
    sys.exit(1 if episode.error else 0)
