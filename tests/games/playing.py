"""Playing games through the bare rules, and the checks that every game's test file shares."""

import json

from sotopia_env.agents.scripted import player
from sotopia_env.core import rules
from sotopia_env.core.action import as_action
from sotopia_env.core.observation import observe
from sotopia_env.core.scenario import SPLITS
from sotopia_env.games import catalog

LEAVE = {"type": "leave"}


def move(kind, **fields):
    return {"move": {"kind": kind, **fields}}


def scenarios(game, count, split="train", **settings):
    return [catalog.generate(game, settings, split, seed) for seed in range(count)]


def after(state, *turns):
    """The state after these (seat, action) turns, whoever was due."""
    for seat, action in turns:
        state = rules.play_round(state, {seat: as_action(action)})
    return state


def play(scenario, styles, *, seed=0, max_turns=20, opening=(), muted=False):
    """The last state of an episode. The last style fills the remaining seats."""
    state = rules.start(scenario, seed, max_turns)
    for action in opening:
        state = rules.step(state, as_action(action))
    while not state.stop_reason:
        policy = player(styles[min(state.seat, len(styles) - 1)])
        action = as_action(policy(observe(state, state.seat)))
        state = rules.step(state, action._replace(text="Hm.") if muted else action)
    return state


def outcomes(played, styles, **options):
    return [rules.payoffs(play(scenario, styles, seed=seed, **options)) for seed, scenario in enumerate(played)]


def rate(results, metric):
    return sum(result.metrics[metric] for result in results) / len(results)


def mean_payoff(results, seat=0):
    return sum(result.payoffs[seat] for result in results) / len(results)


def dominated(points, rivals):
    return any(
        list(rival) != list(points) and all(a >= b for a, b in zip(rival, points, strict=True)) for rival in rivals
    )


def instances_by_split(game, count, **settings):
    return [{scenario.game for scenario in scenarios(game, count, split, **settings)} for split in SPLITS]


def stored_and_loaded(game):
    return catalog.load_game(json.loads(json.dumps(catalog.dump_game(game))))
