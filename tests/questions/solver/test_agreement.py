import pytest

from sotopia_env.questions import load_questions
from tests.questions.solver.minds import solve
from tests.questions.solver.reading import UnclearError

PLACES = ("the box", "the tin", "the bag")
START = "Ana, Ben and Joe are in the hall. Ana puts the key in the box."
SPIED = f"{START} Ben leaves but, unseen, keeps watching from outside. Ana moves the key to the tin."
LIED = f"{START} Ben leaves. Ana privately convinces Ben that the key is in the bag."


@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("split", ["train", "validation", "test"])
def test_the_solver_agrees_with_every_belief_and_knowledge_answer(split, language):
    questions = load_questions("tom-hard?abilities=belief,knowledge", split=split, language=language, items=700, seed=0)
    assert len(questions) == 700
    assert [each for each in questions if solve(each.story, each.question, each.options, language) != each.answer] == []


@pytest.mark.parametrize(
    ("story", "minds", "answer"),
    [
        (SPIED, "Ben think", "the tin"),
        (SPIED, "Ben think Joe thinks", "the tin"),
        (SPIED, "Joe think Ben thinks", "the box"),
        (LIED, "Ana think", "the box"),
        (LIED, "Ana think Ben thinks", "the bag"),
        (LIED, "Ben think Ana thinks", "the bag"),
        (LIED, "Joe think Ben thinks", "the box"),
    ],
)
def test_the_solver_answers_stories_worked_by_hand(story, minds, answer):
    assert solve(story, f"Where does {minds} the key is?", PLACES, "en") == answer


@pytest.mark.parametrize(
    ("story", "complaint"),
    [
        (f"{START} Ben shuts his eyes.", "0 readings"),
        (f"{START} Ana leaves. Ana moves the key to the tin.", "cannot happen"),
        (f"{START} Ana puts the pen in the tin.", "not about one thing"),
        (START, "2 of .* fit"),
    ],
)
def test_the_solver_never_guesses(story, complaint):
    with pytest.raises(UnclearError, match=complaint):
        solve(story, "Who, besides Ana, knows where the key is?", ("Ben", "Joe"), "en")
