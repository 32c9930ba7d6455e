"""Taking a model's private reasoning out of its reply, so that no partner or judge reads it."""

import re
from dataclasses import replace

from sotopia_env.models.types import Reply

_TAG = re.compile(r"<(/?)(?:think|thinking|reasoning)>", re.I)


def without_reasoning(reply: Reply) -> Reply:
    """A tag that only closes hides all before it, and one that never closes hides all after it."""
    if reply.text is None:
        return reply
    pieces = _TAG.split(reply.text)
    said, thought = [pieces[0]], [reply.reasoning]
    thinking = False
    for slash, piece in zip(pieces[1::2], pieces[2::2], strict=True):
        if slash and not thinking:
            said, thought = [], thought + said
        thinking = not slash
        (thought if thinking else said).append(piece)
    text = "".join(said).strip()
    if text == reply.text:
        return reply
    return replace(reply, text=text, reasoning="\n".join(filter(None, map(str.strip, thought))))
