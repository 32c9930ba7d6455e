"""The one question type, which every reader and generator makes and every scorer and trainer takes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import overload

from sotopia_env.core.errors import InputError
from sotopia_env.core.seeds import digest
from sotopia_env.inputs.splits import HELD_OUT

ORIGINAL = "original"
MAX_OPTIONS = 26


@dataclass(frozen=True, slots=True)
class Truth:
    """The ground truth of a generated item, as short sentences in the item's language."""

    cues: tuple[str, ...]
    """The sentences of the story that decide the answer, word for word."""
    states: tuple[str, ...]
    """What the characters therefore believe, know, want or feel."""
    goals: tuple[str, ...]
    """What the character in question is after."""
    false_cues: tuple[str, ...] = ()
    """Sentences that would fit the story but are not in it."""
    false_states: tuple[str, ...] = ()
    false_goals: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Question:
    id: str
    story: str = ""
    images: tuple[str, ...] = ()
    """URLs, as in a scenario."""
    question: str
    options: tuple[str, ...] = ()
    """Without letters. There are none if the question is open-ended."""
    answer: str | None = None
    """The gold answer's text, which is one of the options if there are any."""
    people: tuple[float, ...] = ()
    """The share of people who chose each option."""
    ability: str = ""
    language: str = "en"
    family: str = ""
    """Variants of one item share this, and are scored as a whole."""
    variant: str = ORIGINAL
    """Its place in the family, such as original, paraphrase, names, shuffled, distractor, flipped or decision."""
    cluster_id: str = ""
    """Joins questions that are not independent though they share no story or family, such as translations."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """Further subgroups, such as the order of a belief."""
    evaluation_only: bool = False
    truth: Truth | None = None

    def __post_init__(self) -> None:
        if problem := self._problem():
            raise InputError(f"question {self.id!r}: {problem}")

    @property
    def cluster(self) -> str:
        """The independent unit for intervals. After `join_clusters`, all related questions share it."""
        return self.cluster_id or self.family or self.story_id or self.id

    @property
    def content(self) -> str:
        """A digest of what is asked and what is right, by which the answers of two runs are paired."""
        return digest(self.story, self.images, self.question, self.options, self.answer, self.people)

    @property
    def story_id(self) -> str:
        return digest(self.story, self.images) if self.story or self.images else ""

    def _problem(self) -> str | None:
        if not self.question.strip():
            return "the question is empty. Write one."
        if len(self.options) == 1 or len(self.options) > MAX_OPTIONS:
            return f"it has {len(self.options)} option(s). Give 2 to {MAX_OPTIONS}, or none for an open question."
        if self.answer is None and not self.people:
            return "it has no answer. Give the gold answer, or the share of people who chose each option."
        if self.options and self.answer is not None and self.answer not in self.options:
            return f"the answer {self.answer!r:.80} is none of its options. Give the text of one."
        if self.people and (len(self.people) != len(self.options) or min(self.people) < 0):
            return f"it has {len(self.people)} shares for {len(self.options)} options. Give one of 0 or more for each."
        if self.people and not abs(sum(self.people) - 1) < 1e-6:
            return f"people's shares sum to {sum(self.people):g}. Make them sum to 1."
        return None


@dataclass(frozen=True)
class Questions(Sequence[Question]):
    """A set of questions, and what a report card says of it."""

    name: str
    items: tuple[Question, ...]
    claim: str = ""
    """What a score on this set supports, as a sentence."""
    limits: tuple[str, ...] = ()
    """What such a score cannot show, and faults found in the set itself."""

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Question]:
        return iter(self.items)

    @overload
    def __getitem__(self, index: int) -> Question: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Question]: ...
    def __getitem__(self, index: int | slice) -> Question | Sequence[Question]:
        return self.items[index]


def require_trainable(questions: Sequence[Question]) -> None:
    """Every trainer, and the experience pool, calls this before it learns from questions."""
    held = [question.id for question in questions if question.evaluation_only or question.tags.get("split") in HELD_OUT]
    if held:
        raise InputError(
            f"{len(held)} of the questions, such as {held[0]!r}, are for evaluation only, and nothing may learn from "
            "them. Use a train split, or another set."
        )


def without_clusters(questions: Questions, clusters: set[str]) -> Questions:
    return replace(questions, items=tuple(each for each in questions if each.cluster not in clusters))
