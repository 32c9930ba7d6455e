"""From a run's folder to its card, whatever its kind."""

from sotopia_env.cards.episodes import episode_card
from sotopia_env.core.errors import InputError
from sotopia_env.display.card import Card
from sotopia_env.questions.card import question_card
from sotopia_env.questions.records import holds_answers, stored_answers
from sotopia_env.runs.records import EPISODE, Folder, run_settings
from sotopia_env.runs.store import Store

QUESTIONS, EPISODES = "questions", "episodes"
_READ_BY = {
    "audit": "Repeat its `sotopia-env audit` command to see its figures again. No stored rating is paid for twice.",
    "learn": "What it learned is in its pool: run `sotopia-env scaffold show POOL`, or `scaffold export POOL`.",
    "refer": "Repeat its `sotopia-env refer` command for the tables, or call sotopia_env.referential.read_plays.",
}


def card(folder: Folder) -> Card:
    """What a run's scores support, what they cannot show, and the figures behind them. No model is called."""
    with Store(folder) as store:
        if kind_of(store) == QUESTIONS:
            return question_card(store, list(stored_answers(store)))
        return episode_card(store)


def kind_of(store: Store) -> str:
    if holds_answers(store):
        return QUESTIONS
    if store.note("episodes") is None and not store.count(EPISODE):
        command = run_settings(store)["command"]
        mend = _READ_BY.get(command, "Give the --out of eval, run, tournament, import or judge.")
        raise InputError(f"{store.folder} holds the work of `{command}`, and no episodes or answers. {mend}")
    return EPISODES
