"""An episode's in-place rollouts as a tree, in which each view is answered once for each seed."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sotopia_env.agents.types import Policy
from sotopia_env.core import rules
from sotopia_env.core.action import INVALID, Action
from sotopia_env.core.episode import Episode
from sotopia_env.core.errors import InputError
from sotopia_env.core.observation import Observation, observe
from sotopia_env.core.scenario import AGENTS
from sotopia_env.core.seeds import digest
from sotopia_env.core.state import State, Turn
from sotopia_env.envs.lockstep import Call, Routine
from sotopia_env.envs.play import action_of
from sotopia_env.savoir.in_place import Choose, InPlace, Slot, place_of

Ask = tuple[str, int]
"""The name of a view, and a seed."""
Choices = tuple[int | None, ...]


class Node:
    """A history. It is an end if no seat is to act."""

    __slots__ = ("children", "edges", "seats", "slots", "state", "views")

    def __init__(self, state: State, seats: tuple[int, ...], slots: list[Slot]) -> None:
        self.state, self.seats, self.slots = state, seats, slots
        self.views: dict[int, str] = {}
        self.edges: dict[Choices, tuple[Node, tuple[Ask, ...]]] = {}
        """Where each choice leads, and the calls that gave an invalid turn on the way."""
        self.children: dict[object, Node] = {}
        """By what was delivered, since many choices may come to the same."""


class End(NamedTuple):
    node: Node
    invalid: tuple[Ask, ...]
    """The calls that gave an invalid turn."""
    error: str | None = None


class Tree:
    def __init__(self, episode: Episode) -> None:
        self.replay = replay = InPlace(episode)
        self._recorded = {(_name(r.observation), r.observation["seed"]): r.attempt for r in replay.recorded.values()}
        self._answers: dict[Ask, Action] = dict(self._recorded)
        self._failures: dict[Ask, list[str]] = {}
        self.root = node = self._node(replay.start)
        for step in replay.steps:
            node = self._child(node, step.after)
        # An imported episode may have ended by another tool's rule.
        node.state, node.seats = node.state._replace(stop_reason=node.state.stop_reason or episode.stop_reason), ()
        self.whole = node
        """The end of the episode itself."""

    def play(self, rollouts: Sequence[Choose], call: Callable[[int, Ask, Observation], Call]) -> Routine[list[End]]:
        """Where each rollout ends. `call` makes the call that asks a seat's policy, which must keep no state.

        A call that fails ends the rollout that made it. Those that waited for it make it once more.
        """
        ends: list[Any] = [None] * len(rollouts)
        walking: list[tuple[int, Node, tuple[Ask, ...], Choices]] = [
            (index, self.root, (), ()) for index in range(len(ends))
        ]
        while True:
            calls: dict[Ask, tuple[int, int, Call]] = {}
            waiting = []
            for index, node, invalid, choices in walking:
                choose = rollouts[index]
                while node.seats and not ends[index]:
                    answered = choices and not self._failures
                    choices = choices or tuple(map(choose, node.slots))
                    edge = node.edges.get(choices)
                    if edge is None and not answered and (lacking := self._lacking(node, choices)):
                        for seat, ask, observation in lacking:
                            if len(self._failures.get(ask, ())) > 1:
                                ends[index] = End(node, invalid, self._failures[ask][-1])
                            elif ask not in calls:
                                seen = observation or observe(node.state, seat)
                                seen["seed"] = ask[1]
                                calls[ask] = index, seat, call(seat, ask, seen)
                        waiting.append((index, node, invalid, choices))
                        break
                    node, more = edge or self._grow(node, choices)
                    invalid, choices = invalid + more, ()
                else:
                    ends[index] = ends[index] or End(node, invalid)
            if not calls:
                return ends
            results = yield [each[2] for each in calls.values()]
            for (ask, (index, seat, _)), result in zip(calls.items(), results, strict=True):
                if isinstance(answer := _answer(result), Exception):
                    self._failures.setdefault(ask, []).append(error := f"{AGENTS[seat]}: {answer}")
                    ends[index] = End(self.root, (), error)
                else:
                    self._answers[ask] = answer
            walking = waiting

    def play_alone(self, choose: Choose, policies: Mapping[int, Policy], stateful: Collection[int]) -> Routine[End]:
        """One rollout with policies of its own, on a tree of its own.

        A `stateful` seat's policy is first shown the turns that were played for it, so that it has seen them all.
        """
        node, invalid = self.root, tuple[Ask, ...]()
        missed: dict[int, list[Node]] = {seat: [] for seat in stateful}
        while node.seats:
            choices = tuple(map(choose, node.slots))
            lacking = {seat: ask for seat, ask, _ in self._lacking(node, choices)}
            for seat in node.seats:
                if seat not in lacking:
                    missed.get(seat, []).append(node)
                    continue
                earlier = [self._as_recorded(each, seat) for each in missed.get(seat, ())]
                missed.get(seat, []).clear()
                for seen in (*earlier, observe(node.state, seat) | {"seed": lacking[seat][1]}):
                    (result,) = yield [(policies[seat], seen)]
                    if isinstance(answer := _answer(result), Exception):
                        return End(node, invalid, f"{AGENTS[seat]}: {answer}")
                    self._answers[lacking[seat]] = answer  # the last one stands
            node, more = self._grow(node, choices)
            invalid += more
        return End(node, invalid)

    def _as_recorded(self, node: Node, seat: int) -> Observation:
        seed = self.replay.recorded[place_of(node.state, seat)].observation["seed"]
        return observe(node.state, seat) | {"seed": seed}

    def _lacking(self, node: Node, choices: Choices) -> list[tuple[int, Ask, Observation | None]]:
        """What must be asked before these choices can be played, with its observation if one was just made."""
        lacking = []
        for seat, seed in zip(node.seats, choices, strict=True):
            if seed is not None:
                observation = None
                if seat not in node.views:
                    node.views[seat] = _name(observation := observe(node.state, seat))
                if (ask := (node.views[seat], seed)) not in self._answers:
                    lacking.append((seat, ask, observation))
        return lacking

    def _grow(self, node: Node, choices: Choices) -> tuple[Node, tuple[Ask, ...]]:
        actions, drawn = {}, {}
        for seat, slot, seed in zip(node.seats, node.slots, choices, strict=True):
            if seed is None:
                assert slot.kept
                actions[seat] = slot.kept
            else:
                actions[seat] = self._answers[ask := (node.views[seat], seed)]
                if ask not in self._recorded:
                    drawn[seat] = ask
        after = rules.play_round(node.state, actions)
        invalid = tuple([drawn[t.seat] for t in after.turns[-len(actions) :] if t.type == INVALID and t.seat in drawn])
        node.edges[choices] = edge = self._child(node, after), invalid
        return edge

    def _child(self, node: Node, after: State) -> Node:
        key = tuple(map(_delivered, after.turns[len(node.state.turns) :]))
        child = node.children.get(key)
        if child is None:
            child = node.children[key] = self._node(after)
        return child

    def _node(self, state: State) -> Node:
        state = self.replay.going_on(state)
        seats = self.replay.to_act(state)
        return Node(state, seats, [self.replay.slot(state, seat) for seat in seats])


def _answer(result: object) -> Action | Exception:
    """A malformed action fails its rollout, as an error does."""
    try:
        return result if isinstance(result, Exception) else action_of(result)
    except InputError as error:
        return error


def _delivered(turn: Turn) -> tuple[object, ...]:
    return turn.seat, turn.type, turn.text, turn.to, turn.move and tuple(turn.move.items()), turn.error


def _name(seen: Observation) -> str:
    """Equal for equal views of one episode."""
    history = [(*entry.values(),) for entry in seen["history"]]  # without the keys, it takes half the time
    return digest(
        seen["agent"], seen["turn"], seen["turns_left"], seen["present"], seen["legal_moves"], seen["game"], history
    )
