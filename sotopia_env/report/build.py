"""From a run's folder to its report."""

import secrets
from pathlib import Path

from sotopia_env.cards.runs import kind_of
from sotopia_env.core.errors import InputError
from sotopia_env.inputs.paths import Folder, expanded
from sotopia_env.questions.task import Evaluation
from sotopia_env.report.page import html
from sotopia_env.report.questions import questions_page
from sotopia_env.report.runs import run_page
from sotopia_env.report.tasks import task_page
from sotopia_env.report.tournaments import tournament_page
from sotopia_env.report.training import training_page
from sotopia_env.runs.episodes import EpisodeTask
from sotopia_env.runs.log import RunLog
from sotopia_env.tournament.standings import is_tournament
from sotopia_env.training.output import read_record

FILE = "report.html"


def report(folder: Folder, out: Folder | None = None) -> Path:
    """Write a run's report as one HTML file, and return its path.

    Args:
        folder: The `out` of any task or trainer.
        out: The file. The default is `report.html` in the folder.
    """
    if out is not None and expanded(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{expanded(out)} is not the name of an HTML file. Give one such as {FILE}.")
    if record := read_record(trained := expanded(folder)):
        return _write(expanded(out or trained / FILE), html(training_page(trained, record)))
    with RunLog(folder) as log:
        pages = {EpisodeTask: tournament_page if is_tournament(log) else run_page, Evaluation: questions_page}
        page = pages.get(kind_of(log), task_page)
        return _write(expanded(out or log.folder / FILE), html(page(log)))


def _write(path: Path, text: str) -> Path:
    """Write atomically, so that a failure leaves an earlier report as it was."""
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary.write_text(text, encoding="utf-8", newline="\n")
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Name another file with --out.") from None
    return path
