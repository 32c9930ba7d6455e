"""From a run's folder to its card, whatever its kind."""

from sotopia_env.cards.episodes import episode_card
from sotopia_env.display.card import Card
from sotopia_env.questions.card import question_card
from sotopia_env.questions.records import holds_answers, stored_answers
from sotopia_env.runs.records import Folder, require_episodes
from sotopia_env.runs.store import Store

QUESTIONS, EPISODES = "questions", "episodes"


def card(folder: Folder) -> Card:
    """What a run's scores support, what they cannot show, and the figures behind them. No model is called."""
    with Store(folder) as store:
        if kind_of(store) == QUESTIONS:
            return question_card(store, list(stored_answers(store)))
        return episode_card(store)


def kind_of(store: Store) -> str:
    if holds_answers(store):
        return QUESTIONS
    require_episodes(store)
    return EPISODES
