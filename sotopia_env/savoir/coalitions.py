"""The published replays: the players are one agent's utterances, and those outside a coalition are cut out."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from sotopia_env.core import rules
from sotopia_env.core.action import PASS, Action
from sotopia_env.core.episode import Episode
from sotopia_env.core.errors import InputError, unknown
from sotopia_env.core.scenario import AGENTS, SEATS
from sotopia_env.core.seeds import digest
from sotopia_env.core.state import TURN_LIMIT, State, Turn

IN_PLACE, KEEP_REPLIES, REGENERATE = REPLAYS = ("in_place", "keep_replies", "regenerate")


class Cue(NamedTuple):
    """A recorded turn as it was delivered, with the terms that its move answered, if any."""

    seat: int
    action: Action
    terms: object


class PlacedCue(NamedTuple):
    """A cue of a `PhasedGame`. It is played in its own place or not at all, so night talk is never said by day."""

    seat: int
    action: Action
    terms: object
    place: tuple[int, int]
    audience: tuple[int, ...] | None


AnyCue = Cue | PlacedCue


@dataclass(frozen=True)
class History:
    """Where a coalition's rollout starts, and the kept turns that each seat must still play before it is free."""

    state: State
    waiting: tuple[AnyCue, ...] = ()
    is_whole: bool = False
    """Whether it is the episode itself."""

    @property
    def over(self) -> bool:
        return self.state.stop_reason is not None

    @cached_property
    def name(self) -> str:
        """Equal for equal histories of one episode, whichever agent's coalition they come from."""
        turns = [(turn.seat, turn.type, turn.text, turn.to, turn.move, turn.error) for turn in self.state.turns]
        return digest(turns, self.waiting, self.over)

    def stopped(self) -> "History":
        """The history as if time had run out on it. In a half-kept simultaneous round, the kept turns are played."""
        state, queues = self.state, by_seat(self.waiting)
        while state.stage and not state.stop_reason and any(queues.values()):
            passes = dict.fromkeys(rules.to_act(state), Action(PASS))
            state = rules.play_round(state, passes | take_kept(state, queues))
        while not state.stop_reason and (seats := [seat for seat in state.present if queues.get(seat)]):
            state = rules.play_round(state, {seat: action_for(state, queues[seat].popleft()) for seat in seats})
        return History(state._replace(stop_reason=state.stop_reason or TURN_LIMIT), (), self.is_whole)


class Utterances:
    """`turns` are the players: the positions in the episode of the agent's turns, except passes."""

    def __init__(self, episode: Episode, agent: str, replay: str = KEEP_REPLIES) -> None:
        if replay not in (KEEP_REPLIES, REGENERATE):
            raise InputError(unknown("replay", replay, (KEEP_REPLIES, REGENERATE)))
        if agent not in episode.scenario.agents:
            raise InputError(unknown("agent", agent, episode.scenario.agents))
        self._episode, self._seat, self._replay = episode, SEATS[agent], replay
        limited = replace(episode, max_turns=turn_limit(episode))
        self._start = limited.start()
        self.turns: list[int] = []
        self._cues: list[tuple[AnyCue, int | None]] = []  # each with the utterance that it is kept or dropped with
        for before, _, state in limited.steps():
            # The others' turns of a round answer the utterance of an earlier round.
            answered = len(self.turns) - 1 if self.turns else None
            for position in range(len(before.turns), len(state.turns)):
                turn, player = state.turns[position], answered
                if turn.seat == self._seat and turn.type != PASS:
                    player = len(self.turns)
                    self.turns.append(position)
                self._cues.append((cue_of(before, turn), player))

    def __len__(self) -> int:
        return len(self.turns)

    def history(self, coalition: frozenset[int]) -> History:
        regenerate, order = self._replay == REGENERATE, self._episode.scenario.order
        kept = [
            (cue, player)
            for cue, player in self._cues
            if player is None or (player in coalition and (cue.seat == self._seat or not regenerate))
        ]
        state, waiting = self._start, []
        for cue, player in kept:
            if state.stage or order == "simultaneous" or (regenerate and player is not None):
                waiting.append(cue)
            elif not state.stop_reason:
                state = rules.play_round(state, {cue.seat: action_for(state, cue)})
        # Play on while no policy is needed. In random order, who is next depends on the rollout's seed.
        queues = by_seat(waiting)
        while (state.stage or order != "random") and (seats := rules.to_act(state)):
            if not all(_is_due(state, queues.get(seat)) for seat in seats):
                break
            state = rules.play_round(state, take_kept(state, queues))
        if len(state.turns) == len(self._cues):  # an imported episode may have ended by another tool's rule
            return History(state._replace(stop_reason=state.stop_reason or self._episode.stop_reason), (), True)
        left = tuple(cue for seat in sorted(queues) for cue in queues[seat] if seat in state.present)
        return History(state, () if state.stop_reason else left)


def turn_limit(episode: Episode) -> int:
    """An imported log that just stops was scored as it stands, so its coalitions get no more time than it had."""
    return max(1, len(episode.turns)) if episode.stop_reason == "log_ended" else episode.max_turns


def players_of(episode: Episode, agent: str, replay: str) -> list[int]:
    """The positions of the turns that share an agent's credit. Only in place is a pass among them."""
    own = [position for position, turn in enumerate(episode.turns) if turn["agent"] == agent]
    return [position for position in own if replay == IN_PLACE or episode.turns[position]["type"] != PASS]


def by_seat(cues: Sequence[AnyCue]) -> Mapping[int, deque[AnyCue]]:
    queues: dict[int, deque[AnyCue]] = {}
    for cue in cues:
        queues.setdefault(cue.seat, deque()).append(cue)
    return queues


def take_kept(state: State, queues: Mapping[int, deque[AnyCue]]) -> dict[int, Action]:
    """The kept actions of this round, taken off their queues. A cue whose place has gone by is dropped."""
    for queue in queues.values():
        while queue and isinstance(queue[0], PlacedCue) and queue[0].place < _place(state):
            queue.popleft()
    due = [seat for seat in rules.to_act(state) if _is_due(state, queues.get(seat))]
    return {seat: action_for(state, queues[seat].popleft()) for seat in due}


def _is_due(state: State, queue: deque[AnyCue] | None) -> bool:
    if queue and state.stage and isinstance(cue := queue[0], PlacedCue):
        return (cue.place, cue.audience) == (_place(state), state.stage.audience)
    return bool(queue)


def _place(state: State) -> tuple[int, int]:
    assert state.stage
    return state.stage.clock, state.stage.hidden


def action_for(state: State, cue: AnyCue) -> Action:
    """The cue's action here. An answer is void unless the terms are those that it answered; its speech stays."""
    if cue.terms is None or rules.answered(state, cue.seat, cue.action) == cue.terms:
        return cue.action
    return cue.action._replace(move=None, error="the terms that it answered are not on the table")


def cue_of(before: State, turn: Turn) -> AnyCue:
    """Built from what was delivered, so that a move that was void in the episode stays void in a replay."""
    action = Action(turn.type, turn.text, tuple(AGENTS[seat] for seat in turn.to), turn.move, turn.error)
    cue = Cue(turn.seat, action, rules.answered(before, turn.seat, action))
    return PlacedCue(*cue, _place(before), before.stage.audience) if before.stage else cue
