"""A stored chat without its oldest turns, laid out as an agent is sent one that does not fit its context."""

import json
import re
from collections.abc import Iterator, Sequence

from sotopia_env.agents.prompt import PRESENT, PROMPTS, STATE, state_line
from sotopia_env.agents.solver import text_of
from sotopia_env.models.types import Message, with_images

_CLOCKS = [each["clock"] for each in PROMPTS.values() if "clock" in each]
_CLOCK = re.compile("|".join(re.escape(clock).replace(r"\{left\}", r"\d+") for clock in _CLOCKS))
_OPENINGS = {*(each["first"] for each in PROMPTS.values()), PROMPTS["short"]["again"]}
_ENDING = PROMPTS["short"]["ending"]
_GOAL = "\nYour goal: "
"""A briefing has it. It marks a chat of play in a style without a clock."""
_NOTE = re.compile(r"\((\d+) earlier turns are left out\.\)")
_VOID = "(That did not count: "


def shorter_chats(chat: Sequence[Message]) -> Iterator[list[Message]]:
    """The chat without its oldest turn, then without the oldest two, and so on. Its system message and its images stay.

    In a chat of play, each line of news is a turn. Any other chat loses whole exchanges, and keeps its last question.
    """
    asks = [at for at, message in enumerate(chat) if message["role"] == "user"]
    briefing = [message for message in chat[:1] if message["role"] == "system"]
    is_play = any(_GOAL in text_of(message) for message in briefing) or all(
        _CLOCK.fullmatch(text_of(chat[at]).rpartition("\n")[2]) for at in asks[:1]
    )
    images: list[str] = []
    dropped, view = 0, dict[str, object]()
    for at in asks:
        content, lines = chat[at]["content"], text_of(chat[at]).split("\n")
        images += [] if isinstance(content, str) else [p["image_url"]["url"] for p in content if p["type"] != "text"]
        ending = [lines.pop(0)] if is_play and lines[0] == _ENDING else []
        if is_play and lines and (earlier := _NOTE.fullmatch(lines[0])):
            dropped, lines = int(earlier[1]), lines[1:]
        news = 0
        if is_play:
            lines = [line for line in lines if line not in _OPENINGS and not line.startswith(_VOID)]
            for line in lines:
                view |= json.loads(line[len(STATE) : -1]) if line.startswith(STATE) else {}
            lines = [line for line in lines if not line.startswith(STATE)]
            ends = (at for at, line in enumerate(lines) if line.startswith(PRESENT) or _CLOCK.fullmatch(line))
            news = next(ends, len(lines))
            lines[news:news] = [state_line(view)] if view else []
        for start in range(at == asks[0], news + 1):
            note = [f"({dropped + start} earlier turns are left out.)"] if is_play else []
            opening = {"role": "user", "content": with_images("\n".join(ending + note + lines[start:]), images)}
            yield [*briefing, opening, *chat[at + 1 :]]
        dropped += news + 1
