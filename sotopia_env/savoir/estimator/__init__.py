"""Shapley values of a noisy game, with error bars. Nothing here knows of dialogue."""

from sotopia_env.savoir.estimator.methods import METHODS, default_budget, plan, shapley
from sotopia_env.savoir.estimator.types import Batch, Estimate, Plan, TooFewRollouts

__all__ = ["METHODS", "Batch", "Estimate", "Plan", "TooFewRollouts", "default_budget", "plan", "shapley"]
