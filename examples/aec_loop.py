"""The plain PettingZoo loop: two scripted players haggle, and each is paid at the end."""

import sotopia_env

env = sotopia_env.env(scenario="bargain", render_mode="human")
policies = {
    "agent_0": sotopia_env.policy("scripted:conceder"),
    "agent_1": sotopia_env.policy("scripted:hardliner"),
}

env.reset(seed=1)
for agent in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    if terminated or truncated:
        print(f"{agent} is paid {reward:.2f} of 10 ({info['stop_reason']})")
        env.step(None)
    else:
        env.step(policies[agent](observation))
env.close()
