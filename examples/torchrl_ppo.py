"""TorchRL's PPO learns `bargain` from numbers alone: python examples/torchrl_ppo.py [STEPS SPLIT EPISODES]"""

import sys

import gymnasium
import torch
from scipy.stats import ttest_rel
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl import collectors, envs, modules, objectives

import sotopia_env

steps, split, episodes = sys.argv[1:] or (40_000, "test", 500)
game = {"id": "sotopia_env/Social-v0", "scenario": "bargain", "partner": "scripted:conceder"}
numbers = sotopia_env.numeric(gymnasium.make(**game, split="train"))
env, encoding = envs.GymWrapper(numbers, categorical_action_encoding=True), numbers.encoding
env = env.append_transform(envs.DTypeCastTransform(torch.int8, torch.bool))  # for the mask
env.set_seed(0)
torch.manual_seed(0)

spread, centre = torch.std_mean(env.rollout(500, break_when_any_done=False)["observation"], dim=0)
scale = TensorDictModule(lambda vector: (vector - centre) / (spread + 0.5), ["observation"], ["x"])
scores, value = (modules.MLP(len(encoding.columns), size, num_cells=[64, 64]) for size in (len(encoding.actions), 1))
actor = modules.ProbabilisticActor(
    TensorDictSequential(scale, TensorDictModule(scores, ["x"], ["logits"])),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=modules.MaskedCategorical,
    return_log_prob=True,
)
critic = TensorDictSequential(scale, modules.ValueOperator(value, ["x"]))
advantage = objectives.value.GAE(gamma=1.0, lmbda=0.9, value_network=critic)
ppo = objectives.ClipPPOLoss(actor, critic, normalize_advantage=True, entropy_coeff=0.1)
optimizer = torch.optim.Adam(ppo.parameters(), lr=1e-3)

batches = {"frames_per_batch": 500, "total_frames": int(steps), "auto_register_policy_transforms": False}
for batch in collectors.Collector(env, actor, **batches):
    batch["next", "reward"] -= 5 * batch["next", "terminated"]  # no deal pays 5
    advantage(batch)
    for rows in [rows for epoch in range(4) for rows in torch.randperm(len(batch)).split(125)]:
        losses = ppo(batch[rows])
        optimizer.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
        optimizer.step()


def learned(observation):  # an ordinary policy, which plays its likeliest legal move
    seen = {key: torch.as_tensor(array) for key, array in encoding.encode(observation).items()}
    logits = scores(scale(seen["observation"])).masked_fill(seen["action_mask"] == 0, -torch.inf)
    return encoding.decode(logits.argmax(), observation)


def payoffs(policy):
    held_out = gymnasium.make(**game, split=split)
    for seed in range(int(episodes)):
        (observation, _), terminated = held_out.reset(seed=seed), False
        while not terminated:
            observation, reward, terminated, _, _ = held_out.step(policy(observation))
        yield reward


ours, random = (torch.tensor([*payoffs(policy)]) for policy in (learned, sotopia_env.policy("scripted:random")))
low, high = ttest_rel(ours, random).confidence_interval(0.95)
print(f"On {episodes} {split} scenarios: PPO {ours.mean():.2f}, scripted:random {random.mean():.2f}")
print(f"Paired difference {(ours - random).mean():+.2f} (95% interval {low:+.2f} to {high:+.2f})")
