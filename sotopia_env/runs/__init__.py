"""Playing many episodes: the runner and its store."""
