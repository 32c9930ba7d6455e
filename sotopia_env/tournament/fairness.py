"""Two advantages that would pass for skill: having trained on the scenarios, and being held to legal moves."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from sotopia_env.agents.catalog import load_agent
from sotopia_env.agents.llm import trained_on
from sotopia_env.agents.types import Agent
from sotopia_env.core.errors import InputError
from sotopia_env.core.scenario import Scenario
from sotopia_env.models.presets import expand
from sotopia_env.runs.log import RunLog
from sotopia_env.runs.records import ROSTER, cluster_of
from sotopia_env.tournament.roster import has_acted
from sotopia_env.tournament.schedule import stored_schedule


def require_unseen(entrants: Mapping[str, Agent], scenarios: Iterable[Scenario]) -> None:
    """Refuse a checkpoint that was trained on these scenarios, as can happen in a collection with no splits."""
    for sentence in seen_in_training(entrants, scenarios):
        raise InputError(
            f"{sentence} Rank it on others, such as those with `splits: [test]`. "
            "To go on all the same, name the split, as in --split all or train."
        )


def seen_in_training(entrants: Mapping[str, Agent], scenarios: Iterable[Scenario]) -> Iterator[str]:
    """A sentence for each checkpoint that was trained on some of these scenarios."""
    folders = {label: agent.solver.model.folder for label, agent in entrants.items() if agent.solver}
    learned = {label: clusters for label, folder in folders.items() if (clusters := trained_on(folder))}
    played = set(map(cluster_of, scenarios)) if learned else set()
    for label, clusters in learned.items():
        if met := played & clusters:
            yield f"{label} was trained on {len(met)} of these {len(played)} scenarios."


def constrain_alike(log: RunLog, players: Mapping[str, Agent]) -> dict[str, Agent]:
    """The players, with no local model held to legal moves beside a served one, unless its string sets `constrain`."""
    models = {label: agent for label, agent in players.items() if agent.solver}
    served = [label for label, agent in models.items() if agent.solver and not agent.solver.model.local]
    undecided = [
        label
        for label, agent in models.items()
        if label not in served and agent.spec and "constrain" not in expand(agent.spec)[1]
    ]
    roster = log.note(ROSTER) or {}
    played = [label for label in undecided if label in roster and has_acted(log, label)]
    held = [label for label in played if roster[label]["identity"].get("constrain")]
    free = served + [label for label in played if roster[label]["identity"].get("constrain") is False]
    if held and free:
        latest = stored_schedule(log)
        if not models.keys() <= {*latest.entrants, *latest.partners}:
            raise InputError(
                f"{held[0]} was held to legal moves in {log.folder}, and {free[0]} is not, so they cannot be "
                "compared. Use a new folder, or enter the former again with ?constrain=false and a new label."
            )
    elif free:
        return {label: _freed(agent) if label in undecided else agent for label, agent in players.items()}
    return dict(players)


def _freed(agent: Agent) -> Agent:
    """The agent without constrained decoding. Its string changes too, since `credit` and `probe` load it from that."""
    assert agent.spec
    return replace(load_agent(f"{agent.spec}{'&' if '?' in agent.spec else '?'}constrain=false"), label=agent.label)
