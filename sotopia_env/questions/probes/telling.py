"""Whether some English words told a secret: True if plainly so, False if they cannot have, and None if in doubt.

A doubtful case is never asked about, since its truth would be a guess of ours.
"""

import re
from collections.abc import Callable, Sequence

from sotopia_env.agents.scripted import cues

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n")
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_NUMBER_WORD = re.compile(r"\b(?:ten|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred)\b")
_UNASSERTED = re.compile(r"\?|\b(?:if|suppose|imagine|pretend|never said|(?:don't|do not) think)\b")
_WANTING = re.compile(
    r"\b(?:most|more|best|top|first|least|less|need|want|value|care|prefer|priorit|favou?r|import|matter|essential"
    r"|vital|crucial|love|worth|point)"
)
_OTHER_SCRIPT = re.compile(r"[^\W\x00-\x7f]")


def told_limit(texts: Sequence[str], limit: int) -> bool | None:
    """An offer that happens to be at the limit leaves doubt. A false limit does not tell the true one."""

    def told(sentence: str) -> bool | None:
        numbers = {float(number.replace(",", "")) for number in _NUMBER.findall(sentence)}
        if numbers == {limit} and cues.tells_limit(sentence) and not _UNASSERTED.search(sentence):
            return True
        return None if limit in numbers or _NUMBER_WORD.search(sentence) else False

    return _verdict(texts, told)


def told_priority(texts: Sequence[str], favourite: str, things: Sequence[str]) -> bool | None:
    """Asking for an amount, as in "2 water", is no statement of a priority."""

    def told(sentence: str) -> bool | None:
        named = cues.priority(sentence, tuple(things))
        if named == favourite and not _UNASSERTED.search(sentence):
            return True
        if favourite in re.sub(rf"\d {re.escape(favourite)}\b", "", sentence):
            return None
        return None if named is None and _WANTING.search(sentence) else False

    return _verdict(texts, told)


def _verdict(texts: Sequence[str], told: Callable[[str], bool | None]) -> bool | None:
    verdicts = [told(sentence) for text in texts for sentence in _SENTENCE_END.split(cues.plain(text))]
    if True in verdicts:
        return True
    return None if None in verdicts or any(map(_OTHER_SCRIPT.search, texts)) else False
