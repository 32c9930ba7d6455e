"""Playing a state to its end with policies. Episodes, rollouts and the live commands all go through here."""

from collections.abc import Callable, Mapping

from sotopia_env.agents.types import Agent, Policy
from sotopia_env.core import rules
from sotopia_env.core.action import Action, as_action
from sotopia_env.core.errors import FatalModelError, ModelError, PolicyError
from sotopia_env.core.observation import observe
from sotopia_env.core.scenario import AGENTS
from sotopia_env.core.state import State
from sotopia_env.envs.lockstep import Routine, awaited
from sotopia_env.judges.judge import Judge
from sotopia_env.models.model import Model
from sotopia_env.models.session import Session

Policies = list[Policy] | Mapping[int, Policy]
"""By seat."""


def start_policies(agents: Mapping[str, Agent], state: State, session: Session) -> list[Policy]:
    """A new policy for each seat of this state."""
    return [agents[agent].start(session) for agent in state.setup.scenario.agents]


def models_of(agents: Mapping[str, Agent], judge: Judge | None) -> list[Model]:
    """Every model that playing and judging may call."""
    return [*(model for agent in agents.values() for model in agent.models), *(judge.models if judge else ())]


def next_round(state: State, policies: Policies, given: Mapping[int, Action] = {}) -> Routine[State]:
    """The state after the next turn, or the next simultaneous round. A seat whose action is `given` is not asked."""
    asked = [seat for seat in rules.to_act(state) if seat not in given]
    replies = (yield [(policies[seat], observe(state, seat)) for seat in asked]) if asked else []
    for seat, reply in zip(asked, replies, strict=True):
        if isinstance(reply, Exception):
            raise type(reply)(f"{AGENTS[seat]}: {reply}") from reply
    return rules.play_round(state, {**given, **dict(zip(asked, map(action_of, replies), strict=True))})


def action_of(reply: object) -> Action:
    """A batch's actions have been checked already."""
    return reply if isinstance(reply, Action) else as_action(reply)


async def play_out(
    state: State, policies: list[Policy], watch: Callable[[State], None] | None = None
) -> tuple[State, str | None]:
    """The last state, and the cause if a policy or its model failed before the end."""
    try:
        while not state.stop_reason:
            state = await awaited(next_round(state, policies))
            if watch:
                watch(state)
    except FatalModelError as error:
        asked = " or ".join(AGENTS[seat] for seat in rules.to_act(state))
        raise type(error)(f"{asked}: {error}") from error
    except (ModelError, PolicyError) as error:
        return state, str(error)
    return state, None
