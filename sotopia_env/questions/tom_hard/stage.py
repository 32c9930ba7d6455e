"""What a scene is given, and what it gives back.

A scene has three candidate answers and can make any of them the right one, by a small change to its story. Three
families in a row form a block: they share their question and options, and each makes a different option right. So
whatever a player likes about an option, be it its place, length or wording, it is right once in the three.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from string import Template
from typing import TypeVar

from sotopia_env.core.seeds import derive
from sotopia_env.questions.tom_hard.phrasebook import Phrasebook, Wording

CANDIDATES = 3
LARGEST_CAST = 6

T = TypeVar("T")


@dataclass(frozen=True, slots=True, kw_only=True)
class Stage:
    """Every choice is derived from a label, so a variant differs from its original only where it is meant to.

    A `shared` choice is the same throughout the block. Whatever a shortcut could go by must be one.
    """

    book: Phrasebook
    seed: int
    block_seed: int
    ranking: tuple[int, ...]
    """The candidates: the right one, the one that the flipped variant makes right, and the third."""
    number: int
    """How many families of this ability came before."""
    max_order: int
    reworded: bool = False
    renamed: bool = False

    @property
    def target(self) -> int:
        return self.ranking[0]

    def draw(self, label: str, count: int, *, shared: bool = False) -> int:
        return derive(self.block_seed if shared else self.seed, label) % count

    def shuffle(self, label: str, values: Sequence[T], *, shared: bool = False) -> list[T]:
        return Random(derive(self.block_seed if shared else self.seed, label)).sample(values, len(values))

    def order(self, highest: int) -> int:
        """Each order of belief in turn."""
        return 1 + self.number % min(highest, self.max_order)

    def deal(self, winner: T, *others: T) -> list[T]:
        """A role for each candidate. The flipped variant swaps two of them."""
        roles = [winner, *self.shuffle("roles", others)]
        return [roles[self.ranking.index(candidate)] for candidate in range(CANDIDATES)]

    def rows(self, key: str, count: int, *, shared: bool = False) -> list[Wording]:
        """Subject matter, which a paraphrase leaves as it is."""
        return self.shuffle(key, self.book.entries[key], shared=shared)[:count]

    def nouns(self, key: str, count: int, *, shared: bool = False) -> list[str]:
        return [noun for (noun,) in self.rows(key, count, shared=shared)]

    def people(self, count: int) -> list[str]:
        return self.nouns("names", 2 * LARGEST_CAST, shared=True)[LARGEST_CAST * self.renamed :][:count]

    def labels(self, key: str, **slots: str) -> list[str]:
        """Three options that are phrases and not things in the story."""
        return [fill(label, **slots) for label in self.rows(key, 1, shared=True)[0]]

    def wording(self, key: str, *, shared: bool = False) -> Wording:
        """One way to say a thing. A paraphrase takes the next."""
        wordings = self.book.entries[key]
        return wordings[(self.draw(key, len(wordings), shared=shared) + self.reworded) % len(wordings)]


def fill(template: str, /, **slots: str) -> str:
    return " ".join(Template(template).substitute(slots).split())


@dataclass(frozen=True, slots=True)
class Cue:
    """A sentence that decides the answer, and a like one that is not in the story."""

    line: str
    corruption: str | None = None
    """None for the sentence that the flipped variant changes, which is corrupted by that very change."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    """One telling of a scene. Answers are places in `options`, and equally in `actions`."""

    lines: Sequence[str]
    question: str
    options: Sequence[str]
    answer: int
    true_state: int | None = None
    """The answer if everybody knew the facts and said what they meant, where there is one."""
    decision: str
    actions: Sequence[str] = ()
    """The options of the decision, if they are not those of the question."""
    aside: str
    """A sentence for the distractor variant that changes nothing, about an option if the story names them."""
    order: int = 1
    cues: Sequence[Cue]
    state: str
    goal: str
    false_goal: str | None = None
    """Needed only if all tellings of the scene have the same goal."""


@dataclass(frozen=True, slots=True)
class Scene:
    kind: str
    tell: Callable[[Stage], Draft]
    lowest_order: int = 1
