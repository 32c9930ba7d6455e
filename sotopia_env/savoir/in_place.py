"""Replay in place: a rollout keeps the episode's clock, and draws afresh only the turns that its coalition lacks.

The players are all the turns of one agent. The others answer on the episode's own seeds, so one whose view is unchanged
answers as recorded, and the full coalition is the episode itself. Who acts and a game's chance follow the episode too.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from sotopia_env.core import rules
from sotopia_env.core.action import Action
from sotopia_env.core.episode import Episode
from sotopia_env.core.observation import Observation, observe
from sotopia_env.core.scenario import MAX_AGENTS, SEATS
from sotopia_env.core.seeds import derive, draw
from sotopia_env.core.state import State
from sotopia_env.savoir.coalitions import AnyCue, action_for, cue_of, turn_limit

Seeds = int | tuple[int, ...]
"""One seed for a whole rollout; or one for each player, and a last one for what the record has no turn for."""
Choose = Callable[[int], int | None]
"""From a turn's place to the seed on which its policy is asked, or to None if the recorded turn is kept."""


class Recorded(NamedTuple):
    position: int
    observation: Observation
    attempt: Action
    cue: AnyCue


def place_of(state: State, seat: int) -> int:
    """Names a seat's next turn in any history of an episode: how many it has had since play last became hidden or open.

    So a kept turn is still found after someone has left or died, and night talk is never said by day.
    """
    period = count = 0
    for turn in state.turns:
        if turn.stage and (turn.stage.audience is not None) != period % 2:
            period, count = period + 1, 0
        count += turn.seat == seat
    if state.stage and (state.stage.audience is not None) != period % 2:
        period, count = period + 1, 0
    return ((period << 32) + count) * MAX_AGENTS + seat


class InPlace:
    """What the rollouts of one episode play."""

    def __init__(self, episode: Episode) -> None:
        self.recorded: dict[int, Recorded] = {}
        """By place."""
        self.steps = list(replace(episode, max_turns=turn_limit(episode)).steps())
        self.start = self.steps[0].before if self.steps else episode.start()
        self._rounds = {len(step.before.turns): step for step in self.steps}
        self._stream = derive("rollout", episode.seed)
        self._players: dict[int, dict[int, int]] = {SEATS[agent]: {} for agent in episode.scenario.agents}
        for before, actions, after in self.steps:
            for position in range(len(before.turns), len(after.turns)):
                turn = after.turns[position]
                place, seen = place_of(before, turn.seat), observe(self.going_on(before), turn.seat)
                self.recorded[place] = Recorded(position, seen, actions[turn.seat], cue_of(before, turn))
                self._players[turn.seat][place] = len(self._players[turn.seat])

    def going_on(self, state: State) -> State:
        """An imported log may go on where our rules would have stopped it, and then so do its rollouts."""
        step = self._rounds.get(len(state.turns)) if state.stop_reason else None
        return state._replace(stop_reason=None) if step and step.before.stop_reason == state.stop_reason else state

    def to_act(self, state: State) -> tuple[int, ...]:
        """An imported log has its own order of turns, which holds while the same seats are present."""
        step = None if state.stage or state.stop_reason else self._rounds.get(len(state.turns))
        return tuple(step.actions) if step and step.before.present == state.present else rules.to_act(state)

    def kept(self, state: State, place: int) -> Action:
        return action_for(state, self.recorded[place].cue)

    def chooser(self, seat: int, coalition: frozenset[int], seeds: Seeds) -> Choose:
        players, recorded, stream = self._players[seat], self.recorded, self._stream

        def choose(place: int) -> int | None:
            player = players.get(place, -1)
            if player in coalition:
                return None
            if player < 0 and place in recorded:
                return recorded[place].observation["seed"]
            return draw(stream + (seeds if isinstance(seeds, int) else seeds[player]), place)

        return choose

    def judge_seed(self, seeds: Seeds) -> int:
        """It follows the rollout's, so that the judge's noise is counted with the rollout's."""
        return draw(self._stream + (seeds if isinstance(seeds, int) else seeds[-1]), -1)
