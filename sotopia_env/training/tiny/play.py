"""Mediocre play of a game, as the chats that its players would be sent."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from random import Random

from sotopia_env.agents.prompt import Style, chat
from sotopia_env.agents.scripted import mediocre_player
from sotopia_env.core import rules
from sotopia_env.core.action import as_action
from sotopia_env.core.observation import Observation, observe
from sotopia_env.core.seeds import derive
from sotopia_env.models.types import Message
from sotopia_env.runs.records import cluster_of
from sotopia_env.scenarios.sequences import Scenarios

SKILLS = (0.1, 0.2, 0.3, 0.4, 0.9)
"""Each seat of an episode draws one. The rare good player shows the late positions that poor play never reaches."""


@dataclass
class Corpus:
    chats: list[list[Message]] = field(default_factory=list)
    """Each ends with a reply."""
    terms: set[str] = field(default_factory=set)
    """The words that a player must be able to copy, such as names and the values of moves."""
    clusters: set[str] = field(default_factory=set)


def mediocre_play(scenarios: Scenarios, style: Style, characters: int, seed: int, max_turns: int | None) -> Corpus:
    """Plays until the chats have this many characters, so that long games and short ones take a like time."""
    corpus = Corpus()
    for index in itertools.count():
        scenario, rng = scenarios.for_episode(derive("tiny", seed), index), Random(derive("skills", seed, index))
        players = [mediocre_player(rng.choice(SKILLS)) for _ in scenario.characters]
        state = rules.start(scenario, derive("tiny", seed, index), max_turns)
        while not state.stop_reason:
            state = rules.step(state, as_action(players[state.seat](observe(state, state.seat))))
        corpus.clusters.add(cluster_of(scenario))
        for seat in sorted({turn.seat for turn in state.turns}):
            observation = observe(state, seat) | {"images": []}
            corpus.chats.append(chat(observation, style)[:-1])
            corpus.terms.update(_terms(observation))
            characters -= sum(len(message["content"]) for message in corpus.chats[-1])
        if characters <= 0:
            break
    return corpus


def _terms(observation: Observation) -> Iterator[str]:
    # A string at the top of a view tends to be a role or a phase, which nobody copies.
    listed = [value for value in observation["game"].values() if isinstance(value, list)]
    return _strings([observation["names"], observation["move_fields"], listed])


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (Mapping, list, tuple)):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _strings(inner)
