"""Shapley values of a noisy game, with error bars. Nothing here knows of dialogue."""
