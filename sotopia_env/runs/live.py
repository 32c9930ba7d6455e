"""One episode, shown as it is played."""

from collections.abc import Callable, Mapping
from typing import Any

from sotopia_env.agents.types import Agent
from sotopia_env.core import rules
from sotopia_env.core.episode import COMPLETE, Episode, record, turn_record
from sotopia_env.core.scenario import Scenario
from sotopia_env.core.state import State
from sotopia_env.judges.judge import Judge
from sotopia_env.models.blocking import wait
from sotopia_env.models.session import Session
from sotopia_env.runs.play import play_out, start_policies


def play_live(
    scenario: Scenario,
    agents: Mapping[str, Agent],
    *,
    seed: int,
    max_turns: int,
    judge: Judge | None = None,
    show: Callable[[dict[str, Any]], None] = lambda turn: None,
) -> Episode:
    """Play and score one episode outside any run. `show` is given each turn's record as it happens."""
    state, session, shown = rules.start(scenario, seed, max_turns), Session(), 0

    def watch(now: State) -> None:
        nonlocal shown
        for turn in now.turns[shown:]:
            show(turn_record(turn))
        shown = len(now.turns)

    state, error = wait(play_out(state, start_policies(agents, state, session), watch))
    episode = record(state, agents={seat: agents[seat].label for seat in scenario.agents}, error=error)
    return wait(judge.score(episode, session)) if judge and episode.status == COMPLETE else episode
