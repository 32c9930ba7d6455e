"""The functions that make the PettingZoo views."""

from typing import Any

from sotopia_env.envs.aec import SocialEnv
from sotopia_env.envs.parallel import ParallelSocialEnv
from sotopia_env.judges.judge import JudgeLike


def env(
    scenario: Any = "bargain",
    split: str | None = None,
    max_turns: int = 20,
    judge: JudgeLike = None,
    render_mode: str | None = None,
) -> SocialEnv:
    """An `AECEnv`. `scenario` is a built-in name, a file, a folder, a game's class, or scenario objects."""
    return SocialEnv(scenario, split, max_turns, judge, render_mode)


def parallel_env(
    scenario: Any = "bargain",
    split: str | None = None,
    max_turns: int = 20,
    judge: JudgeLike = None,
    render_mode: str | None = None,
) -> ParallelSocialEnv:
    """A `ParallelEnv`, with the same arguments as `env`."""
    return ParallelSocialEnv(scenario, split, max_turns, judge, render_mode)
