"""Social-R1: a warm start on true reasoning, then GRPO on process rewards."""
