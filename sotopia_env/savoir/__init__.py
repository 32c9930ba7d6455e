"""SAVOIR: Shapley credit for each utterance, by replaying coalitions of them."""

from sotopia_env.savoir.agreement import compare_labels
from sotopia_env.savoir.estimator.methods import shapley
from sotopia_env.savoir.estimator.types import Estimate, TooFewRollouts
from sotopia_env.savoir.held_out import value_error
from sotopia_env.savoir.live import credit_episodes, dense_rewards
from sotopia_env.savoir.task import credit
from sotopia_env.savoir.value.function import ValueFunction
from sotopia_env.savoir.wrapper import SavoirWrapper

__all__ = [
    "Estimate",
    "SavoirWrapper",
    "TooFewRollouts",
    "ValueFunction",
    "compare_labels",
    "credit",
    "credit_episodes",
    "dense_rewards",
    "shapley",
    "value_error",
]
