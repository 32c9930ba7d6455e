"""A template for your own policy. Copy it, change it, and play it:

sotopia-env run --scenario bargain --agent py:agents/my_policy.py:act --agent scripted:conceder --out runs/mine
"""

from typing import Any

import sotopia_env

USUAL, RANDOM = sotopia_env.policy("scripted:reciprocator"), sotopia_env.policy("scripted:random")


def act(observation: dict[str, Any], margin: int = 10) -> Any:
    """It may also be `async`, or a class with `__call__`. Keywords are settings: `...:act?margin=5`.

    A plain string is only speech. A move is a dict: see the observation's `legal_moves` and `move_fields`.
    """
    game = observation["game"]
    if game.get("name") != "bargain":  # until you write these, scripted players stand in
        try:
            return USUAL(observation)
        except sotopia_env.InputError:  # a game of your own, which it does not know
            return RANDOM(observation)

    sign = 1 if game["role"] == "seller" else -1
    if "accept" in observation["legal_moves"] and sign * (game["their_offer"] - game["limit"]) >= margin:
        return {"type": "speak", "text": "Agreed.", "move": {"kind": "accept"}}

    prices = observation["move_fields"]["offer"]["price"]
    wanted = game["limit"] + sign * (margin + observation["turns_left"])
    price = min(max(wanted, prices["min"]), prices["max"])
    return {"type": "speak", "text": f"How about ${price}?", "move": {"kind": "offer", "price": price}}
