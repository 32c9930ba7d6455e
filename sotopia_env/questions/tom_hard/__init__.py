"""`tom-hard`: generated questions about minds, in families that no shortcut answers whole."""

from sotopia_env.questions.tom_hard.sets import generate

__all__ = ["generate"]
