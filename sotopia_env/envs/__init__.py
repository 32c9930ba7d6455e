"""PettingZoo and Gymnasium views of the rules."""
