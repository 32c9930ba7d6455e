"""A very small language model, made on the spot. `play` gives lessons, and `teach` makes a model of any lessons."""
