"""Observations are copied from parts that the state keeps, and must share nothing mutable with it."""

import copy

import pytest

from sotopia_env import load_scenarios, policy
from sotopia_env.core import rules
from sotopia_env.core.action import as_action
from sotopia_env.core.observation import observe
from tests.samples import GAMES


def spoil(value):
    if isinstance(value, dict):
        for inner in value.values():
            spoil(inner)
        value["spoilt"] = True
    elif isinstance(value, list):
        for inner in value:
            spoil(inner)
        value.append("spoilt")


@pytest.mark.parametrize("name", GAMES)
def test_changing_any_part_of_an_observation_changes_no_other(name):
    for seed, scenario in enumerate(load_scenarios(name)[:5]):
        state = rules.start(scenario, seed)
        while not state.stop_reason:
            action = as_action(policy("scripted:random")(observe(state, state.seat)))
            whispered = action._replace(to=(f"agent_{(state.seat + 1) % 2}",))
            state = rules.step(state, whispered if len(state.turns) % 3 == 2 else action)
            before = copy.deepcopy(observe(state, 0))
            spoil(observe(state, 0))
            assert observe(state, 0) == before
