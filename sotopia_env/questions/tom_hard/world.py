"""Who saw and heard what, and so who believes what. It knows nothing of wording."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Event:
    """A topic is shown, or said, to have a value."""

    topic: str
    value: str
    witnesses: frozenset[str]
    """They take it in together, and each knows that the others do."""
    spies: frozenset[str] = frozenset()
    """They take it in too, and see the witnesses, but nobody knows of them."""
    speaker: str | None = None

    def reaches(self, chain: tuple[str, ...]) -> bool:
        """Whether the first of the chain thinks that the second thinks ... that the last took this in."""
        if chain == (self.speaker,):  # nobody is taken in by their own words
            return False
        return chain[0] in self.witnesses | self.spies and self.witnesses.issuperset(chain[1:])


@dataclass(slots=True)
class World:
    """One room, and all that has happened so far. Most stories have one topic, which needs no name."""

    present: set[str] = field(default_factory=set)
    spies: set[str] = field(default_factory=set)
    facts: dict[str, str] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)

    def enter(self, people: Iterable[str]) -> None:
        self.present.update(people)

    def leave(self, person: str) -> None:
        self.present.discard(person)
        self.spies.discard(person)

    def spy(self, person: str) -> None:
        self.present.discard(person)
        self.spies.add(person)

    def happen(self, value: str, topic: str = "") -> None:
        """The fact changes, in sight of whoever is in the room or spying on it."""
        self.facts[topic] = value
        self.events.append(Event(topic, value, frozenset(self.present), frozenset(self.spies)))

    def glimpse(self, person: str, value: str) -> None:
        """At some earlier time, one person alone saw this."""
        self.events.append(Event("", value, frozenset({person})))

    def convince(self, speaker: str, hearer: str, value: str) -> None:
        """In private, and whether it is true or not."""
        self.events.append(Event("", value, frozenset({speaker, hearer}), speaker=speaker))

    def fact(self, topic: str = "") -> str:
        return self.facts[topic]

    def belief(self, *chain: str, topic: str = "") -> str | None:
        """What the first thinks that the second thinks ... the value is. None if they have no idea."""
        shared = (event for event in reversed(self.events) if event.topic == topic and event.reaches(chain))
        return next((event.value for event in shared), None)

    def knows(self, *chain: str) -> bool:
        return self.belief(*chain) == self.fact()
