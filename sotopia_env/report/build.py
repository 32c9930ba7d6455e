"""From a run's folder to its report."""

import secrets
from collections.abc import Callable
from pathlib import Path

from sotopia_env.core.errors import InputError
from sotopia_env.report.blocks import Page
from sotopia_env.report.page import html
from sotopia_env.report.provenance import first_settings
from sotopia_env.report.questions import questions_page
from sotopia_env.report.runs import run_page
from sotopia_env.report.tournaments import tournament_page
from sotopia_env.runs.records import Folder
from sotopia_env.runs.store import Store

FILE = "report.html"
PAGES: dict[str, Callable[[Store], Page]] = {
    "run": run_page,
    "demo": run_page,
    "import": run_page,
    "tournament": tournament_page,
    "eval": questions_page,
}
"""By the command that made the run. One that was judged again keeps its kind of page."""


def report(folder: Folder, out: Folder | None = None) -> Path:
    """Write a run's report as one HTML file, by default `report.html` in its folder, and return the path."""
    with Store(folder) as store:
        path = store.folder / FILE if out is None else Path(out)
        if path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{path} is not the name of an HTML file. Give one such as {FILE}.")
        command = first_settings(store)["command"]
        if command not in PAGES:
            raise InputError(f"{store.folder} is a run of `{command}`. Only these have a report: {', '.join(PAGES)}.")
        _write(path, html(PAGES[command](store)))
    return path


def _write(path: Path, text: str) -> None:
    """Whole or not at all, so that a failure spoils no earlier report."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8", newline="\n")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Name another file with --out.") from None
