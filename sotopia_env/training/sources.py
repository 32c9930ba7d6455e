"""From a trainer's arguments to its set, its model and its options."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sotopia_env.core.errors import InputError
from sotopia_env.runs import store
from sotopia_env.runs.records import Folder
from sotopia_env.training import rows
from sotopia_env.training.rows import TrainingSet
from sotopia_env.training.sets import training_set
from sotopia_env.training.tuning import Base, Tuning
from sotopia_env.training.turns import Runs, folders_of

Source = Runs | TrainingSet
"""One or more runs, a saved set, a JSON Lines file of rows, or a set in hand."""

_FILTERS = inspect.signature(training_set).parameters.keys() - {"runs", "kind"}


def prepare(source: Source, kind: str, model: Folder, options: Mapping[str, Any]) -> tuple[TrainingSet, Base, Tuning]:
    """`options` mixes the keywords of `training_set` with the fields of `Tuning`. None stands for a default."""
    given = {name: value for name, value in options.items() if value is not None}
    filters = {name: given.pop(name) for name in given.keys() & _FILTERS}
    tuning, base = Tuning.of(given), Base.of(model)
    if not isinstance(source, TrainingSet):
        first, *others = folders_of(source)
        if others or not _is_saved(Path(first).expanduser()):
            filters.setdefault("prompt", base.prompt or "full")
            return training_set([first, *others], kind, **filters), base, tuning
        source = TrainingSet.load(first, kind)
    if source.kind != kind:
        raise InputError(f"this is a {source.kind} set, and the trainer needs a {kind} set. Make one of that kind.")
    for name in sorted(filters):
        if (name, filters[name]) != ("prompt", source.prompt):
            raise InputError(f"{name} chooses rows from runs, and this set is already made. Give it when you make it.")
    if not source.train:
        raise rows.nothing_left({})
    return source, base, tuning


def _is_saved(path: Path) -> bool:
    return (path / rows.FILE).is_file() or (path.is_file() and path.name != store.FILE)
