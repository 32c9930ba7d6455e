"""`mutual_friend`: two people have one friend in common, and only talk can tell them which."""

from dataclasses import dataclass
from itertools import product
from random import Random
from typing import Any, NamedTuple

from sotopia_env.core.action import Move
from sotopia_env.core.errors import InputError
from sotopia_env.core.game import Fields, Game, Outcome
from sotopia_env.core.scenario import Character, Scenario
from sotopia_env.games.cast import pick_names

ATTRIBUTES = {
    "trait": ("shy", "tall", "calm", "loud", "funny", "young", "tidy", "brave", "clever", "gentle", "busy", "witty"),
    "town": ("Paris", "Rome", "Lima", "Tokyo", "Cairo", "Delhi", "Berlin", "Seoul", "Boston", "Lagos", "Dublin", "Rio"),
    "job": ("nurse", "chef", "pilot", "baker", "farmer", "singer", "doctor", "poet", "tailor", "vet", "judge", "nanny"),
}
MAX_FRIENDS = 12
# An instance uses few words of each attribute, so that friends resemble each other and one word seldom settles it.
_WORDS_IN_USE = 4

Friend = tuple[int, ...]
"""An index into each attribute's words."""


class Board(NamedTuple):
    guesses: tuple[int | None, int | None] = (None, None)
    present: int = 2


@dataclass(frozen=True)
class MutualFriend(Game[Board]):
    """A guess is a place in the guesser's own list, from 1."""

    name = "mutual_friend"
    secret_moves = frozenset({"guess"})

    lists: tuple[tuple[Friend, ...], tuple[Friend, ...]]

    @classmethod
    def generate(cls, rng: Random, *, friends: int = 5) -> Scenario:
        """`friends` is the length of each list."""
        if not 2 <= friends <= MAX_FRIENDS:
            raise InputError(f"mutual_friend: friends is {friends}. Give 2 to {MAX_FRIENDS}.")
        in_use = [rng.sample(range(len(words)), _WORDS_IN_USE) for words in ATTRIBUTES.values()]
        # Everyone is drawn alike and each list is shuffled alone, so neither looks nor place marks the mutual friend.
        people = rng.sample(list(product(*in_use)), 2 * friends - 1)
        first, second = (tuple(rng.sample(known, friends)) for known in (people[:friends], people[friends - 1 :]))
        game = cls((first, second))
        return Scenario(
            id=cls.name,
            setting="Two people have exactly one friend in common. Each has one secret guess. Both gain from each "
            "right guess.",
            characters=tuple(Character(name, game._goal(seat)) for seat, name in enumerate(pick_names(rng, 2))),
            relationship="know_by_name",
            game=game,
        )

    def start(self) -> Board:
        return Board()

    def moves(self, seat: int) -> dict[str, Fields]:
        return {"guess": {"friend": range(1, len(self.lists[seat]) + 1)}}

    def legal(self, board: Board, seat: int) -> tuple[str, ...]:
        return ("guess",) if board.guesses[seat] is None else ()

    def play(self, board: Board, seat: int, move: Move) -> Board:
        first, second = board.guesses
        return Board((first, move["friend"]) if seat else (move["friend"], second))

    def leave(self, board: Board, seat: int) -> Board:
        return Board(board.guesses, board.present - 1)

    def view(self, board: Board, seat: int) -> dict[str, Any]:
        return {
            "friends": [_described(friend) for friend in self.lists[seat]],
            "my_guess": board.guesses[seat],
            "they_guessed": board.guesses[1 - seat] is not None,
        }

    def ending(self, board: Board) -> str | None:
        return None if None in board.guesses else "guessed"

    def outcome(self, board: Board) -> Outcome:
        right = sum(
            guess is not None and self.lists[seat][guess - 1] in self.lists[1 - seat]
            for seat, guess in enumerate(board.guesses)
        )
        metrics = {"solved": right == 2, "joint_surplus": board.present * right, "pareto_efficient": right == 2}
        return Outcome([5 * right] * 2, [right] * 2, metrics)

    def _goal(self, seat: int) -> str:
        listed = (f"{n}. {' '.join(_described(friend).values())}" for n, friend in enumerate(self.lists[seat], 1))
        return f"Talk to find the mutual friend, then guess their number in your own list: {', '.join(listed)}."


def _described(friend: Friend) -> dict[str, str]:
    return {attribute: words[index] for (attribute, words), index in zip(ATTRIBUTES.items(), friend, strict=True)}
