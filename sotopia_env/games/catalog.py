"""Finding a game by name, generating its scenarios split by split, and storing an instance."""

import copyreg
import dataclasses
import sys
from collections.abc import Mapping
from functools import cache
from random import Random
from typing import Any

from sotopia_env.core.errors import InputError, unknown
from sotopia_env.core.game import Game
from sotopia_env.core.scenario import TENTHS, Scenario
from sotopia_env.core.seeds import derive, digest
from sotopia_env.inputs.locate import USER_MODULE, load_python, plugins

_DRAWS = 2_000

GameClass = type[Game[Any]]


def game_ids() -> dict[str, str]:
    """Every registered name, bare or versioned, with the versioned id that it means."""
    versioned = sorted(plugins("games"), key=lambda id: (len(id), id))
    return {id.rpartition("-v")[0] or id: id for id in versioned} | {id: id for id in versioned}


def find_game(name: str) -> GameClass:
    """The class behind `bargain`, `bargain-v0` or `py:FILE_OR_MODULE:CLASS`."""
    if name.startswith("py:"):
        game = checked_game(load_python(name.removeprefix("py:")))
        # Another process cannot import a user's file by name, so an instance is pickled as it is stored.
        copyreg.pickle(game, lambda instance: (load_game, (dump_game(instance),)))
        return game
    ids = game_ids()
    if name.lower() not in ids:
        raise InputError(unknown("game", name, ids))
    return checked_game(plugins("games")[ids[name.lower()]].load())


def checked_game(found: Any) -> GameClass:
    is_game = isinstance(found, type) and issubclass(found, Game)
    if not (is_game and dataclasses.is_dataclass(found) and hasattr(found, "name") and hasattr(found, "generate")):
        raise InputError(f"{found!r} is not a game. Make it a frozen dataclass of Game, with `name` and `generate`.")
    game: Any = found
    return game  # type: ignore[no-any-return]


def game_id(game: GameClass) -> str:
    return f"{game.name}-v{game.version}"


def generate(game: GameClass, settings: Mapping[str, Any], split: str, seed: int) -> Scenario:
    """The scenario of this seed in this split.

    An instance's split is a hash of its numbers, so no seed, setting or change of names can put it in two.
    """
    rng = Random(derive("scenario", split, seed))
    for _ in range(_DRAWS):
        scenario = game.generate(rng, **settings)
        numbers = digest(scenario.game)
        if TENTHS[int(numbers[:8], 16) % 10] == split:
            # The scenario is new and nobody else's, so it is finished in place: a copy would slow every reset.
            object.__setattr__(scenario, "id", f"{game_id(game)}:{numbers[-12:]}")
            object.__setattr__(scenario, "splits", (split,))
            return scenario
    raise InputError(f"{game_id(game)} gave no {split} scenario in {_DRAWS} draws. Vary more of its fields.")


def dump_game(game: Game[Any]) -> dict[str, Any]:
    """Plain values from which `load_game` rebuilds the instance."""
    return {"name": reference(type(game)), "fields": _adapter(type(game)).dump_python(game, mode="json")}


def load_game(stored: Mapping[str, Any]) -> Game[Any]:
    game: Game[Any] = _adapter(find_game(stored["name"])).validate_python(stored["fields"])
    return game


@cache
def reference(game: GameClass) -> str:
    """The name under which `find_game` finds this class again."""
    point = plugins("games").get(game_id(game))
    if point and point.load() is game:
        return game_id(game)
    file = getattr(sys.modules.get(game.__module__), "__file__", None)
    importable = not game.__module__.startswith(USER_MODULE) and game.__module__ != "__main__"
    return f"py:{game.__module__ if importable or not file else file}:{game.__name__}"


@cache
def _adapter(game: GameClass) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(game)
