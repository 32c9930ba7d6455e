"""A request is something to decide: a turn or a question. A solver is a way of deciding, and serves for both."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol

from sotopia_env.agents.pattern import is_offered, reply_pattern
from sotopia_env.agents.prompt import Style, chat
from sotopia_env.agents.reply import read_reply, write_reply
from sotopia_env.core.action import INVALID
from sotopia_env.core.observation import Observation
from sotopia_env.models.model import Model
from sotopia_env.models.session import Session
from sotopia_env.models.triage import blank
from sotopia_env.models.types import ContextOverflow, Message, Reply

TEMPERATURE = 1.0
LOCAL_MAX_TOKENS = 96


@dataclass(slots=True)
class DecisionRequest:
    """It holds what the decider may know and nothing more: no gold answer, and no other agent's briefing."""

    messages: Sequence[Message]
    """From a system message to a user's."""
    seed: int
    gist: Callable[[str], Hashable]
    """What a reply decides, such as an option or a move. None if it decides nothing."""
    temperature: float = TEMPERATURE
    instruction: str = ""
    """The sentence that asks for the decision, if the messages do not."""
    pattern: str | None = None
    """A regular expression for a well-formed reply. Only a local model is held to it."""
    max_tokens: int = LOCAL_MAX_TOKENS
    """The longest reply of a local model."""
    people: tuple[str, ...] = ()
    """Who takes part, where that is known. The decider comes first."""
    lead: str = ""
    """What a local model is made to write between its `steps` and its reply."""

    def chat(self, *notes: str, system: str = "") -> list[Message]:
        """The messages, with `notes` after the last and `system` after the first."""
        messages = list(self.messages)
        if system:
            messages[0] = _extended(messages[0], system)
        if any(notes):
            messages[-1] = _extended(messages[-1], *notes)
        return messages


class Decision(NamedTuple):
    reply: Reply
    trace: Mapping[str, Any] | None = None
    """How it was reached, as plain values."""


class Solver(Protocol):
    @property
    def model(self) -> Model: ...

    @property
    def prompt(self) -> Style: ...

    async def decide(self, session: Session, request: DecisionRequest) -> Decision: ...

    def identity(self) -> dict[str, Any]:
        """The settings that determine its decisions, for a run's record."""


def turn_request(observation: Observation, style: Style, *, drop: int = 0, local: bool = True) -> DecisionRequest:
    me, names = observation["agent"], observation["names"]
    return DecisionRequest(
        chat(observation, style, drop=drop),
        observation["seed"],
        partial(_gist, observation),
        pattern=reply_pattern(observation) if local else None,
        people=(names[me], *[names[agent] for agent in observation["present"] if agent != me]),
    )


async def decide_within_context(
    solver: Solver, session: Session, turns: int, request: Callable[[int], DecisionRequest]
) -> tuple[Decision, int]:
    """Decide `request(drop)`, leaving out more of the oldest `turns` until it fits the context. Also returns `drop`."""
    drop = 0
    while True:
        try:
            return await solver.decide(session, request(drop)), drop
        except ContextOverflow:
            if drop == turns:
                raise
            drop += max(1, (turns - drop) // 4)


async def take_turn(solver: Solver, session: Session, observation: Observation) -> dict[str, Any]:
    """The solver's action for this observation."""
    (reply, trace), drop = await decide_within_context(
        solver,
        session,
        len(observation["history"]),
        lambda drop: turn_request(observation, solver.prompt, drop=drop, local=solver.model.local),
    )
    return turn_action(reply, observation, solver.prompt, drop, trace)


def turn_action(
    reply: Reply, observation: Observation, style: Style, drop: int = 0, trace: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The action of a reply whose thought has been taken out, with the notes that a record keeps of it."""
    if cause := blank(reply):
        action = {"type": INVALID, "text": "", "error": cause}
    else:
        action = read_reply(reply.text or "", observation)
    notes = {
        "finish": reply.finish != "stop" and reply.finish,
        "prompt": style != "full" and style,
        "dropped_turns": drop,
        "reply": not reply.token_ids and _is_reworded(reply.text, action, observation) and reply.text,
        "reasoning": reply.reasoning,
        "trace": trace,
        "adjustments": list(reply.adjustments),
        "prompt_ids": reply.prompt_ids and list(reply.prompt_ids),
        "token_ids": reply.token_ids and list(reply.token_ids),
        "logprobs": reply.logprobs and list(reply.logprobs),
    }
    return action | {"info": {name: note for name, note in notes.items() if note}}


def _is_reworded(text: str | None, action: Mapping[str, Any], observation: Observation) -> bool:
    """Whether a turn's record would not give its reply back. It drops an illegal move."""
    if (move := action.get("move")) and not is_offered(move, observation):
        return True
    return text != write_reply({"move": None, **action, "to": []}, observation)


def text_of(message: Message) -> str:
    content = message["content"]
    return content if isinstance(content, str) else "\n".join(p["text"] for p in content if p["type"] == "text")


def _extended(message: Message, *notes: str) -> Message:
    content, added = message["content"], "".join(f"\n{note}" for note in notes if note)
    if isinstance(content, str):
        return message | {"content": content + added}
    return message | {"content": [*content[:-1], content[-1] | {"text": content[-1]["text"] + added}]}


def _gist(observation: Observation, text: str) -> Hashable:
    """Replies seldom share their words or even their price, so the kind of move is what is voted on."""
    action = read_reply(text, observation)
    return None if action["type"] == INVALID else (action["type"], (action.get("move") or {}).get("kind"))
