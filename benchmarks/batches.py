"""How large a batch policy's batches are, and what a call costs beside the policy. `python -m benchmarks.batches`"""

import time
from typing import Any

import sotopia_env
from sotopia_env.core.episode import Episode
from sotopia_env.core.observation import Observation
from sotopia_env.savoir import SavoirWrapper, credit_episodes

GAMES = ("bargain", "persuade", "committee")
EPISODES = 64


class Counting:
    """A batch policy that plays at random, and keeps the size of each batch and the time that it took."""

    def __init__(self) -> None:
        self.play = sotopia_env.policy("scripted:random")
        self.sizes: list[int] = []
        self.seconds = 0.0

    def batch(self, observations: list[Observation]) -> list[Any]:
        began = time.process_time()
        actions = [self.play(each) for each in observations]
        self.sizes.append(len(observations))
        self.seconds += time.process_time() - began
        return actions


def play(envs: Any, episodes: int = EPISODES) -> list[Episode]:
    player = sotopia_env.policy("scripted:random")
    observations, ended = envs.reset(seed=0, episodes=episodes)
    while observations:
        observations, more = envs.step([player(each) for each in observations])
        ended += more
    return list(ended)


def measure(game: str, *, wrapped: bool, **settings: Any) -> Counting:
    """The rollouts' policy after it has served 64 episodes. Its `seconds` are then those of all but itself."""
    policy, envs = Counting(), sotopia_env.BatchedEnv(EPISODES, game)
    episodes = [] if wrapped else play(envs)
    began = time.process_time()
    if wrapped:
        play(SavoirWrapper(envs, policy, **settings))
    else:
        credit_episodes(episodes, policy, **settings)
    policy.seconds = time.process_time() - began - policy.seconds
    return policy


def main() -> None:
    print("| Game | Through | Calls an episode | Mean batch | Largest | µs a call, without the policy |")
    print("|---|---|---|---|---|---|")
    for game in GAMES:
        for wrapped, name in ((False, "credit_episodes"), (True, "SavoirWrapper")):
            policy = measure(game, wrapped=wrapped, only="agent_0")
            calls = sum(policy.sizes)
            figures = calls / EPISODES, calls / len(policy.sizes), max(policy.sizes), 1e6 * policy.seconds / calls
            print(f"| `{game}` | `{name}` | {' | '.join(f'{each:,.0f}' for each in figures)} |", flush=True)


if __name__ == "__main__":
    main()
