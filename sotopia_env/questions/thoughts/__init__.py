"""What a model thought before it answered: its stages, how sound they are, and what a card says of them."""
