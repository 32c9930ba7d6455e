"""The positions just before and after each of an agent's turns, as rows of named features.

A position may lack any of the agent's earlier turns. The others play as recorded, and the rules give the board.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from sotopia_env.core import rules
from sotopia_env.core.action import LEAVE, SPEAK, Action
from sotopia_env.core.episode import Episode, Step
from sotopia_env.core.errors import IllegalMove
from sotopia_env.core.scenario import SEATS, Scenario
from sotopia_env.core.state import State, Turn
from sotopia_env.savoir.coalitions import turn_limit
from sotopia_env.savoir.estimator.types import Floats
from sotopia_env.savoir.replay import REWARD, Weights

WORD_BUCKETS = 256
WORD_SCALE, MENTION_SCALE, CONSTANT = 0.4, 0.25, 3.0
"""A smaller feature is shrunk more, so talk needs more evidence than a fact of the board."""
SHORT_TURN = 8
"""In words. Those of longer turns count for less, or they would outweigh the ridge and fit noise."""
_IDLE = Action(SPEAK)
"""Stands in for a missing turn. Unlike a pass, it cannot stall the episode."""
_WHO = {True: "own", False: "other"}


class Position(NamedTuple):
    turn: int
    """Among the agent's own, from 0."""
    kept: int
    """A bit for each of its earlier turns that was played."""
    after: bool


class Rows(NamedTuple):
    """A position is worth `stopped`, which is what stopping there pays, plus a learned sum of its `features`."""

    stopped: Floats
    features: Floats
    names: list[str]


def role_of(scenario: Scenario, seat: int) -> str:
    """Agents with the same role share their weights. A game that names no roles has one for each set of moves."""
    if (game := scenario.game) is None:
        return "an open scenario"
    return f"{game.name}, as {game.view(game.start(), seat).get('role') or '/'.join(game.moves(seat))}"


