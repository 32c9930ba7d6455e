"""A pool at one moment, frozen: what an agent retrieves from. It never changes, so a run can name it by its content."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sotopia_env.agents.case import Case, text_of
from sotopia_env.core.seeds import digest
from sotopia_env.models.model import Model

Vectors = NDArray[np.float32]

DIVERSITY = 0.3
"""What likeness to a template that is already chosen takes from a score."""
_CANDIDATES = 64
_SITUATION = 1000  # characters; the default embedder reads little more


@dataclass(frozen=True, slots=True)
class Template:
    id: str
    kind: str
    text: str
    wins: int = 0
    uses: int = 0

    @property
    def weight(self) -> float:
        """Its rate of success, drawn towards a half while it has had few uses."""
        return (self.wins + 1) / (self.uses + 2)


@dataclass(frozen=True, eq=False)
class Shelf:
    """The templates of one kind. `keys` embed the cases that each came from, and `meanings` their own texts."""

    templates: Sequence[Template]
    keys: Vectors
    meanings: Vectors

    @cached_property
    def _weights(self) -> Vectors:
        return np.array([template.weight for template in self.templates], np.float32)

    def retrieve(self, query: Sequence[float], count: int) -> list[Template]:
        """The best by likeness times weight, each unlike those before it (maximal marginal relevance)."""
        if not self.templates:
            return []
        # Cosines are moved into 0 to 1, so that a better record never lowers a score.
        scores = (1 + self.keys @ np.asarray(query, np.float32)) ** 2 / 4 * self._weights
        width = min(len(scores), max(count, _CANDIDATES))
        near = np.sort(np.argpartition(-scores, width - 1)[:width])
        scores, meanings = scores[near] / max(scores.max(), 1e-9), self.meanings[near]
        likeness, chosen = np.zeros(width, np.float32), []
        for _ in range(min(count, width)):
            chosen.append(best := int(np.argmax(scores - DIVERSITY * likeness)))
            scores[best], likeness = -np.inf, np.maximum(likeness, meanings @ meanings[best])
        return [self.templates[near[place]] for place in chosen]


@dataclass(frozen=True, eq=False)
class Memory:
    embedder: Model
    reasoning: Shelf
    roles: Shelf

    @cached_property
    def content(self) -> str:
        shelves = (self.reasoning, self.roles)
        return digest(self.embedder.name, *((shelf.templates, shelf.keys.tobytes()) for shelf in shelves))


def situation(case: Case) -> str:
    """The text that a case is matched by: the end of what the decider has read."""
    return "\n".join(map(text_of, case.messages))[-_SITUATION:]
