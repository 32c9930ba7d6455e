import pytest

from sotopia_env import InputError
from sotopia_env.questions import Question
from sotopia_env.training.exams import Quiz
from sotopia_env.training.stages import Stages


def test_an_exam_refuses_a_question_that_cannot_be_marked(tmp_path):
    unmarked = [Question(id="why", question="Why?", answer="Because.")]
    with pytest.raises(InputError, match="'why' lacks"):
        Quiz(Stages(tmp_path, False), unmarked, None, None)