class Positions:
    def __init__(self, episode: Episode, agent: str, weights: Weights) -> None:
        self.seat, self._weights = SEATS[agent], weights
        self._steps = list(replace(episode, max_turns=turn_limit(episode)).steps())
        self._start = self._steps[0].before if self._steps else episode.start()
        self._game = game = episode.scenario.game
        self._by_rules = game is not None and weights.keys() <= {REWARD, "points"}
        self._own = [index for index, step in enumerate(self._steps) if self.seat in step.actions]
        own = [self._steps[index].actions[self.seat] for index in self._own]
        self.size = len(own)
        self._moving = sum(1 << turn for turn, action in enumerate(own) if action.move or action.type == LEAVE)
        self._terms = [{s: rules.answered(step.before, s, a) for s, a in step.actions.items()} for step in self._steps]
        self._states: dict[tuple[int, int], State] = {}
        self._boards: dict[tuple[object, ...], tuple[float, dict[str, float]]] = {}
        self._talk = _Talk(self._steps, self.seat, self._start)

    def recorded(self) -> Rows:
        """The episode's own positions, in order."""
        return self.rows([Position(t, (1 << t) - 1, after) for t in range(self.size) for after in (False, True)])

    def playable(self, turn: int, kept: int) -> bool:
        """False if play is over by then, or if the turn would be decided again, as its terms or its move are gone."""
        state, index = self._before(turn, kept), self._own[turn]
        if self._is_over(state) or (state.stage and self.seat not in state.stage.actors):
            return False
        then, seat = self._steps[index], self.seat
        action = then.actions[seat]
        if not action.move:
            return True
        refused = rules.is_refused(state, seat, action) and not rules.is_refused(then.before, seat, action)
        return not refused and rules.answered(state, seat, action) == self._terms[index][seat]

    def rows(self, positions: Sequence[Position]) -> Rows:
        cached: dict[Position, int] = {}
        at = [cached.setdefault(Position(t, kept & self._moving, a), len(cached)) for t, kept, a in positions]
        found = [self._board(each) for each in cached]
        board, names = _matrix([facts for _, _, facts in found])
        stopped, left = np.array([each[:2] for each in found]).reshape(-1, 2)[at].T
        said = self._talk.rows(positions)
        facts, words = np.hstack([board[at], said[:, : self._talk.facts]]), said[:, self._talk.facts :]
        names += self._talk.names[: self._talk.facts]
        # What is still to be won fades with the time left. A judge's score, though, all comes at the end.
        left, after = left[:, None], np.array([each.after for each in positions], dtype=float)[:, None]
        fade = left**0.25 if self._by_rules else 1.0
        parts = {"": facts * fade, "early ": facts * left, "after ": facts * fade * (after - 0.5)}
        features = np.hstack([*parts.values(), words * fade * fade])
        names = [prefix + name for prefix in parts for name in names] + self._talk.names[self._talk.facts :]
        return Rows(stopped, features, names)

    def _board(self, position: Position) -> tuple[float, float, dict[str, float]]:
        """What stopping here pays, the share of the time that is left, and the facts of the board."""
        state, index = self._before(position.turn, position.kept), self._own[position.turn]
        clock = state.stage.clock if state.stage else len(self._steps[index].before.turns)
        left = max(1, state.setup.max_turns - clock) / state.setup.max_turns
        # The others' actions of the same round are in both positions, so that their luck earns no credit.
        if position.after or len(self._steps[index].actions) > 1:
            state = self._play(state, index, position.after)
        try:
            known = self._boards.get(key := (state.board, state.present))
        except TypeError:  # a board need not be hashable
            stopped, facts = self._facts(state)
        else:
            stopped, facts = known or self._boards.setdefault(key, self._facts(state))
        ended = position.after and (state.stop_reason or self.seat not in state.present)
        return stopped, 0.0 if ended else left, facts

    def _facts(self, state: State) -> tuple[float, dict[str, float]]:
        """Beside the payoffs, what each move without fields, such as an acceptance, would change in them."""
        facts: defaultdict[str, float] = defaultdict(float, constant=CONSTANT)
        facts[f"seat {self.seat}"] = 1.0
        game, seat, now = self._game, self.seat, rules.payoffs(state)
        if not (game and now):
            return 0.0, facts
        others = len(now.payoffs) - 1
        facts["own payoff"] = now.payoffs[seat] - 5
        facts["other payoff"] = (sum(now.payoffs) - now.payoffs[seat]) / others - 5
        for mover in () if game.ending(state.board) else state.present:
            for kind in game.legal(state.board, mover):
                if state.setup.moves[mover][kind]:
                    continue
                try:
                    then = game.outcome(game.play(state.board, mover, {"kind": kind})).payoffs
                except IllegalMove:
                    continue
                own, theirs = then[seat] - now.payoffs[seat], then[mover] - now.payoffs[mover]
                name, share = f"{_WHO[mover == seat]} {kind}", 1 if mover == seat else 1 / others
                facts[f"{name}: is legal"] += share
                facts[f"{name}: own gain"] += share * own
                facts[f"{name}: mover's gain"] += share * theirs
                facts[f"{name}: mover gains"] += share * (theirs > 0)
                facts[f"{name}: own gain if mover gains"] += share * own * (theirs > 0)
        scores = {REWARD: now.payoffs[seat], "points": now.points[seat]}
        return sum(weight * scores.get(name, 0.0) for name, weight in self._weights.items()), facts

    def _before(self, turn: int, kept: int) -> State:
        """The state on which the turn is chosen."""
        key = turn, kept & self._moving & ((1 << turn) - 1)
        if key not in self._states:
            state = self._before(turn - 1, kept) if turn else self._start
            for index in range(self._own[turn - 1] if turn else 0, self._own[turn]):
                state = self._play(state, index, bool(turn and kept >> (turn - 1) & 1))
            self._states[key] = state
        return self._states[key]

    def _play(self, state: State, index: int, kept: bool) -> State:
        """The state after a recorded round. An answer to terms that are gone is void."""
        if self._is_over(state):
            return state
        step, actions = self._steps[index], {}
        if state is step.before and (kept or self.seat not in step.actions):
            return step.after
        for seat in rules.to_act(state) if state.stage else step.actions:
            action = step.actions.get(seat) if kept or seat != self.seat else None
            fits = action and (not action.move or rules.answered(state, seat, action) == self._terms[index][seat])
            actions[seat] = action if action and fits else _IDLE
        return rules.play_round(state, actions)

    def _is_over(self, state: State) -> bool:
        """An imported log may go on after a stall."""
        return bool(state.stop_reason and (state.stage or (self._game and self._game.ending(state.board))))


