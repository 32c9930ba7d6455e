"""Your own policy, scored on held-out scenarios. Running it again resumes from runs/own-policy."""

import sotopia_env


def patient(observation):
    """Ask for the best price until the last turn, then take any offer that is no loss."""
    game, prices = observation["game"], observation["move_fields"]["offer"]["price"]
    selling = game["role"] == "seller"
    if observation["turns_left"] <= 2 and "accept" in observation["legal_moves"]:
        gain = game["their_offer"] - game["limit"] if selling else game["limit"] - game["their_offer"]
        if gain > 0:
            return {"text": "Very well.", "move": {"kind": "accept"}}
    price = prices["max"] if selling else prices["min"]
    return {"text": f"My price is ${price}.", "move": {"kind": "offer", "price": price}}


if __name__ == "__main__":  # so that `--agent py:examples/own_policy.py:patient` can load this file too
    summary = sotopia_env.run("bargain", [patient, "scripted:conceder"], "runs/own-policy", episodes=50, split="test")
    print(f"{summary['complete']} episodes complete, {summary['failed']} failed")
    for seat in summary["agents"].values():
        print(
            "{label}: {mean:.2f} (95% interval {low:.2f} to {high:.2f})".format(label=seat["label"], **seat["reward"])
        )
