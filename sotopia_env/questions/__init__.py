"""Questions about minds and meanings: reading them, generating them, and scoring a model on them."""
