"""From a run's folder to its card, whatever its kind."""

from sotopia_env.cards.episodes import episode_card
from sotopia_env.core.errors import InputError
from sotopia_env.display.card import Card
from sotopia_env.questions.card import question_card
from sotopia_env.questions.records import holds_answers, stored_answers
from sotopia_env.runs.records import Folder, run_settings
from sotopia_env.runs.store import Store

QUESTIONS, EPISODES = "questions", "episodes"
_PLAYED = ("run", "tournament", "import", "judge")


def card(folder: Folder) -> Card:
    """What a run's scores support, what they cannot show, and the figures behind them. No model is called."""
    with Store(folder) as store:
        return card_of(store)


def card_of(store: Store) -> Card:
    return question_card(store, list(stored_answers(store))) if kind_of(store) == QUESTIONS else episode_card(store)


def kind_of(store: Store) -> str:
    if holds_answers(store):
        return QUESTIONS
    if (command := run_settings(store)["command"]) not in _PLAYED:
        raise InputError(
            f"{store.folder} holds the work of `{command}`, and no scores of a player or a model. "
            f"Give the --out of eval, {', '.join(_PLAYED[:-1])} or {_PLAYED[-1]}."
        )
    return EPISODES
