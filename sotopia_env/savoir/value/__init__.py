"""A learned value function, which gives Shapley credit with no rollout."""
