"""Ways to think before replying. The thought is cut from the reply, so that no partner or judge reads it."""

from typing import Literal, NamedTuple

from sotopia_env.agents.case import Case
from sotopia_env.agents.pattern import literal
from sotopia_env.models.types import Message

Think = Literal["none", "steps", "strategy"]
OPEN, CLOSE = "<thinking>", "</thinking>"


class Manner(NamedTuple):
    instruction: str
    length: int
    """The most characters that a local model may think."""


# A run records these texts, and is not resumed under others.
THINKING = {
    "steps": Manner(f"First think step by step, inside {OPEN}{CLOSE}.", 300),
    "strategy": Manner(f"First give a strategy and each person's view, inside {OPEN}{CLOSE}.", 600),
}


class Wording(NamedTuple):
    """A case as one call puts it. The pattern and the length are for a local model."""

    messages: list[Message]
    pattern: str | None
    max_tokens: int


def wording(case: Case, think: Think, length: int | None = None, opening: str = "") -> Wording:
    """`opening` is how the thought must begin."""
    if think == "none":
        return Wording(case.chat(case.instruction), case.pattern, case.max_tokens)
    manner = THINKING[think]
    length = length or manner.length
    pattern = f"{OPEN}{literal(opening)}[^<]{{1,{length}}}{CLOSE}({case.pattern or '[^<]+'})"
    # A token may be as little as one character, and the tags take about ten.
    tokens = case.max_tokens + len(opening) + length + 16
    return Wording(case.chat(case.instruction, system=manner.instruction), pattern, tokens)


def with_thought(thought: str, reply: str) -> str:
    """A reply as a thinking model would write it."""
    return f"{OPEN}{thought.replace('<', '‹')}{CLOSE}{reply}"
