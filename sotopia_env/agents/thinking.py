"""Ways to think before replying. The thought is cut from the reply, so that no partner or judge reads it."""

import re
from typing import Literal, NamedTuple

from sotopia_env.agents.pattern import literal
from sotopia_env.agents.solver import DecisionRequest
from sotopia_env.models.reasoning import split_reasoning
from sotopia_env.models.types import Message

Think = Literal["none", "steps", "strategy", "stages"]
OPEN, CLOSE = "<thinking>", "</thinking>"
STAGES = ("Cues", "Interpretation", "Goals", "Response")
_STAGE = re.compile(rf"{STAGES[0]}:|^\W{{0,9}}(?:\d\W{{1,9}})?(?i:{'|'.join(STAGES[:-1])})[*_]*(?::|$)", re.M)


class ThinkingStyle(NamedTuple):
    instruction: str
    length: int
    """The most characters that a local model may think."""
    around: tuple[str, str] = ("", "")
    """What stands before and after the reply itself."""


# A run records these texts, and is not resumed under others.
THINKING = {
    "steps": ThinkingStyle(f"First think step by step, inside {OPEN}{CLOSE}.", 300),
    "strategy": ThinkingStyle(f"First give a strategy and each person's view, inside {OPEN}{CLOSE}.", 600),
    "stages": ThinkingStyle(
        f"First think inside {OPEN}{CLOSE}, in four lines: {': '.join(STAGES)}: Then reply inside <answer></answer>.",
        600,
        ("<answer>", "</answer>"),
    ),
}


class Wording(NamedTuple):
    """A request as it is sent in one call. The pattern and the length are for a local model."""

    messages: list[Message]
    pattern: str | None
    max_tokens: int


def wording(request: DecisionRequest, think: Think, length: int | None = None, opening: str = "") -> Wording:
    """`opening` is how the thought must begin."""
    if think == "none":
        return Wording(request.chat(request.instruction), request.pattern, request.max_tokens)
    style = THINKING[think]
    length, (before, after) = length or style.length, style.around
    if think == "steps" and request.lead:
        before = f"\n\n{request.lead}"
    pattern = f"{OPEN}{literal(opening)}[^<]{{1,{length}}}{CLOSE}{before}({request.pattern or '[^<]+'}){after}"
    # A token may be as little as one character, and the tags take about ten.
    tokens = request.max_tokens + len(opening) + length + 16 + len(before + after)
    return Wording(request.chat(request.instruction, system=style.instruction), pattern, tokens)


def with_thought(thought: str, reply: str, think: Think = "strategy") -> str:
    """A reply as a thinking model would write it."""
    return f"{OPEN}{thought.replace('<', '‹')}{CLOSE}{reply.join(THINKING[think].around)}"


def spoken(text: str, think: Think) -> str:
    """What is left of a reply for others to hear. Where the style has tags for that, all outside them is thought."""
    if think == "none":
        return text
    (before, after), said = THINKING[think].around, split_reasoning(text).said
    if not before:
        return said
    # A model that forgets its thinking tags still writes its stages, and those must stay private.
    answer = said.rpartition(before)[2].partition(after)[0].strip()
    return answer if before in said or not _STAGE.search(said) else ""
