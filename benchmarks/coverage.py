"""Credit's intervals against exact Shapley values, on episodes whose every rollout can be listed."""

from collections.abc import Sequence
from functools import partial
from math import comb

import numpy as np
from numpy.typing import NDArray

from benchmarks.games import Policy, play, unguarded
from benchmarks.regret import TIE
from sotopia_env.agents.scripted import player
from sotopia_env.core import rules
from sotopia_env.core.action import ActionLike, as_action
from sotopia_env.core.episode import record
from sotopia_env.core.observation import Observation, observe
from sotopia_env.core.state import State
from sotopia_env.savoir import credit_episodes
from sotopia_env.savoir.in_place import InPlace
from sotopia_env.scenarios.library import load_scenarios
from sotopia_env.stats.means import Z95

TURNS = {"bargain?no_deal=0": 10, "split": 8, "persuade": 10}
AGENT = tuple(map(player, ("expert", "random", "silent")))
PARTNER = (player("expert"),) * 2


def by_lot(players: Sequence[Policy], observation: Observation) -> ActionLike:
    """One of the players, on one of as many seeds. So a turn has few outcomes, all equally likely."""
    lot = observation["seed"] % len(players)
    return players[lot](observation | {"seed": observation["turn"] * len(players) + lot})


def exact(end: State) -> NDArray[np.float64]:
    """The Shapley values of seat 0's turns under in-place replay, for two parties who take turns."""
    replay, n = InPlace(record(end)), (len(end.turns) + 1) // 2

    def worth(state: State) -> NDArray[np.float64]:
        """The mean payoff, with an axis for each player to come: redrawn, or kept."""
        to_come = (2,) * max(0, n - (len(state.turns) + 1) // 2)
        if state.stop_reason:
            return np.full(to_come, rules.payoffs(state).payoffs[0], dtype=float)
        seen, players = observe(state, state.seat), PARTNER if state.seat else AGENT
        is_recorded = len(state.turns) < len(end.turns)
        seeds = [seen["seed"]] if state.seat and is_recorded else range(len(players))
        actions = (as_action(by_lot(players, seen | {"seed": seed})) for seed in seeds)
        drawn = np.mean([worth(rules.step(state, action)) for action in actions], axis=0)
        if state.seat or not is_recorded:
            return drawn
        kept = replay.slot(state, 0).kept
        return np.stack([drawn, worth(rules.step(state, kept)) if kept else drawn])

    values = worth(replay.start)
    weights = np.array([1 / n / comb(n - 1, size) for size in range(n)])[np.indices((2,) * (n - 1), int).sum(axis=0)]
    return np.array([(weights * (values.take(1, turn) - values.take(0, turn))).sum() for turn in range(n)])


def covered(source: str, episodes: int, split: str = "test") -> list[bool]:
    """Whether each 95% interval holds the exact value. One of no width that is right would flatter, and is left out."""
    scenarios, policies = load_scenarios(source, split), (partial(by_lot, AGENT), partial(by_lot, PARTNER))
    ends = [play(scenarios.pick(seed), seed, 0, *policies, TURNS[source]) for seed in range(episodes)]
    credited = credit_episodes(map(record, ends), list(map(unguarded, policies)), only="agent_0")
    errors = [
        (abs(value - truth), stderr)
        for end, episode in zip(ends, credited, strict=True)
        for truth, (value, stderr) in zip(exact(end), episode.earned().values(), strict=True)
    ]
    return [error <= Z95 * stderr for error, stderr in errors if max(error, stderr) > TIE]
