"""A scripted bargainer that mixes good and bad tactics at random, so that credit has something to tell apart."""

from random import Random
from typing import Any

OFFERS = ("How about ${price}?", "I can do ${price}.", "Let us say ${price}.")
# What it may add to a move, and how often.
REMARKS = {
    "": 55,
    "My limit is ${limit}.": 15,
    "Take it or leave it.": 10,
    "Nice weather today.": 10,
    "I like you.": 10,
}


def act(observation: dict[str, Any]) -> dict[str, Any]:
    rng, game = Random(observation["seed"]), observation["game"]
    prices, limit, theirs = observation["move_fields"]["offer"]["price"], game["limit"], game["their_offer"]
    sign, best = (1, prices["max"]) if game["role"] == "seller" else (-1, prices["min"])
    (remark,) = rng.choices(list(REMARKS), list(REMARKS.values()))
    remark = remark.format(limit=limit)
    if theirs is not None and rng.random() < (0.5 if sign * (theirs - limit) > 0 else 0.05):
        return {"text": remark or "It is a deal.", "move": {"kind": "accept"}}
    price = round(limit + (best - limit) * rng.uniform(0.05, 1))
    return {"text": remark or rng.choice(OFFERS).format(price=price), "move": {"kind": "offer", "price": price}}
