"""Credit with a real model: the noise that shared seeds remove, and the cost. `python -m benchmarks.credit`"""

import itertools
import tempfile
import time
from pathlib import Path

import numpy as np

import sotopia_env
from sotopia_env.agents.catalog import seat_agents
from sotopia_env.agents.types import Agent
from sotopia_env.models.blocking import wait
from sotopia_env.models.session import Session, together
from sotopia_env.savoir import credit, shapley
from sotopia_env.savoir.coalitions import History, Utterances
from sotopia_env.savoir.replay import REWARD, Rollouts, value_function

MODEL, PARTNER = "smol?max_tokens=12", "scripted:conceder"
GAME, TURNS = "bargain?no_deal=0", 6
EPISODES, SEEDS = 24, 8


def cost(root: Path) -> None:
    """One episode's credit at the default budget, beside the same budget of rollouts played one by one."""
    for seed in itertools.count():  # the first episode that lasts
        folder = root / str(seed)
        sotopia_env.run(GAME, [MODEL, PARTNER], folder, episodes=1, max_turns=TURNS, seed=seed)
        (episode,) = sotopia_env.read_episodes(folder)
        if len(episode.turns) == TURNS:
            break
    began = time.perf_counter()
    summary = credit(folder, only=["agent_0"], concurrency=32)
    seconds = time.perf_counter() - began

    plain, calls = sotopia_env.policy(f"{MODEL}&batch=1&cache_mb=0"), []
    plain.agent.models[0].prepare()
    counted = Agent(lambda session: lambda observation: calls.append(1) or plain.act(observation), dict)
    value, n = value_function(episode, "agent_0", [counted, PARTNER])
    began = time.perf_counter()
    rollouts = shapley(value, n).calls
    print(f"| {n} utterances | Rollouts | Model calls | Seconds |\n|---|---|---|---|")
    print(f"| One by one, with no cache | {rollouts} | {len(calls)} | {time.perf_counter() - began:.1f} |")
    print(f"| `credit` | {summary['rollouts']} | {summary['usage']['calls']} | {seconds:.1f} |", flush=True)


def shared_noise(episodes: list[sotopia_env.Episode]) -> None:
    """The share of the variance of v(S) - v(not S) that goes when both are rolled out on one seed."""
    rollouts = Rollouts(seat_agents([MODEL, PARTNER], episodes[0].scenario.agents))

    def values(history: History) -> list[float]:
        results = wait(together(rollouts((history, seed), Session()) for seed in range(SEEDS)))
        return [result.body["agent_0"][REWARD] for result in results]

    shared, total = np.zeros((2, len(episodes)))
    for index, episode in enumerate(episodes):
        players = Utterances(episode, "agent_0")
        everyone = frozenset(range(len(players)))
        # With two or three players, these are all the pairs in which both sides can be random.
        for player in everyone if len(players) > 2 else [0]:
            spread = np.cov([values(players.history(side)) for side in (frozenset({player}), everyone - {player})])
            shared[index] += 2 * spread[0, 1]
            total[index] += spread.trace()
    picks = np.random.default_rng(0).integers(len(episodes), size=(2000, len(episodes)))
    low, high = np.nanquantile(shared[picks].sum(axis=1) / total[picks].sum(axis=1), [0.025, 0.975])
    print(f"\n{np.count_nonzero(total)} of {len(episodes)} episodes have noisy rollouts.")
    print(f"Shared seeds remove {shared.sum() / total.sum():.0%} of the noise (95% interval {low:.0%} to {high:.0%}).")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        sotopia_env.run(GAME, [MODEL, PARTNER], Path(folder, "many"), episodes=2 * EPISODES, max_turns=TURNS)
        episodes = [each for each in sotopia_env.read_episodes(Path(folder, "many")) if len(each.turns) > 2]
        cost(Path(folder))
        shared_noise(episodes[:EPISODES])


if __name__ == "__main__":
    main()
