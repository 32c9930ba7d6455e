"""SAVOIR's whole recipe as one resumable call: play, credit, SFT, reward model, GRPO and evaluation."""