class _Talk:
    """Which words have been said by a position, which just now, and how many of them name a party's private facts."""

    def __init__(self, steps: Sequence[Step], seat: int, start: State) -> None:
        items: dict[tuple[str, str], int] = {}
        own: list[list[int]] = []
        heard: list[list[int]] = [[]]
        for before, _, after in steps:
            # The agent's own turn goes last in its round, so that `heard[t]` is all that differs from turn t - 1 on.
            for turn in sorted(after.turns[len(before.turns) :], key=lambda turn: turn.seat == seat):
                said = [items.setdefault(item, len(items)) for item in _items(turn, seat)]
                if turn.seat == seat:
                    own.append(said)
                    heard.append([])
                else:
                    heard[-1] += said
        self._own, self._heard = _marks(own, len(items)), _marks(heard, len(items))
        self._heard_so_far = np.logical_or.accumulate(self._heard)
        private = _private_words(start, seat)
        mentions, fields = _matrix([{f"{by} {k}": x for k, x in private.get(word, {}).items()} for by, word in items])
        words, buckets = _matrix([{_bucket(*item): WORD_SCALE if start.setup.scenario.game else 1.0} for item in items])
        length = sum(map(len, own + heard)) / max(1, sum(len(step.actions) for step in steps))
        self._mentions, self._words = (each / max(1, length / SHORT_TURN) for each in (mentions, words))
        self.names = [f"{when} {field}" for when in ("so far", "newly", "again") for field in fields]
        self.facts = len(self.names)
        self.names += [f"{when} {bucket}" for when in ("so far", "last") for bucket in buckets]

    def rows(self, positions: Sequence[Position]) -> Floats:
        turns = np.array([each.turn for each in positions], dtype=int)
        after = np.array([each.after for each in positions], dtype=bool)[:, None]
        size = len(self._own)
        kept = np.array([[each.kept >> turn & 1 for turn in range(size)] for each in positions], dtype=float)
        own = kept.reshape(-1, size) @ self._own > 0
        earlier = own | (self._heard_so_far[turns - 1] & (turns > 0)[:, None])
        last = np.where(after, self._own[turns], self._heard[turns])
        so_far = earlier | self._heard[turns] | last
        mentions = [each @ self._mentions for each in (so_far, last & ~earlier, last & earlier)]
        return np.hstack([*mentions, so_far @ self._words / 2, last @ self._words])


def _items(turn: Turn, seat: int) -> Iterator[tuple[str, str]]:
    """Each word and each value of the move, with who gave it and how."""
    who = _WHO[turn.seat == seat]
    yield from ((f"{who} says", word) for word in _words(turn.text))
    yield from ((f"{who} plays", str(value).lower()) for value in (turn.move or {}).values())
    if turn.type != SPEAK or turn.to or turn.error:
        yield f"{who} does", f"{turn.type} {bool(turn.to)} {bool(turn.error)}"


def _private_words(start: State, seat: int) -> dict[str, dict[str, float]]:
    """For each word, the fields of the parties' first views that hold it. An open scenario has goals and secrets."""
    scenario, found = start.setup.scenario, defaultdict[str, dict[str, float]](dict)
    for other, character in enumerate(scenario.characters):
        if scenario.game:
            view, common = scenario.game.view(start.board, other), set[str]()
        else:
            view = {"goal": character.goal, "secret": character.secret, "private_info": character.private_info}
            common = set(_words(" ".join(start.setup.briefings[:other] + start.setup.briefings[other + 1 :])))
        for field, value in view.items():
            words = [] if isinstance(value, dict) else [word for word in _words(str(value)) if word not in common]
            for word in words:
                found[word][f"{_WHO[other == seat]} {field}"] = MENTION_SCALE * min(1.0, 2 / math.sqrt(len(words)))
    return found


@lru_cache(maxsize=4096)
def _words(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(re.findall(r"\w+|\?", text.lower())))


def _bucket(by: str, word: str) -> str:
    return f"word {crc32(f'{by} {word}'.encode(errors='replace')) % WORD_BUCKETS}"


def _marks(rows: Sequence[Iterable[int]], width: int) -> np.typing.NDArray[np.bool_]:
    marks = np.zeros((len(rows), width), dtype=bool)
    for row, columns in zip(marks, rows, strict=True):
        row[list(columns)] = True
    return marks


def _matrix(rows: Sequence[dict[str, float]]) -> tuple[Floats, list[str]]:
    names = list({name: None for row in rows for name in row})
    columns, matrix = {name: column for column, name in enumerate(names)}, np.zeros((len(rows), len(names)))
    at = [(index, columns[name]) for index, row in enumerate(rows) for name in row]
    if at:
        matrix[tuple(zip(*at, strict=True))] = [value for row in rows for value in row.values()]
    return matrix, names
