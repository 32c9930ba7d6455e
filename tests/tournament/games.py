"""Games whose right standings are known."""

from dataclasses import dataclass

from sotopia_env import Character, Game, Outcome, Scenario

HANDS = ("rock", "paper", "scissors")


@dataclass(frozen=True)
class Once(Game):
    """Each party moves once."""

    luck: float
    parties: int

    @classmethod
    def generate(cls, rng, *, parties: int = 2):
        cast = tuple(Character(f"P{seat}", "Win.") for seat in range(parties))
        return Scenario("", "A table.", cast, game=cls(rng.uniform(0, 4), parties))

    def start(self):
        return ()

    def play(self, board, seat, move):
        return (*board, move["choice"])

    def ending(self, board):
        return "done" if len(board) == self.parties else None

    def outcome(self, board):
        payoffs = self.pay(board) if self.ending(board) else [0] * self.parties
        return Outcome(payoffs, payoffs)


class Effort(Once):
    """The scenario's luck, plus one's own effort, plus 2 in the first seat."""

    name = "effort"

    def moves(self, seat):
        return {"choose": {"choice": range(5)}}

    def pay(self, board):
        return [self.luck + effort + 2 * (seat == 0) for seat, effort in enumerate(board)]


class Hands(Once):
    name = "hands"

    def moves(self, seat):
        return {"choose": {"choice": HANDS}}

    def pay(self, board):
        first = (5, 10, 0)[(HANDS.index(board[0]) - HANDS.index(board[1])) % 3]
        return [first, 10 - first]


def choose(choice, observation):
    return {"type": "speak", "text": "Here.", "move": {"kind": "choose", "choice": choice}}
