"""Names for the parties of generated games."""

from random import Random

NAMES = (
    "Ada", "Ben", "Chen", "Dara", "Eli", "Fay", "Gus", "Hana", "Ivan", "Jin", "Kofi", "Lena", "Mia",
    "Noor", "Omar", "Pia", "Quinn", "Ravi", "Sam", "Tara", "Uma", "Vera", "Wen", "Xavi", "Yuki", "Zoe",
)  # fmt: skip


def pick_names(rng: Random, count: int) -> list[str]:
    return rng.sample(NAMES, count)
