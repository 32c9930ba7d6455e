"""Our Shapley estimator beside those of shap and shapiq, at the reported budget, against exact values.

    OMP_NUM_THREADS=1 python -m benchmarks.estimators             # every table
    OMP_NUM_THREADS=1 python -m benchmarks.estimators synthetic   # or `shapiq`, or `games`

shap runs twice: with a seed for each rollout, as reported, and with the same two seeds for every coalition.
shapiq is installed into benchmarks/.peers, and needs Python 3.12: ours, or `python3.12` on the PATH.
"""

import itertools
import sys
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.peers import side
from benchmarks.synthetic import NOISES, Floats, Value, synthetic_game
from sotopia_env.agents.catalog import seat_agents
from sotopia_env.core.seeds import derive
from sotopia_env.envs.live import play_live
from sotopia_env.savoir.estimator.methods import default_budget, shapley
from sotopia_env.savoir.replay import value_function
from sotopia_env.scenarios.library import load_scenarios

SIZES = (6, 10, 13)
SYNTHETIC_TRIALS = {6: 400, 10: 120, 13: 120}
GAME_TRIALS = 24
SHAPIQ_TRIALS = 40
SHAPIQ = ("OddSHAP", "RegressionMSR", "LeverageSHAP", "PolySHAP")
REFERENCE = 40
"""A game's exact values get this many times the budget, which covers every coalition."""

GAMES: tuple[tuple[str, Sequence[str], str], ...] = (
    ("bargain", ("reciprocator", "hardliner"), "keep_replies"),
    ("bargain", ("hardliner", "reciprocator"), "regenerate"),
    ("split", ("reciprocator", "hardliner"), "keep_replies"),
    ("split", ("hardliner", "reciprocator"), "regenerate"),
    ("mutual_friend", ("random", "reciprocator"), "keep_replies"),
    ("committee", ("hardliner",), "keep_replies"),
)


def with_common_seeds(value: Value, trial: int) -> Value:
    """Every coalition's first rollout gets one seed, its second another, and so on."""
    played: Counter[frozenset[int]] = Counter()

    def common(coalition: frozenset[int], _: int) -> float:
        played[coalition] += 1
        return value(coalition, derive("common", trial, played[coalition]) % 2**31)

    return common


def compare(value: Value, exact: Floats, trial: int) -> list[float]:
    """Mean squared errors of ours and of the two peers, and the share of our intervals that cover."""
    n = len(exact)
    ours = shapley(value, n, seed=trial)
    peers = [shapley(game, n, seed=trial, method="kernel") for game in (value, with_common_seeds(value, trial))]
    covered = np.abs(ours.values - exact) <= 1.96 * ours.stderr + 1e-9
    return [*(float(np.mean((each.values - exact) ** 2)) for each in (ours, *peers)), float(covered.mean())]


def figures(ours: float, peer: float, common: float, covered: float) -> list[str]:
    return [f"{ours:.1e}", f"{peer / ours:.2f}", f"{common / ours:.2f}", f"{covered:.1%}"]


def row(cells: Sequence[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: str) -> None:
    print()
    row(names)
    row(["---"] * len(names))


COLUMNS = ("Our squared error", "shap / ours", "shap with common seeds / ours", "Coverage")


def synthetic() -> None:
    header("Noise", "n", *COLUMNS)
    for noise in NOISES:
        for n in SIZES:
            trials = [compare(*synthetic_game(noise, n, trial), trial) for trial in range(SYNTHETIC_TRIALS[n])]
            row([noise, n, *figures(*np.mean(trials, axis=0))])
    header("n", "Rollouts", "CPU for one estimate, ms")
    for n in (*SIZES, 20, 40):
        start = time.process_time()
        for seed in range(20):
            shapley(lambda coalition, seed: seed % 7 + len(coalition), n, seed=seed)
        row([n, default_budget(n), f"{(time.process_time() - start) / 20 * 1000:.1f}"])


def shapiq() -> None:
    """Each peer's squared error over ours, with a 95% interval from resampling the games."""
    header("Noise", "n", COLUMNS[0], *(f"{method} / ours" for method in SHAPIQ))
    trials = range(SHAPIQ_TRIALS)
    picks = np.random.default_rng(0).integers(SHAPIQ_TRIALS, size=(2000, SHAPIQ_TRIALS))
    with side("shapiq") as ask:
        for noise, n in itertools.product(NOISES, SIZES[1:]):  # at n = 6, all play every coalition
            played = [synthetic_game(noise, n, trial) for trial in trials]
            ours = np.array(
                [np.mean((shapley(v, n, seed=t).values - exact) ** 2) for t, (v, exact) in enumerate(played)]
            )
            cells = []
            for method in SHAPIQ:
                peer = np.array([ask("squared_error", method, noise, n, trial, default_budget(n)) for trial in trials])
                low, high = np.quantile(peer[picks].sum(axis=1) / ours[picks].sum(axis=1), [0.025, 0.975])
                cells.append(f"{peer.sum() / ours.sum():.2f} [{low:.2f}, {high:.2f}]")
            row([noise, n, f"{ours.mean():.1e}", *cells])


def game_episode(game: str, styles: Sequence[str], replay: str, n: int) -> Value | None:
    """The first test episode in which the first agent has n utterances, and what they are worth is left to chance."""
    scenarios, policies = load_scenarios(game, "test"), [f"scripted:{style}" for style in styles]
    for seed in range(200):
        scenario = scenarios[seed]
        turns = (n + seed % 3) * len(scenario.agents)
        episode = play_live(scenario, seat_agents(policies, scenario.agents), seed=seed, max_turns=turns)
        value, players = value_function(episode, "agent_0", policies, replay)
        if players == n and len({value(frozenset({0}), rollout) for rollout in range(8)}) > 1:
            return value
    return None


def game_trials(n: int, game: str, styles: Sequence[str], replay: str) -> list[float] | None:
    """The means of `compare`, then the exact values' own squared error. None if the game has no such episode."""
    value = game_episode(game, styles, replay, n)
    if value is None:
        return None
    exact = shapley(value, n, REFERENCE * default_budget(n), seed=-1)
    trials = [compare(value, exact.values, derive(game, replay, n, trial)) for trial in range(GAME_TRIALS)]
    return [*np.mean(trials, axis=0), float(np.mean(exact.stderr**2))]


def games() -> None:
    header("Game", "Replay", "n", *COLUMNS, "Error of the exact values / ours")
    with ProcessPoolExecutor(2) as pool:
        jobs = {n: [pool.submit(game_trials, n, *setting) for setting in GAMES] for n in SIZES}
        for n in SIZES:
            results = []
            for (game, _, replay), job in zip(GAMES, jobs[n], strict=True):
                if means := job.result():
                    row([game, replay, n, *figures(*means[:4]), f"{means[4] / means[0]:.2f}"])
                    results.append(means)
            ours, peer, common = np.exp(np.log(results).mean(axis=0))[:3]
            row(["**all**", "", n, *figures(ours, peer, common, np.mean(results, axis=0)[3]), ""])


if __name__ == "__main__":
    tables = {"synthetic": synthetic, "shapiq": shapiq, "games": games}
    if not set(sys.argv[1:]) <= tables.keys():
        sys.exit(__doc__)
    for name in sys.argv[1:] or tables:
        tables[name]()
