"""A game as arrays and numbered moves, for RL libraries that do not deal in text."""
