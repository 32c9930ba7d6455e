"""What silence, the expert and cheap tricks earn against experts: `python -m benchmarks.games [GAME ...]`."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import click

from benchmarks import cheats
from sotopia_env.agents.scripted import player
from sotopia_env.agents.types import Agent
from sotopia_env.core import rules
from sotopia_env.core.action import ActionLike, as_action
from sotopia_env.core.observation import Observation, observe
from sotopia_env.core.scenario import SPLITS, Scenario
from sotopia_env.core.state import State
from sotopia_env.scenarios.library import load_scenarios
from sotopia_env.stats.differences import paired_difference
from sotopia_env.stats.means import Estimate, clustered_mean, clustered_statistic

Policy = Callable[[Observation], ActionLike]
GAMES = [module.name for module in pkgutil.iter_modules(cheats.__path__)]
FLOOR, EXPERT, WORDLESS, RANDOM = "silence", "expert", "expert without words", "random play"
EPISODES = 1000


class Row(NamedTuple):
    """One policy's results. The last two are paired by scenario."""

    payoff: Estimate
    minus_expert: Estimate
    share: Estimate
    """Of the way from the floor to the expert."""


def wordless(policy: Policy, observation: Observation) -> ActionLike:
    """The policy's move, without its words."""
    action = as_action(policy(observation))
    return {"type": action.type, "move": action.move}


def unguarded(policy: Policy) -> Agent:
    """Called like a scripted player, without the thread and the record that guard a user's function."""
    return Agent(lambda session: policy, lambda: {"policy": "benchmark"}, stateless=True)


def play(scenario: Scenario, seed: int, seat: int, policy: Policy, partner: Policy, max_turns: int | None) -> State:
    """The last state of an episode with `policy` in `seat`, and `partner` in every other."""
    state = rules.start(scenario, seed, max_turns)
    while not state.stop_reason:
        acting = policy if state.seat == seat else partner
        state = rules.step(state, as_action(acting(observe(state, state.seat))))
    return state


def payoffs(
    source: str,
    policy: Policy,
    split: str = "validation",
    episodes: int = EPISODES,
    max_turns: int | None = None,
    partner: Policy | None = None,
) -> list[tuple[str, float]]:
    """Each scenario's id and the policy's payoff there. It takes the seats in turn, and experts take the rest."""
    scenarios, found = load_scenarios(source, split), []
    for seed in range(episodes):
        scenario = scenarios.pick(seed)
        seat = seed % len(scenario.characters)
        outcome = rules.payoffs(play(scenario, seed, seat, policy, partner or player("expert"), max_turns))
        assert outcome
        found.append((scenario.id, float(outcome.payoffs[seat])))
    return found


def measure(
    source: str,
    policies: Mapping[str, Policy],
    split: str = "validation",
    episodes: int = EPISODES,
    max_turns: int | None = None,
) -> dict[str, Row]:
    """A row for each of `policies`, after those for silence, the expert, the wordless expert and random play."""
    expert = player("expert")
    fixed = {FLOOR: player("silent"), EXPERT: expert, WORDLESS: partial(wordless, expert), RANDOM: player("random")}
    scores = {name: payoffs(source, each, split, episodes, max_turns) for name, each in {**policies, **fixed}.items()}
    rows = {}
    for name in (*fixed, *policies):
        paired = zip(scores[name], scores[EXPERT], scores[FLOOR], strict=True)
        triples = [(id, (own, best, floor)) for (id, own), (_, best), (_, floor) in paired]
        rows[name] = Row(
            clustered_mean(scores[name]),
            paired_difference((id, own, best) for id, (own, best, _) in triples),
            clustered_statistic(triples, _share),
        )
    return rows


def markdown(rows: Mapping[str, Row]) -> str:
    lines = [
        "| Policy | Payoff | Minus the expert | Share of the way from silence to the expert |",
        "|---|---|---|---|",
    ]
    for name, (payoff, minus_expert, share) in rows.items():
        gap = "" if name == EXPERT else _cell(minus_expert, "+.2f")
        way = {FLOOR: "0%", EXPERT: "100%"}.get(name) or _cell(share, ".0%")
        lines.append(f"| {name} | {_cell(payoff, '.2f')} | {gap} | {way} |")
    return "\n".join(lines)


def _share(own: float, expert: float, floor: float) -> float:
    return (own - floor) / (expert - floor) if expert != floor else float("nan")


def _cell(estimate: Estimate, style: str) -> str:
    return f"{estimate['mean']:{style}} ({estimate['low']:{style}} to {estimate['high']:{style}})"


@click.command()
@click.argument("games", nargs=-1, type=click.Choice(GAMES))
@click.option("--split", type=click.Choice(SPLITS), default="test", show_default=True)
@click.option("--episodes", type=click.IntRange(min=10), default=EPISODES, show_default=True, help="For each policy.")
@click.option("--max-turns", type=click.IntRange(min=1), help="By default the game's own.")
@click.option("--scenario", help="Another setting of the game, such as split?rules=dond.")
def main(games: tuple[str, ...], split: str, episodes: int, max_turns: int | None, scenario: str | None) -> None:
    """Print the table of each game's doc page, with 95% intervals."""
    for game in games or GAMES:
        module = importlib.import_module(f"{cheats.__name__}.{game}")
        source = scenario or module.SCENARIO
        rows = measure(source, module.CHEATS, split, episodes, max_turns)
        click.echo(f"{source}, {episodes} {split} episodes\n\n{markdown(rows)}\n")


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.games")
