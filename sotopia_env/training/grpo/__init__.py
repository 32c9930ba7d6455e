"""GRPO on a reward model, on rollouts, or on whole episodes. Importing this package imports no torch."""

from sotopia_env.training.grpo.partners import Matchmaker
from sotopia_env.training.grpo.samples import Sample, Utterance

__all__ = ["Matchmaker", "Sample", "Utterance"]
