"""The scenarios in a file or a folder, in this package's format or in SOTOPIA's."""

from pathlib import Path

from sotopia_env.core.errors import InputError
from sotopia_env.core.scenario import Scenario
from sotopia_env.inputs.documents import Node, read_document
from sotopia_env.scenarios import sotopia
from sotopia_env.scenarios.schema import read_scenarios

SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".ndjson")


def read_path(path: Path) -> tuple[Scenario, ...]:
    """A folder is read without its subfolders, in the order of its files' names."""
    try:
        folder = path if path.is_dir() else None
        files = _documents_in(folder) if folder else [path]
    except OSError as error:
        raise InputError(f"{path!s:.300}: it cannot be read ({error.strerror}). Check the path.") from None
    if not files:
        raise InputError(f"{path}: the folder has no scenario files. Their names end in {', '.join(SUFFIXES)}.")
    records = _records(files)
    profiles = sotopia.find_profiles(records)
    if any(profiles):
        return sotopia.read_pairings(profiles, path, (folder or path.parent) / "env_ids.txt")
    # A file that is named alone plays as it does within its folder.
    casts = [] if folder else [path.with_name(f"cast{suffix}") for suffix in SUFFIXES]
    scenarios = read_scenarios(records, _records([cast for cast in casts if cast != path and cast.is_file()]))
    if not scenarios:
        raise InputError(f"{path}: there is no scenario here. Write one with an id, a setting and characters.")
    return scenarios


def _documents_in(folder: Path) -> list[Path]:
    named = (file for file in folder.iterdir() if file.suffix.lower() in SUFFIXES and not file.name.startswith("."))
    return sorted((file for file in named if not file.is_dir()), key=lambda file: file.name)


def _records(files: list[Path]) -> list[Node]:
    return [record for file in files for record in read_document(file).records()]
