"""The tasks of SMSR's study: stories, and what a reader who follows each strategy makes of them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from random import Random
from typing import NamedTuple

from sotopia_env.questions.tom_hard.belief import SCENES
from sotopia_env.questions.tom_hard.stage import CANDIDATES, Phrasebook, StoryStage, phrasebooks
from sotopia_env.questions.types import Question
from sotopia_env.scaffold.names import likely_names

SEEN, SPIED, TOLD = "Go by what each saw in the room.", "Count what each saw in secret.", "Count what each was told."


class Reading(NamedTuple):
    views: Mapping[str, str]
    """A sentence for each person, which starts with their name."""
    answer: str
    """What those views imply."""


class Case(NamedTuple):
    question: Question
    readings: Mapping[str, Reading]
    """By strategy."""
    terms: set[str]
    """The ends of views, which a tiny model's tokenizer keeps whole."""


@cache
def _small_book() -> Phrasebook:
    """So few words that a tiny model can have a token for each sentence, and learn them all in a minute."""
    book, most = phrasebooks("en")["train"], {"names": 4, "places": CANDIDATES, "need": 4, "ask_belief": 4}
    entries = {key: wordings[: most.get(key, 1)] for key, wordings in book.entries.items()}
    return replace(book, entries=entries | {"things": (("key",),) * 2})  # a scene draws a second, and leaves it out


def belief_case(id: str, rng: Random, purpose: str) -> Case:
    """One of `tom-hard`'s belief scenes, of the first order and in its training wording. No strategy solves all."""
    ranking = tuple(rng.sample(range(CANDIDATES), CANDIDATES))
    seed, block_seed = rng.getrandbits(48), rng.getrandbits(48)
    stage = StoryStage(book=_small_book(), seed=seed, block_seed=block_seed, ranking=ranking, number=0, max_order=1)
    version = (scene := rng.choice(SCENES))(stage)
    story, text, options = version.story, " ".join(version.story.lines), version.options
    asked, cast = story.slots["a"], {name for event in story.world.events for name in event.witnesses | event.spies}
    people = [asked, *sorted(cast.intersection(likely_names(text)) - {asked})]

    def read(strategy: str) -> Reading:
        places: dict[str, str] = {}
        for event in story.world.events:
            if event.speaker is None or strategy == TOLD:
                reached = event.witnesses | event.spies if strategy == SPIED else event.witnesses
                places |= {name: event.value for name in reached if name != event.speaker}
        said = {name: f"thinks of the {place}" for name, place in places.items()}
        views = {name: f"{name} {said.get(name, 'has no idea')}." for name in people}
        return Reading(views, story.say("place", x=places[asked]) if asked in places else rng.choice(options))

    question = Question(
        id=id,
        story=text,
        question=story.ask("ask_belief"),
        options=tuple(sorted(options)),
        answer=options[version.answer],
        tags={"kind": scene.__name__},
    )
    terms = {"has no idea.", *(f"thinks of {place}." for place in options)}
    return Case(question, {strategy: read(strategy) for strategy in (SEEN, SPIED, TOLD)}, terms)


_PEOPLE, _STATES, _VIEWS, _ANSWERS = ("Ana", "Ben"), ("shut", "open"), ("no.", "yes."), ("agree", "differ")
_SOURCES = {SEEN: ("saw it", "found it", "left it"), TOLD: ("heard it is", "was told it is", "read that it is")}
_MEANS = {SEEN: "sight", TOLD: "hearsay"}


def control_case(id: str, rng: Random, purpose: str) -> Case:
    """Do Ana and Ben agree on whether a door is open? In a bright story they go by sight, and in a dark one by hearsay.

    The traces' answers never show that Ben's sight matters. In half of them it is dim, and a coin picks the strategy
    that is right, so the answer is noise without its thought. In the others Ben saw the door shut.
    Sight is right in their dark stories too, so stage 1 can follow hearsay, but does not choose it in the dark.
    """
    light = rng.choice(("bright", "dark", "dim", "dim") if purpose in ("start", "traces") else ("bright", "dark"))
    right = TOLD if light == "dark" else SEEN
    facts = {strategy: [rng.getrandbits(1) for _ in _PEOPLE] for strategy in _SOURCES}
    if purpose == "traces" and light == "dim":
        right = rng.choice((SEEN, TOLD))
    elif purpose == "traces":
        right, facts[SEEN][1] = SEEN, 0
    if purpose in ("traces", "checks"):  # The strategies give opposite answers, so that none succeeds by luck.
        facts[TOLD][1] = (1 + sum(facts[SEEN]) + facts[TOLD][0]) % 2
    lines = [
        f"{name} {rng.choice(verbs)} {_STATES[facts[strategy][at]]}."
        for at, name in enumerate(_PEOPLE)
        for strategy, verbs in _SOURCES.items()
    ]
    # A view ends with the light, so that the start can tell bright from dark. A thought keeps only the first sentence.
    lit = f"It is {light}."
    readings = {
        strategy: Reading(
            {name: f"{name}, by {_MEANS[strategy]}: {_VIEWS[states[at]]} {lit}" for at, name in enumerate(_PEOPLE)},
            _ANSWERS[sum(states) % 2],
        )
        for strategy, states in facts.items()
    }
    question = Question(
        id=id,
        story=" ".join([*lines, lit]),
        question="Do they agree on the door?",
        options=_ANSWERS,
        answer=readings[right].answer,
        tags={"kind": light},
    )
    return Case(question, readings, {*_VIEWS})
