"""The commands that show one episode as it is played."""

import json
import secrets
import sys
from typing import Any

import click

from sotopia_env.cli import options

DEMO_AGENT = "smol"


@click.command()
@click.option("--agent", "agents", multiple=True, default=[DEMO_AGENT], help="Fills the next seat.")
@click.option("--max-turns", default=6, type=options.COUNT, help="All agents' turns count.")
@click.option("--budget", default=32, type=options.COUNT, help="Rollouts for each agent's credit.")
@options.seed
@options.as_json
def demo(agents: tuple[str, ...], max_turns: int, budget: int, seed: int, as_json: bool) -> None:
    """Watch two small local models bargain, and see what each utterance earned. No key or server is needed."""
    from rich.console import Console

    from sotopia_env.agents.catalog import seat_agents
    from sotopia_env.display import transcript
    from sotopia_env.display.credit import credited
    from sotopia_env.runs.live import play_live
    from sotopia_env.savoir.attribution import Crediting
    from sotopia_env.savoir.live import with_credit
    from sotopia_env.savoir.methods import Method
    from sotopia_env.savoir.replay import Rollouts
    from sotopia_env.scenarios.library import load_scenarios

    console = Console(stderr=as_json)
    scenario = load_scenarios("bargain?no_deal=0").pick(seed)
    seated = seat_agents(agents, scenario.agents)
    crediting = Crediting(Method(budget=budget), Rollouts(seated))
    with Console(stderr=True).status("Loading the models (downloaded on first use)"):
        for model in (model for agent in seated.values() for model in agent.models):
            model.prepare()
    console.print(transcript.opening(scenario))
    episode = play_live(
        scenario, seated, seed=seed, max_turns=max_turns, show=lambda t: console.print(transcript.turn_row(scenario, t))
    )
    if episode.error:
        _end(episode, transcript.ending(episode), as_json)
    console.print(transcript.ending(episode))
    with Console(stderr=True).status("Replaying the episode without some utterances, to see which mattered"):
        episode = with_credit(episode, crediting)
    _end(episode, credited(episode), as_json)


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
    _end(episode, transcript.whole(episode), as_json)


def _end(episode: Any, drawing: Any, as_json: bool) -> None:
    from rich.console import Console

    Console(stderr=as_json).print(drawing)
    if as_json:
        click.echo(json.dumps(episode.to_json()))
    sys.exit(1 if episode.error else 0)
