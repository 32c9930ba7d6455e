"""The regular expression that keeps a local model's reply legal."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sotopia_env.core.action import Move
from sotopia_env.core.observation import PRIVATE_TURN, Observation
from sotopia_env.core.transcript import move_tag


def reply_pattern(observation: Observation) -> str | None:
    """A regular expression for one legal tag and a line of speech. None in an open scenario, where all is legal."""
    if not observation["move_fields"]:
        return None
    openings = [_move_pattern(kind, observation["move_fields"][kind]) for kind in observation["legal_moves"]]
    if len(observation["present"]) > 2:
        others = [observation["names"][agent] for agent in observation["present"] if agent != observation["agent"]]
        openings.append(f"to ({'|'.join(map(literal, others))})")
    openings += ("say",) if observation["game"].get(PRIVATE_TURN) else ("say", "leave")
    words = r" [^\[\]\s<][^\[\]\n<]*"
    return rf"\[({'|'.join(openings)})\]{words}|\[pass\]"


def is_offered(move: Move, observation: Observation) -> bool:
    """Whether the move is of a legal kind, with each value allowed and spelled as the prompt spells it."""
    kind = str(move["kind"])
    return kind in observation["legal_moves"] and bool(
        re.fullmatch(_move_pattern(kind, observation["move_fields"][kind]), move_tag(move)[1:-1])
    )


def _move_pattern(kind: str, fields: Mapping[str, Any]) -> str:
    pattern = literal(kind)
    for name, allowed in fields.items():
        values = _numbers(allowed["min"], allowed["max"]) if "min" in allowed else map(literal, allowed["options"])
        pattern += f" {literal(name) + '=' if len(fields) > 1 else ''}({'|'.join(values)})"
    return pattern


@lru_cache(maxsize=4096)
def _numbers(low: int, high: int) -> tuple[str, ...]:
    """Patterns for exactly the whole numbers from `low` to `high`, in blocks such as `12[0-9]`."""
    found = [f"-{block}" for block in _numbers(max(1, -high), -low)] if low < 0 else []
    low = max(low, 0)
    while low <= high:
        digits = 0
        while low and low % 10 ** (digits + 1) == 0 and low + 10 ** (digits + 1) - 1 <= high:
            digits += 1
        found.append(f"{low // 10**digits}{'[0-9]' * digits}")
        low += 10**digits
    return tuple(found)


@lru_cache(maxsize=4096)
def literal(text: str) -> str:
    """A pattern for exactly this text. Unlike `re.escape`, it leaves spaces alone, as other engines require."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)
