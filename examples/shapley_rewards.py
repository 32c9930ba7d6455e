"""Shapley rewards in your own loop: one reward for each utterance, in place of one at the end."""

import gymnasium

import sotopia_env
from sotopia_env.savoir import SavoirWrapper, dense_rewards

policy = sotopia_env.policy("scripted:conceder")  # or your learner: any function from an observation to an action
env = gymnasium.make("sotopia_env/Social-v0", scenario="bargain?no_deal=0", partner="scripted:hardliner", max_turns=10)
# When an episode ends, `policy` and the partner play on from histories that keep only some of its utterances.
env = SavoirWrapper(env, policies={"agent_0": policy})

for seed in range(3):
    observation, info = env.reset(seed=seed)
    terminated = False
    while not terminated:
        observation, reward, terminated, truncated, info = env.step(policy(observation))

    print(f"Episode {seed} paid {reward:.2f}: {info['credit']['empty']:.2f} expected at the start, and")
    for row in dense_rewards(env.episode()):
        # Train on row["observation"], row["action"] and row["reward"] here.
        print(f"  {row['reward']:+.2f} (standard error {row['stderr']:.2f}) for {row['action']['text']!r}")
