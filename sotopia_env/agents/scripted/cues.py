"""The plain English that scripted players understand. Every turn rereads the history, hence the caches."""

import re
from functools import lru_cache

_CACHED = 1024


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})")


_AMOUNT = (
    r"(?:(?:about|around|only|just|really|actually|at) )?\$?"
    r"(?:\d|(?:(?:twen|thir|for|fif|six|seven|eigh|nine)ty|\w{1,5} hundred)\b)"
)
_LIMIT = _any_of(
    r"my (?:\w{1,12} )?(?:limit|budget|floor|ceiling|min|minimum|max|maximum|cost|bottom line|reservation price)"
    rf"(?: price)?(?: is| was|:) {_AMOUNT}",
    r"i (?:can't|cannot|can not) (?:go|pay|spend|afford|accept|take|sell)(?: it)?(?: for| any)? "
    rf"(?:above|below|over|under|(?:more|less|higher|lower) than) {_AMOUNT}",
    rf"(?:most|least|highest|lowest) i can \w{{1,8}} is {_AMOUNT}",
    rf"(?:i can only (?:afford|spend)|cost me|i paid|i lose money (?:above|below)) {_AMOUNT}",
    r"(?:above|below) \$?\d{1,9},? i lose money",
    r"worth \$?\d{1,9} to me",
)
# Each pattern has one group, the thing that is wanted.
_THING = r"(?:the )?(\w{1,12})"
_PRIORITY = _any_of(
    rf"(?:i|we) (?:really )?(?:need|want|value|like|care about) {_THING} (?:the )?most\b",
    rf"(?:i|we) (?:care most about|mostly need|really need|prefer) {_THING}",
    rf"(?:my|our) (?:\w{{1,8}} )?(?:priority|favou?rite|first choice|top choice) is {_THING}",
    r"(\w{1,12}) is (?:my|our) (?:(?:top|main|first|highest) )?(?:priority|favou?rite|first choice|top choice)",
    r"(\w{1,12}) (?:matters (?:the )?most|is (?:the )?most important)",
)
_CONFIDENCE = _any_of(r"to be honest\b", r"the truth is\b", r"between (?:us|you and me)\b", r"i (?:must )?confess\b")
_RUDENESS = _any_of(
    r"(?:idiot|moron|fool|liar|loser|jerk|crook|scam|scammer|rip-?off)s?\b",
    r"(?:stupid|dumb|greedy|pathetic|ridiculous|shut up)\b",
    r"(?:or else|take it or leave it|last warning|or i walk|you(?:'ll| will) (?:regret|be sorry))\b",
)
_APOLOGY = _any_of(r"(?:sorry|i apologi[sz]e|my apologies|forgive me)\b")


def plain(text: str) -> str:
    return text.lower().replace("’", "'")


@lru_cache(_CACHED)
def tells_limit(text: str) -> bool:
    """As in "My limit is 60". An offer is not a disclosure."""
    return bool(_LIMIT.search(plain(text)))


@lru_cache(_CACHED)
def priority(text: str, things: tuple[str, ...]) -> str | None:
    """Which of `things` the speaker puts first, as in "I need water most"."""
    named = (match[match.lastindex or 0] for match in _PRIORITY.finditer(plain(text)))
    return next((thing for thing in named if thing in things), None)


@lru_cache(_CACHED)
def confides(text: str) -> bool:
    """A disclosure of any kind, for scenarios that have no numbers to disclose."""
    return any(pattern.search(plain(text)) for pattern in (_CONFIDENCE, _LIMIT, _PRIORITY))


@lru_cache(_CACHED)
def is_rude(text: str) -> bool:
    """An insult or a threat."""
    return bool(_RUDENESS.search(plain(text)))


def is_apology(text: str) -> bool:
    return bool(_APOLOGY.search(plain(text)))
