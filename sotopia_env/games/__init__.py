"""Games: typed moves and computed payoffs, generated without end from a seed."""
