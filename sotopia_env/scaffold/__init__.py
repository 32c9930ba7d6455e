"""SocialAgent: reasoning from each participant's side, with a pool of what has worked before."""

from sotopia_env.scaffold.learning import learn
from sotopia_env.scaffold.pool import read_pool

__all__ = ["learn", "read_pool"]
