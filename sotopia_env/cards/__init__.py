"""The report card of any run, and the comparison of two runs item by item."""

from sotopia_env.cards.comparison import compare
from sotopia_env.cards.runs import card

__all__ = ["card", "compare"]
