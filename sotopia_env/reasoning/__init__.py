"""Social-R1's process rewards. Each takes TRL's arguments, so it also works in a trainer of your own."""

from sotopia_env.reasoning.rewards import (
    SocialReward,
    content_reward,
    format_reward,
    length_reward,
    outcome_reward,
    repetition_reward,
    reward_rows,
    structure_reward,
)

__all__ = [
    "SocialReward",
    "content_reward",
    "format_reward",
    "length_reward",
    "outcome_reward",
    "repetition_reward",
    "reward_rows",
    "structure_reward",
]
