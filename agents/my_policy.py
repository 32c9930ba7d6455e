"""A template for your own policy. Copy it, change it, and play it:

sotopia-env run --scenario bargain --agent py:agents/my_policy.py:act --agent scripted:conceder --out runs/mine
"""

from typing import Any


def act(observation: dict[str, Any], margin: int = 10) -> str | dict[str, Any]:
    """It may also be `async`, or a class with `__call__`. Keywords are settings: `...:act?margin=5`."""
    game = observation["game"]
    if game.get("name") != "bargain":
        return "Tell me more about what you need."  # a plain string is speech

    sign = 1 if game["role"] == "seller" else -1
    if "accept" in observation["legal_moves"] and sign * (game["their_offer"] - game["limit"]) >= margin:
        return {"type": "speak", "text": "Agreed.", "move": {"kind": "accept"}}

    prices = observation["move_fields"]["offer"]["price"]
    wanted = game["limit"] + sign * (margin + observation["turns_left"])
    price = min(max(wanted, prices["min"]), prices["max"])
    return {"type": "speak", "text": f"How about ${price}?", "move": {"kind": "offer", "price": price}}
