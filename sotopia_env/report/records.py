"""Any run's results as plain values."""

from collections.abc import Iterator
from typing import Any

from sotopia_env.cards.runs import QUESTIONS, kind_of
from sotopia_env.questions.records import ANSWER
from sotopia_env.runs import records
from sotopia_env.runs.records import Folder
from sotopia_env.runs.store import Store


def export(folder: Folder) -> Iterator[dict[str, Any]]:
    """A run's episodes, or its answers each with its whole question, in order."""
    with Store(folder) as store:
        yield from store.results(ANSWER) if kind_of(store) == QUESTIONS else records.export(folder)
