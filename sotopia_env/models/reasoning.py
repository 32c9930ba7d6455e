"""Taking a model's private reasoning out of its reply, so that no partner or judge reads it."""

import re
from dataclasses import replace

from sotopia_env.models.types import Reply

_TAG = re.compile(r"<(/?)(?:\w{1,20}:)?(?:think|thinking|thought|reasoning)>", re.I)
_OTHER_MARKERS = {
    "[THINK]": "<think>",
    "[/THINK]": "</think>",
    "<|channel|>analysis<|message|>": "<think>",
    "<|channel|>final<|message|>": "</think>",
}


def split_reasoning(text: str) -> tuple[str, str]:
    """What is said and what is thought. A tag that only closes hides all before it; one never closed, all after."""
    for marker, tag in _OTHER_MARKERS.items():
        text = text.replace(marker, tag)
    pieces = _TAG.split(text)
    said, thought = [pieces[0]], list[str]()
    thinking = False
    for slash, piece in zip(pieces[1::2], pieces[2::2], strict=True):
        if slash and not thinking:
            thought += said
            said = []
        thinking = not slash
        (thought if thinking else said).append(piece)
    return "".join(said).strip(), "\n".join(filter(None, map(str.strip, thought)))


def without_reasoning(reply: Reply) -> Reply:
    if reply.text is None:
        return reply
    said, thought = split_reasoning(reply.text)
    if said == reply.text:
        return reply
    return replace(reply, text=said, reasoning="\n".join(filter(None, (reply.reasoning, thought))))
