"""Your own game: a sealed-bid auction, in which the bidders may talk first. See docs/games/own.md."""

from dataclasses import dataclass

import sotopia_env
from sotopia_env import Character, Game, Outcome, Scenario


@dataclass(frozen=True)
class Auction(Game):
    """The board is each seat's bid, or None. The highest bidder pays its bid, and a tie sells nothing."""

    name = "auction"
    secret_moves = frozenset({"bid"})

    values: tuple[int, ...]

    @classmethod
    def generate(cls, rng):
        game = cls(tuple(rng.randint(10, 100) for _ in range(3)))
        goals = [f"Make the most profit. The painting is worth ${value} to you." for value in game.values]
        bidders = tuple(map(Character, ("Ada", "Ben", "Cy"), goals))
        return Scenario(cls.name, "A painting goes to the highest sealed bid, unless it is tied.", bidders, game=game)

    def start(self):
        return (None,) * len(self.values)

    def moves(self, seat):
        return {"bid": {"price": range(101)}}

    def legal(self, board, seat):
        return ("bid",) if board[seat] is None else ()

    def play(self, board, seat, move):
        return (*board[:seat], move["price"], *board[seat + 1 :])

    def view(self, board, seat):
        return {"value": self.values[seat], "my_bid": board[seat]}

    def ending(self, board):
        return None if None in board else "closed"

    def outcome(self, board):
        best = max(board) if self.ending(board) else None
        sold = best is not None and board.count(best) == 1
        profits = [value - bid if sold and bid == best else 0 for value, bid in zip(self.values, board, strict=True)]
        return Outcome(payoffs=[5 + profit / 20 for profit in profits], points=profits)


def shade(observation):
    return {"move": {"kind": "bid", "price": observation["game"]["value"] * 2 // 3}}


if __name__ == "__main__":  # so that `--scenario py:examples/own_game.py:Auction` can load this file too
    summary = sotopia_env.run(Auction, [shade, "scripted:random"], "runs/own-game", episodes=100)
    for agent, seat in summary["agents"].items():
        profit = "{mean:.1f} (95% interval {low:.1f} to {high:.1f})".format(**seat["scores"]["points"])
        print(f"{agent}, {seat['label']}: profit {profit}")
