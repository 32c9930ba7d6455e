"""Our own exports, read back as `Episode`s. No code that an export names is run."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sotopia_env.core.episode import COMPLETE, Episode, record
from sotopia_env.core.errors import InputError
from sotopia_env.core.game import Game
from sotopia_env.core.scenario import SPLITS, Scenario
from sotopia_env.games.catalog import build_game, find_game, loaded_games
from sotopia_env.games.stored import stored_game
from sotopia_env.inputs.documents import MEGABYTE, Node
from sotopia_env.scenarios.sequences import Scenarios
from sotopia_env.scenarios.stored import load_stored

MAX_LOG_BYTES = 1024 * MEGABYTE
DEFINITION = "definition"
"""The key of an export's whole scenario."""
_KEYS = {"format", "scenario", "seed", "turns"}


def is_export(value: object) -> bool:
    return isinstance(value, Mapping) and value.keys() >= _KEYS


def read_exports(nodes: Iterable[Node], scenarios: Scenarios | None = None) -> Iterator[Episode]:
    for node in nodes:
        with node.placing_errors():
            episode = from_export(node.value, scenarios)
        yield episode


def from_export(exported: Any, scenarios: Scenarios | None = None) -> Episode:
    """`scenarios` are searched only if the record has no definition. It is checked by playing it through the rules."""
    if not is_export(exported):
        raise InputError("this is no exported episode. Give what `sotopia-env export` or `Episode.to_json()` wrote.")
    try:
        defined = exported.get(DEFINITION)
        episode = Episode.from_json(exported, load_stored(defined, _game) if defined else _find(exported, scenarios))
        _check(episode)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"this episode is not as it was exported ({error!r:.100}). Export it again.") from None
    return episode


def _game(stored: Mapping[str, Any]) -> Game[Any]:
    if not stored["name"].startswith("py:"):
        return build_game(find_game(stored["name"]), stored["fields"])
    loaded = loaded_games(stored["name"])
    return build_game(loaded[0], stored["fields"]) if loaded else stored_game(stored)


def _find(exported: Mapping[str, Any], scenarios: Scenarios | None) -> Scenario:
    name = exported["scenario"]
    if scenarios is None:
        raise InputError(
            f"the episode names its scenario, {name!r:.100}, but does not hold it. "
            "Give the source that was played: read_episodes(FILE, scenario=SOURCE)."
        )
    found = (scenarios.in_split(split).pick(exported["seed"]) for split in SPLITS) if scenarios.endless else scenarios
    for scenario in found:
        if scenario.id == name:
            return scenario
    raise InputError(f"the source has no scenario {name!r:.100}. Give the one that was played, with its settings.")


def _check(episode: Episode) -> None:
    replayed = record(episode.state())
    if not all(isinstance(turn["text"], str) for turn in episode.turns):
        raise ValueError("a turn has no text")
    for agent, credit in (episode.credit or {}).items():
        for position, value in zip(credit["turns"], credit["values"], strict=True) if credit else ():
            if episode.turns[position]["agent"] != agent or not math.isfinite(value):
                raise ValueError(f"the credit of {agent} does not fit its turns")
    if not all(
        reward is None or math.isfinite(reward) for reward in map(episode.rewards.__getitem__, replayed.rewards)
    ):
        raise ValueError("a reward is not finite")
    is_paid = episode.status == COMPLETE and replayed.status == COMPLETE and episode.scenario.game is not None
    if is_paid and replayed.rewards != episode.rewards:
        raise InputError(
            f"episode {episode.id} paid {dict(episode.rewards)}, and its turns now pay {dict(replayed.rewards)}. "
            "Use the game's rules and the export as they were."
        )
