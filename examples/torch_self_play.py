"""Self-play with your own torch policy, on a Shapley reward for each turn. Arguments: updates, and a split."""

import sys

import numpy as np
import torch

import sotopia_env
from sotopia_env.savoir import SavoirWrapper, dense_rewards

updates, split = (int(sys.argv[1]), sys.argv[2]) if sys.argv[1:] else (20, "test")
MARGINS = (-0.2, -0.1, 0, 0.05, 0.1, 0.15, 0.2, 0.4)  # an offer's gain, as a share of one's limit; one more accepts


class Policy(torch.nn.Sequential):
    def logprobs(self, observations):
        rows = []
        for seen in observations:
            game, sign = seen["game"], 1 if seen["game"]["role"] == "seller" else -1
            gain = sign * ((game["their_offer"] or game["limit"]) / game["limit"] - 1)
            rows.append([sign, seen["turns_left"] / 2 - 1.5, 10 * gain])
        illegal = torch.tensor([[False] * len(MARGINS) + ["accept" not in o["legal_moves"]] for o in observations])
        return self(torch.tensor(rows)).masked_fill(illegal, -torch.inf).log_softmax(-1)

    @torch.no_grad()
    def batch(self, observations):
        """One call serves all episodes, or all waiting rollouts. Each draw comes from its observation's seed."""
        noise = [np.random.default_rng(seen["seed"]).gumbel(size=len(MARGINS) + 1) for seen in observations]
        choices = (self.logprobs(observations).numpy() + noise).argmax(1).tolist()
        return [{"move": move(n, seen), "info": {"choice": n}} for n, seen in zip(choices, observations, strict=True)]


def move(choice, seen):
    if choice == len(MARGINS):
        return {"kind": "accept"}
    game, prices = seen["game"], seen["move_fields"]["offer"]["price"]
    price = round(game["limit"] * (1 + MARGINS[choice] * (1 if game["role"] == "seller" else -1)))
    return {"kind": "offer", "price": min(max(price, prices["min"]), prices["max"])}


def play(envs, seed):
    observations, episodes = envs.reset(seed=seed)
    while observations:
        observations, ended = envs.step(policy.batch(observations))
        episodes += ended
    return episodes


torch.manual_seed(0)
policy = Policy(torch.nn.Linear(3, 32), torch.nn.Tanh(), torch.nn.Linear(32, len(MARGINS) + 1))
optimizer = torch.optim.Adam(policy.parameters(), lr=0.02)
training = SavoirWrapper(sotopia_env.BatchedEnv(64, "bargain", max_turns=6), policies=policy, budget=12)
held_out = sotopia_env.BatchedEnv(300, "bargain", split, max_turns=6, partners={"agent_1": "scripted:conceder"})
before = np.mean([episode.rewards["agent_0"] for episode in play(held_out, 0)])
for update in range(updates):
    rows = [row for episode in play(training, update) for row in dense_rewards(episode)]  # the turns of both seats
    choices = torch.tensor([[row["action"]["info"]["choice"]] for row in rows])
    chosen = policy.logprobs([row["observation"] for row in rows]).gather(1, choices)[:, 0]
    optimizer.zero_grad()
    (-(torch.tensor([row["reward"] for row in rows]) * chosen).mean()).backward()  # credit is already an advantage
    optimizer.step()
after = np.mean([episode.rewards["agent_0"] for episode in play(held_out, 0)])
print(f"Payoff against a conceder on {split} scenarios: {before:.2f} before, {after:.2f} after. No deal pays 5.")
