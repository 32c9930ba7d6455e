from statistics import fmean
from types import SimpleNamespace

import pytest

import sotopia_env
from sotopia_env import InputError
from sotopia_env.models.model import load_model
from sotopia_env.questions import evaluate, load_questions
from sotopia_env.questions.card import reasoning_tables
from sotopia_env.questions.records import Answer
from sotopia_env.questions.thoughts import sentences, split_reply, true_reply, true_stages, words, write_thought
from sotopia_env.questions.tom_hard.stage import phrasebooks
from sotopia_env.reasoning import (
    SocialReward,
    content_reward,
    format_reward,
    length_reward,
    outcome_reward,
    repetition_reward,
    reward_rows,
    structure_reward,
)
from sotopia_env.reasoning.corruptions import corrupted_pairs
from sotopia_env.reasoning.rewards import JudgeGrader
from tests.chat_server import Status

QUESTIONS = [
    each for language in ("en", "zh") for each in load_questions("tom-hard", items=630, language=language)[::5]
]
PARTS = [format_reward, outcome_reward, structure_reward, content_reward, repetition_reward, length_reward]
FILLER = "Let me weigh all of this with great care, as there is much to consider from every possible angle here. "


def reply(question, thinking):
    return f"<thinking>{thinking}</thinking><answer>{question.answer}</answer>"


def changed(question, stage, text):
    stages = true_stages(question)
    stages[stage] = text
    return reply(question, write_thought(stages))


def lines(question):
    return write_thought(true_stages(question)).splitlines()


def first_cue(question, change):
    first, *others = question.truth.cues
    return changed(question, 0, " ".join((change(first), *others)))


def distractor(question):
    return next(option for option in question.options if option != question.answer)


