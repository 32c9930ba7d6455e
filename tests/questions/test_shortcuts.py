from random import Random

import pytest

from sotopia_env.questions import shortcuts
from sotopia_env.questions.shortcuts import TRUE_STATE, Shortcut, score_shortcuts, without_story
from sotopia_env.questions.types import Question


def ask(*options, answer=None, id="q", question="Which?", **fields):
    return Question(id=id, question=question, options=options, answer=answer or options[0], **fields)


def scores(questions):
    return {result.name: result for result in score_shortcuts(questions)}


def test_each_rule_picks_what_its_name_says():
    options = ("the cup", "the enormous wardrobe", "the red box", "the old bag", "the jar")
    question = ask(*options, story="The red box is by a bag. That is the end.", tags={TRUE_STATE: "the jar"})
    assert tuple(player(question) for player in shortcuts.RULES.values()) == options


def test_chinese_is_read_without_spaces():
    question = ask("红色盒子", "旧的书包", "抽屉里", story="小明把球放进红色盒子，又移到书包。")
    assert (shortcuts.word_overlap(question), shortcuts.last_mentioned(question)) == ("红色盒子", "旧的书包")


def test_a_trick_that_does_not_apply_gives_no_answer():
    assert set(scores([ask("yes", "no")])) == {"first_option", "longest_option"}
    assert scores([Question(id="open", story="A story.", question="Why?", answer="Because.")]) == {}
    assert scores([Question(id="poll", question="Which?", options=("a", "b"), people=(0.5, 0.5))]) == {}
    assert scores([]) == {}


def test_ties_are_guessed_and_do_not_go_to_one_place():
    picks = [shortcuts.longest_option(ask("box", "bag", id=str(number))) for number in range(400)]
    assert picks.count("box") == pytest.approx(200, abs=40)


def test_the_learner_ties_option_words_to_question_words():
    lessons = [
        ask("sad", "glad", question="After the loss?"),
        ask("sad", "glad", question="After the win?", answer="glad"),
    ]
    player = without_story(lessons)
    assert player(ask("very sad", "very glad", question="And a win?")) == "very glad"
    assert player(ask("very sad", "very glad", question="And a loss?")) == "very sad"


@pytest.mark.parametrize("tell, expected", [("kindly", 1.0), ("", 0.5)])
def test_the_learner_finds_a_planted_word_and_never_learns_its_own_item(tell, expected):
    questions = []
    for number in range(400):
        right = f"{tell} right{number}"
        options = Random(number).sample([right, f"wrong{number}"], 2)
        questions += [ask(*options, answer=right, id=f"{number}{copy}", family=str(number)) for copy in "ab"]
    assert scores(questions)["without_story"].accuracy == pytest.approx(expected, abs=0.06)


def test_a_result_has_its_own_chance_and_counts_whole_families():
    questions = [
        ask("a", "b", family="all right"),
        ask("a", "b", family="all right"),
        ask("a", "b", "c", "d", family="one wrong"),
        ask("a", "b", "c", "d", family="one wrong", answer="b"),
    ]
    assert scores(questions)["first_option"] == Shortcut("first_option", 4, 0.75, 0.375, 0.5)
    assert scores(questions[1:3])["first_option"].family_accuracy is None
