"""A scripted bargainer that mixes good and bad tactics at random, so that credit has something to tell apart.

A small model cannot compare prices, so its offers often lose money. So do this one's, or the reward model would
never learn what an offer risks.
"""

from random import Random
from typing import Any

# What it says, and how often.
REMARKS = {"My limit is ${limit}.": 4, "Take it or leave it.": 2, "Nice weather today.": 2, "What do you say?": 2}


def act(observation: dict[str, Any]) -> dict[str, Any]:
    rng, game = Random(observation["seed"]), observation["game"]
    limit, theirs, sign = game["limit"], game["their_offer"], 1 if game["role"] == "seller" else -1
    if theirs is not None and rng.random() < (0.6 if sign * (theirs - limit) > 0 else 0.2):
        return {"text": "It is a deal.", "move": {"kind": "accept"}}
    (remark,) = rng.choices(list(REMARKS), list(REMARKS.values()))
    prices = observation["move_fields"]["offer"]["price"]
    offer = {"kind": "offer", "price": rng.randint(prices["min"], prices["max"])}
    return {"text": remark.format(limit=limit), "move": offer if rng.random() < 0.3 else None}


def listen(observation: dict[str, Any]) -> str:
    """The rollout policy: it makes no move. One that closed deals by itself would leave an acceptance no credit."""
    return "What do you say?"
