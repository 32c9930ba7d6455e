"""A very small language model, made on the spot. `play` gives chats, and `tokenizer` and `model` learn from any."""
