"""SAVOIR: Shapley credit for each utterance."""
