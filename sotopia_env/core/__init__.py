"""Immutable values and the pure rules over them. No model, clock, file or global random state is in here."""
