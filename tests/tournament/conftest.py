from functools import partial

import pytest

from sotopia_env.agents.types import Agent
from sotopia_env.core.errors import PolicyError
from tests.tournament.games import choose


@pytest.fixture
def player():
    """An agent that always makes one choice, and fails where `fails(observation)` says so."""

    def make(choice, fails=lambda observation: False):
        def act(observation):
            if fails(observation):
                raise PolicyError("it broke")
            return choose(choice, observation)

        return Agent(lambda session: act, partial(dict, choice=choice))

    return make
