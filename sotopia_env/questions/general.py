"""`general`: everyday facts with nothing social in them, for seeing whether training has damaged a model."""

from collections.abc import Mapping
from pathlib import Path

from sotopia_env.core.errors import InputError
from sotopia_env.questions.types import Question, Questions

NAME = "general"
CLAIM = "A fall after training shows that a model has lost some everyday knowledge, or the knack of choosing an option."
LIMITS = ("These are 64 easy, model-written facts. They show gross damage, and are no measure of general ability.",)


def generate(
    settings: Mapping[str, str], *, split: str | None, language: str | None, items: int | None, seed: int
) -> Questions:
    """Each fact comes three times, with its answer in each place."""
    if settings or split not in (None, "test") or language not in (None, "en"):
        raise InputError("general is one English test set, with no settings. Name no other split or language.")
    questions: list[Question] = []
    for number, line in enumerate(Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()):
        text, *options = line.split("|")
        if items is None or len(questions) < items:
            questions += [
                Question(
                    id=f"general/{number}/{turn}",
                    question=text,
                    options=(*options[turn:], *options[:turn]),
                    answer=options[0],
                    family=f"general/{number}",
                    variant="shuffled" if turn else "original",
                    evaluation_only=True,
                )
                for turn in range(len(options))
            ]
    return Questions(NAME, tuple(questions), CLAIM, LIMITS)