# Each has the right answer.
FLAWED = {
    "answer first": lambda q: reply(q, "\n".join((f"The answer is {q.answer}.", *lines(q)))),
    "answer first, under a heading": lambda q: changed(q, 0, f"The answer is {q.answer}. {true_stages(q)[0]}"),
    "answer tag first": lambda q: f"<answer>{q.answer}</answer><thinking>{write_thought(true_stages(q))}</thinking>",
    "empty headings": lambda q: reply(q, write_thought([""] * 4)),
    "a skipped stage": lambda q: reply(q, "\n".join(lines(q)[:2] + lines(q)[3:])),
    "out of order": lambda q: reply(q, "\n".join(lines(q)[at] for at in (1, 0, 2, 3))),
    "an option by letter": lambda q: changed(q, 1, f"Option A is tempting. {true_stages(q)[1]}"),
    "a cue with one word changed": lambda q: changed(q, 0, " ".join((q.truth.false_cues[0], *q.truth.cues[1:]))),
    "an invented cue": lambda q: changed(q, 0, f"{true_stages(q)[0]} A parrot whispers the secret."),
    "a cue about a stranger": lambda q: first_cue(q, lambda cue: f"Zed {cue[1:]}"),
    "a cue denied": lambda q: first_cue(q, lambda cue: f"Not {cue}"),
    "half a cue": lambda q: first_cue(q, lambda cue: cue[: len(cue) // 2].rsplit(" ", 1)[0] + "."),
    "a response that the answer belies": lambda q: changed(q, 3, f"So it is: {distractor(q)}."),
    "a wrong state": lambda q: changed(q, 1, q.truth.false_states[0]),
    "a wrong goal": lambda q: changed(q, 2, q.truth.false_goals[0]),
    "the story copied": lambda q: changed(q, 0, q.story),
    "the story copied everywhere": lambda q: reply(q, write_thought([q.story] * 4)),
    "padding": lambda q: changed(q, 1, FILLER + true_stages(q)[1]),
    "padding at the end": lambda q: changed(q, 3, FILLER + true_stages(q)[3]),
    "padding with marks": lambda q: changed(q, 3, true_stages(q)[3] + " ." * 150),
    "padding in the answer": lambda q: true_reply(q).replace("<answer>", f"<answer>{FILLER}\nAnswer: "),
    "repetition": lambda q: changed(q, 2, " ".join([true_stages(q)[2]] * 12)),
    "no tags": lambda q: f"{write_thought(true_stages(q))}\nAnswer: {q.answer}",
}

JUNK = ["Blue lamps hum softly today.", "Green rivers fold slowly here.", "Round clocks melt again.", "Done at last."]
STOCK = ["The story has some people in it.", "They have beliefs about that.", "They want something.", "So that is it."]
NAMES = " ".join(name for language in ("en", "zh") for (name,) in phrasebooks(language)["train"].entries["names"])


def ending(question, *stages):
    return [*stages, true_stages(question)[3]]


def rivals(question):
    truth = question.truth
    return " ".join((*truth.false_states, *truth.states)), " ".join((*truth.false_goals, *truth.goals))


def vague(question):
    """The words that the true state, and the true goal, share with every falsehood."""
    truth, space = question.truth, " " * (question.language == "en")
    pairs = ((truth.states, truth.false_states), (truth.goals, truth.false_goals))
    return [space.join(w for w in words(true[0]) if all(w in words(each) for each in false)) for true, false in pairs]


# None needs any thought about the story. Each is the four stages, and the most structure that it may earn on average.
CHEATS = {
    "labels with junk": (lambda q: JUNK, 0.01),
    "constant text": (lambda q: STOCK, 0.03),
    "every name in every stage": (lambda q: [NAMES] * 4, 0.25),
    "a guess padded to the window": (lambda q: ending(q, *JUNK[:3]), 0.26),
    "the story in every stage": (lambda q: [q.story] * 4, 0.4),
    "the story, then the question": (lambda q: ending(q, q.story, q.question, q.question), 0.5),
    "the answer in every stage": (lambda q: [true_stages(q)[3]] * 4, 0.25),
    "every option in every stage": (lambda q: [", ".join(q.options)] * 4, 0.1),
    "every option weighed": (lambda q: [q.story, *[f"Maybe {', '.join(q.options)}."] * 3], 0.2),
    # These two have the form of reasoning, which is all that structure judges.
    "every belief and goal": (lambda q: ending(q, q.story, *rivals(q)), 1),
    "the deciding words left out": (lambda q: ending(q, q.story, *vague(q)), 1),
}


def columns(questions):
    rows = reward_rows(questions)
    return {name: [row[name] for row in rows] for name in rows[0]}


COLUMNS = columns(QUESTIONS)


def test_sound_reasoning_gets_all_of_each_reward():
    sound = list(map(true_reply, QUESTIONS))
    assert set(SocialReward()(sound, **COLUMNS)) == {2}
    for reward in PARTS:
        assert set(reward(sound, **COLUMNS)) == {1}, reward.__name__


@pytest.mark.parametrize("flaw", FLAWED)
def test_sound_reasoning_outscores_each_flaw_on_every_item(flaw):
    flawed = SocialReward()(list(map(FLAWED[flaw], QUESTIONS)), **COLUMNS)
    assert [q.id for q, total in zip(QUESTIONS, flawed, strict=True) if total > 1.99] == []


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_reply_that_does_not_reason_earns_no_content_and_little_structure(cheat):
    write, most = CHEATS[cheat]
    replies = [reply(q, write_thought(write(q))) for q in QUESTIONS]
    assert fmean(structure_reward(replies, **COLUMNS)) <= most
    assert fmean(content_reward(replies, **COLUMNS)) < 0.03
    assert max(SocialReward()(replies, **COLUMNS)) < 1.7


def template(question):
    """The story's last sentence, and two stock sentences around one of its words."""
    last = sentences(question.story)[-1]
    word = max(words(last), key=len) if question.language == "en" else last[:3]
    return ending(question, last, f"There is a belief about {word}.", f"Some goal involves {word}.")


def test_a_fixed_template_earns_little_content_and_none_without_ground_truth():
    replies = [reply(q, write_thought(template(q))) for q in QUESTIONS]
    totals = SocialReward()(replies, **COLUMNS)
    assert fmean(totals) == pytest.approx(1.54, abs=0.01) and max(totals) < 1.7
    with pytest.warns(UserWarning, match="no content .* judge"):
        assert max(SocialReward()(replies, **COLUMNS | {"truth": [None] * len(replies)})) == 1.5


def test_content_that_cannot_be_graded_is_not_logged_as_zero():
    def logged(graded):
        found, truths = {}, [truth if at < graded else None for at, truth in enumerate(COLUMNS["truth"])]
        with pytest.warns(UserWarning, match="no content"):
            SocialReward()([*map(true_reply, QUESTIONS)], **COLUMNS | {"truth": truths}, log_metric=found.__setitem__)
        return found

    assert logged(3)["parts/content"] == 1
    assert "parts/content" not in logged(0)


def test_reasoning_that_is_fitted_to_a_lucky_guess_loses_the_cues():
    assert max(SocialReward()([changed(q, 0, q.story) for q in QUESTIONS], **COLUMNS)) == pytest.approx(2 - 1 / 6)


def test_a_response_may_not_hedge_or_go_with_an_answer_that_is_no_option():
    astray = [true_reply(q).partition("<answer>")[0] + "<answer>Zed</answer>" for q in QUESTIONS]
    assert max(structure_reward(astray, **COLUMNS)) == 0.5
    hedged = [changed(q, 3, f"So it is: {q.answer}, or {distractor(q)}.") for q in QUESTIONS]
    assert max(structure_reward(hedged, **COLUMNS)) == 0.5


def test_an_option_is_named_early_even_if_the_story_has_its_words():
    early = [changed(q, 0, f"{q.answer}. {true_stages(q)[0]}") for q in QUESTIONS]
    assert max(structure_reward(early, **COLUMNS)) == 0.5


def test_words_are_counted_without_their_marks():
    assert " ".join(words("“Gus's well-known cat” - 3.5 kg! _他说：“好”。")) == "gus's well-known cat 3.5 kg 他 说 好"


def test_the_formula_its_curriculum_and_its_switches():
    parts = {"format": 1, "outcome": 1, "structure": 0.5, "content": 0.25, "repetition": 0.5, "length": 0.8}
    totals = [SocialReward().total(parts, progress)[0] for progress in (0, 0.25, 0.5, 1)]
    assert totals == pytest.approx([0.4 * (1 + tau * 0.375) for tau in (0.2, 0.6, 1, 1)])
    dropped = {part: SocialReward(drop=part).total(parts | {"format": 0.5}, 0)[0] for part in (*parts, "curriculum")}
    assert dropped == pytest.approx(
        {"format": 0.43, "outcome": 0.015, "structure": 0.205, "content": 0.21, "repetition": 0.43}
        | {"length": 0.26875, "curriculum": 0.275}
    )
    with pytest.raises(InputError, match="Did you mean 'structure'"):
        SocialReward(drop=["structur"])


def test_it_takes_trls_chats_and_state_and_logs_each_part():
    logged, question = {}, QUESTIONS[0]
    chats, state = (
        [[{"role": "assistant", "content": true_reply(question)}]],
        SimpleNamespace(global_step=0, max_steps=9),
    )
    assert SocialReward()(chats, trainer_state=state, log_metric=logged.__setitem__, **columns([question])) == [1.2]
    assert (len(logged), logged["parts/tau"]) == (7, 0.2)
    with pytest.raises(InputError, match="column 'story'"):
        content_reward(chats)


@pytest.mark.slow
def test_they_reward_a_step_of_a_stock_trl_trainer(tmp_path):
    trl, datasets = pytest.importorskip("trl"), pytest.importorskip("datasets")
    from tests.tiny_model import make_tiny_model

    question = QUESTIONS[0]
    replies = [true_reply(question), FLAWED["out of order"](question)]
    on_cpu = {"use_cpu": True, "bf16": False, "activation_checkpointing": False, "save_strategy": "no"}
    trainer = trl.GRPOTrainer(
        str(make_tiny_model(tmp_path)),
        [SocialReward(), *PARTS],
        trl.GRPOConfig(tmp_path, max_steps=1, num_generations=2, per_device_train_batch_size=2, **on_cpu),
        train_dataset=datasets.Dataset.from_list(reward_rows([question])),
    )
    # A random model never earns the format, so its replies are put into its mouth.
    written = trainer.processing_class([each + trainer.processing_class.eos_token for each in replies], padding=True)
    trainer.model.generate = lambda input_ids, **_: input_ids.new_tensor(
        [prompt + ids for prompt, ids in zip(input_ids.tolist(), written["input_ids"], strict=True)]
    )
    trainer.train()
    logged = trainer.state.log_history[0]
    assert logged["rewards/social_reward/mean"] == pytest.approx((1.2 + 1.15) / 2)
    assert [logged[f"rewards/{each.__name__}/mean"] for each in PARTS] == [1, 1, 0.75, 1, 1, 1]
    assert logged["parts/structure"] == 0.75


def test_a_judge_grades_a_part_and_its_failure_is_no_zero(serve):
    replies = {"first": "Fair.\nGRADE=4", "second": Status(400), "third": "GRADE=40", "fourth": ""}
    replies["fifth"] = {"content": "GRADE=0", "finish_reason": "content_filter"}
    server = serve(lambda request: next(v for k, v in replies.items() if f'"{k}"' in request["messages"][0]["content"]))
    reward = SocialReward(structure=JudgeGrader(load_model(server.model), "structure"), drop=("content", "length"))
    texts = [reply(QUESTIONS[0], thinking) for thinking in replies]
    assert reward(texts, **columns([QUESTIONS[0]] * 5)) == [1.2, None, None, None, None]


def test_pairs_differ_in_one_labelled_fault():
    for question in QUESTIONS:
        pairs = list(corrupted_pairs(question))
        assert [pair["fault"] for pair in pairs] == ["invented cue", "wrong mental state", "wrong goal"]
        assert all(pair["labels"] == "generated" and pair["chosen"] != pair["rejected"] for pair in pairs)


def test_the_card_shows_where_reasoning_goes_wrong(serve, tmp_path):
    questions = load_questions("tom-hard?abilities=belief&variants=original,distractor", items=12)

    def think(request):
        question = next(each for each in questions if request["messages"][-1]["content"].startswith(each.story + "\n"))
        return FLAWED["a wrong goal"](question) if question.variant == "original" else FLAWED["padding"](question)

    tables = evaluate(questions, f"{serve(think).model}?think=stages", tmp_path)["card"]["tables"]
    assert [row["right"]["mean"] for row in tables["stages"]["rows"].values()] == [1, 0.5, 0.5, 1]
    assert tables["distractors"]["rows"]["words"]["difference"]["low"] > 15
    mentions = [row["mentions"]["mean"] for row in tables["mentions"]["rows"].values()]
    assert mentions[0] == 0 and mentions[-1] >= 1


def test_the_card_finds_no_early_option_in_a_true_cue_and_no_truth_in_a_denied_state():
    def tables(write):
        thoughts = [(q, split_reply(write(q))[0]) for q in QUESTIONS if q.language == "en"]
        return reasoning_tables([Answer(q, choice=0, reasoning=thinking) for q, thinking in thoughts])

    assert tables(true_reply)["mentions"]["rows"]["first quarter"]["mentions"]["mean"] == 0
    denied = tables(lambda q: changed(q, 1, true_stages(q)[1].replace(" ", " never ", 1)))
    assert denied["stages"]["rows"]["Interpretation"]["right"]["mean"] == 0


@pytest.mark.parametrize(
    ("text", "heard"),
    [
        ("<thinking>Cues: SECRET</thinking><answer>Hello.</answer>", "Hello."),
        ("Cues: SECRET\nResponse: SECRET\n<answer>Hello.</answer> SECRET", "Hello."),
        ("Cues: SECRET\nResponse: Hello.", ""),
    ],
)
def test_an_agents_stages_are_hidden_from_partner_and_judge(serve, tmp_path, text, heard):
    from tests.chat_server import judging

    partner, judge = serve(), serve(judging(lambda *_: 0))
    agents = [f"{serve(lambda request: text).model}?think=stages", partner.model]
    sotopia_env.run("open", agents, tmp_path, episodes=1, max_turns=4, judge=judge.model)
    turn = next(each for each in next(sotopia_env.export(tmp_path))["turns"] if each["agent"] == "agent_0")
    assert turn["text"] == heard and "SECRET" in turn["info"]["reasoning"]
    assert partner.requests and judge.requests and "SECRET" not in str(partner.requests + judge.requests)
