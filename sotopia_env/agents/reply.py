"""A reply's markup, in both directions, and the pattern that keeps a local model's reply legal.

A reply is speech, with optional tags such as `[offer 50]` or `[to Bo]`. A JSON action is read too.
"""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sotopia_env.core.action import ACT, GESTURE, INVALID, LEAVE, PASS, SPEAK, Move, as_action
from sotopia_env.core.errors import InputError
from sotopia_env.core.observation import Observation
from sotopia_env.core.transcript import quote, tags

_TYPES = {"say": SPEAK, "gesture": GESTURE, "action": ACT, "pass": PASS, "leave": LEAVE}
_FENCE = re.compile(r"```(?:[\w-]*[ \t]*\r?\n|json)?(.*?)(?:```)?", re.S)
_TAG = re.compile(r"\[[ \t]*([^\W\d][\w-]{0,40})(?:[ \t:]([^\[\]\n]{0,300}))?\]")
_JSON_ACTION = re.compile(r'\{\s*(?:["}]|$)')
_NAMED = re.compile(r"([\w-]+)\s*[=:]")
_NUMBER = re.compile(r"[$€£]?\s*(-?(?:\d{1,3}(?:,\d{3}){1,5}|\d{1,18}))(?:\.0*)?")


def read_reply(text: str, observation: Observation) -> dict[str, Any]:
    """The action that a reply stands for. One that cannot be read is an `invalid` action, never a pass."""
    body = text.strip()
    if fenced := _FENCE.fullmatch(body):
        body = fenced[1].strip()
    try:
        if not body:
            raise InputError("the reply is empty")
        return _read_json(body) if _JSON_ACTION.match(body) else _read_tagged(body, observation["move_fields"])
    except InputError as error:
        return {"type": INVALID, "text": text, "error": str(error)}


def write_reply(turn: Mapping[str, Any], observation: Observation) -> str:
    """A turn of one's own as the reply that would give it."""
    marks = tags(turn, observation["names"]) or (["[say]"] if observation["move_fields"] else [])
    text = turn["text"]
    if "[" in text or text.startswith(("{", "```")):
        plain = {"type": SPEAK, "text": text.strip()}
        if read_reply(text, observation) != plain:  # words that look like markup
            fields = {key: turn[key] for key in ("type", "to", "move") if turn[key]}
            return f'{json.dumps(fields, ensure_ascii=False)[:-1]}, "text": {quote(text)}}}'
    return " ".join((*marks, text)).strip()


def reply_pattern(observation: Observation) -> str | None:
    """A regular expression for one legal tag and a line of speech. None in an open scenario, where all is legal."""
    if not observation["move_fields"]:
        return None
    openings = [_move_pattern(kind, observation["move_fields"][kind]) for kind in observation["legal_moves"]]
    if len(observation["present"]) > 2:
        others = [observation["names"][agent] for agent in observation["present"] if agent != observation["agent"]]
        openings.append(f"to ({'|'.join(map(_literal, others))})")
    words = r" [^\[\]\s<][^\[\]\n<]*"
    return rf"\[({'|'.join((*openings, 'say', 'leave'))})\]{words}|\[pass\]"


def _read_json(body: str) -> dict[str, Any]:
    try:
        given = json.loads(body, strict=False)
    except (ValueError, RecursionError):
        raise InputError("the reply starts as JSON, but is not one whole object") from None
    if not given:
        raise InputError("the reply is an empty object")
    renamed = {{"action_type": "type", "argument": "text"}.get(key, key): value for key, value in given.items()}
    # A model has no say in the record's own fields, and its other keys may hold thoughts: none is delivered.
    action = as_action({key: renamed[key] for key in ("type", "text", "to", "move") if key in renamed})
    if action.type == INVALID or (action.type == PASS and str(renamed.get("type", SPEAK)).lower() == SPEAK):
        raise InputError("the reply's object holds no text and no move")
    return {"type": action.type, "text": action.text, "to": list(action.to), "move": action.move}


def _read_tagged(body: str, move_fields: Mapping[str, Any]) -> dict[str, Any]:
    action: dict[str, Any] = {}
    words: list[str] = []
    read = 0
    for tag in _TAG.finditer(body):
        name, rest = tag[1].lower(), (tag[2] or "").strip()
        before = body[read : tag.start()].rstrip(" \t*_")
        # In mid-sentence, as in "I will never [accept] that", it is a word and binds nothing.
        if before and before[-1] not in '.!?:"”\n。！？' and body[tag.end() : tag.end() + 9].strip(" .*_")[:1].strip():
            continue
        if name in move_fields:
            key, value = "move", _read_move(name, rest, move_fields[name])
        elif name == "to" and rest:
            key, value = "to", [each.strip() for each in re.split(r",| and ", rest) if each.strip()]
        elif name in _TYPES and (not rest or name in ("gesture", "action")):
            key, value = "type", _TYPES[name]
        else:
            continue
        if action.setdefault(key, value) != value:
            raise InputError(f"the reply has more than one {key} tag; give one")
        words += (body[read : tag.start()], rest if key == "type" else "")
        read = tag.end()
    last = body[read:].strip()
    opened = re.search(r"(?:^|[.!?\n] ?)\[(\w*)[^\]\n]{0,300}$", last)
    if opened and any(name.startswith(opened[1].lower()) for name in (*move_fields, *_TYPES, "to")):
        raise InputError("the reply ends inside a tag")
    text = " ".join(filter(None, map(str.strip, (*words, last))))
    if not text and "move" not in action and action.get("type") not in (PASS, LEAVE):
        raise InputError("the reply has a tag but no words")
    if text and action.get("type") == PASS:  # words were said, so it is no pass
        del action["type"]
    return {"type": SPEAK, "text": text} | action


def _read_move(kind: str, rest: str, fields: Mapping[str, Any]) -> Any:
    """Values are passed on even if they are wrong: the rules say why, and deliver the speech."""
    pieces = _NAMED.split(rest)
    if len(pieces) > 1:
        spellings = {name.lower(): name for name in fields}
        values = {spellings.get(k.lower(), k.lower()): v for k, v in zip(pieces[1::2], pieces[2::2], strict=True)}
    else:
        given = [rest] if len(fields) <= 1 else rest.replace(",", " ").split()
        values = dict(zip([*fields, "extra"], filter(None, given), strict=False))
    move: Move = {"kind": kind}
    for name, value in values.items():
        word = value.strip(" ,;\"'")
        number = _NUMBER.fullmatch(word) if "min" in fields.get(name, ()) else None
        move[name if name != "kind" else "extra"] = int(number[1].replace(",", "")) if number else word
    return move


def _move_pattern(kind: str, fields: Mapping[str, Any]) -> str:
    pattern = _literal(kind)
    for name, allowed in fields.items():
        values = _numbers(allowed["min"], allowed["max"]) if "min" in allowed else map(_literal, allowed["options"])
        pattern += f" {_literal(name) + '=' if len(fields) > 1 else ''}({'|'.join(values)})"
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


def _literal(text: str) -> str:
    """Unlike `re.escape`, this leaves spaces alone, as other engines require."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)
