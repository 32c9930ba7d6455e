import asyncio
import dataclasses
import json
import math
import re

import pytest

from sotopia_env import InputError
from sotopia_env.agents.thinking import wording
from sotopia_env.models.model import load_model
from sotopia_env.models.session import Session
from sotopia_env.questions import Question, evaluate, load_questions, read_answers
from sotopia_env.questions.asking import question_request
from sotopia_env.referential.prompts import listener_request
from sotopia_env.runs.log import RunLog
from sotopia_env.runs.task import task_of
from tests.chat_server import Status
from tests.tiny_model import make_tiny_model


def asked(request):
    return request["messages"][-1]["content"]


def plain(count, **fields):
    fields = {"options": ("red", "blue"), "answer": "red"} | fields
    return [Question(id=str(n), story=f"Story {n}.", question="Which?", **fields) for n in range(count)]


def number(request):
    return int(re.search(r"Story (\d+)", asked(request))[1])


def test_wrong_unparsed_and_failed_are_counted_apart_and_a_failure_is_retried(serve, tmp_path):
    replies = ["A", "red", "B", "Who knows?", None, Status(400)]
    server = serve(lambda request: replies[number(request)])
    summary = evaluate(plain(6), server.model, tmp_path)
    assert [summary[key] for key in ("items", "right", "wrong", "unparsed", "failed")] == [6, 2, 1, 2, 1]
    rows = summary["card"]["tables"]["accuracy"]["rows"]
    assert (summary["accuracy"], rows["parsed replies alone"]["accuracy"]["mean"]) == pytest.approx((2 / 5, 2 / 3))
    assert any("1 question(s) failed" in limit for limit in summary["card"]["limits"])
    replies[5] = "A"
    assert evaluate(plain(6), server.model, tmp_path)["accuracy"] == 0.5
    assert len(server.requests) == 7


def test_the_task_gives_records_and_scores_and_a_failure_has_no_score(serve, tmp_path):
    server = serve(lambda request: ["A", "B", Status(400)][number(request)])
    summary = evaluate(plain(3), server.model, tmp_path)
    with RunLog(tmp_path) as log:
        task = task_of(log)
        assert [score.value for score in task.scores(log)] == [1, 0, None]
        assert [record["cluster"] for record in task.records(log)] == [each.cluster for each in plain(3)]
        assert task.card(log) == summary["card"]


def test_more_items_extend_a_run_and_changed_ones_are_refused(serve, tmp_path):
    server = serve(lambda request: "A")
    evaluate(plain(2), server.model, tmp_path)
    assert evaluate(plain(3), server.model, tmp_path)["items"] == len(server.requests) == 3
    for changed in (plain(2), plain(3, answer="blue")):
        with pytest.raises(InputError, match="missing or changed"):
            evaluate(changed, server.model, tmp_path)


@pytest.mark.parametrize(
    ("name", "split", "limit"),
    [("general", None, "met these items in training"), ("tom-hard", "Train", "train split, so")],
)
def test_a_private_seed_does_not_pass_known_items_off_as_fresh(serve, tmp_path, name, split, limit):
    summary = evaluate(name, serve(lambda request: "A").model, tmp_path, split=split, items=1, seed=7)
    assert limit in " ".join(summary["card"]["limits"])


def test_the_card_shows_a_model_that_only_follows_the_true_state(serve, tmp_path, cli):
    name = "tom-hard?abilities=belief"
    questions = load_questions(name, split="test", items=84)
    truths = {(each.story, each.question): each.tags["true_state"] for each in questions}
    server = serve(lambda request: truths[tuple(asked(request).split("\n")[:2])])
    command = ("eval", "--questions", name, "--items", 84, "--model", server.model, "--out", tmp_path)
    summary = json.loads(cli(*command, "--json").stdout)
    tables = summary["card"]["tables"]
    assert summary["accuracy"] == pytest.approx(tables["shortcuts"]["rows"]["true state"]["accuracy"])
    assert tables["accuracy"]["rows"]["whole families"]["accuracy"]["mean"] == 0
    assert tables["variants"]["rows"]["shuffled"]["less the original"]["mean"] == 0
    assert sum(row["count"] for row in tables["decisions"]["rows"].values()) == 12
    assert [answer.question for answer in read_answers(tmp_path)] == list(questions)
    assert "Under changes" in cli(*command).stdout


def test_a_family_with_a_failed_member_is_not_scored(serve, tmp_path):
    questions = [dataclasses.replace(each, family=f"f{n // 3}", variant=str(n % 3)) for n, each in enumerate(plain(6))]
    server = serve(lambda request: Status(400) if number(request) == 5 else "A")
    rows = evaluate(questions, server.model, tmp_path)["card"]["tables"]["accuracy"]["rows"]
    assert (rows["all items"]["count"], rows["whole families"]["count"]) == (5, 1)


def test_every_item_of_a_variant_counts_and_a_shared_story_is_one_draw(serve, tmp_path):
    variants = ("original", "paraphrase", "paraphrase") * 2
    questions = [dataclasses.replace(each, family=f"f{n // 3}", variant=variants[n]) for n, each in enumerate(plain(6))]
    questions[3] = dataclasses.replace(questions[3], story="Story 0.")
    server = serve(lambda request: "B" if number(request) % 3 == 1 else "A")
    summary = evaluate(questions, server.model, tmp_path / "named")
    tables = summary["card"]["tables"]
    row = tables["variants"]["rows"]["paraphrase"]
    assert (row["count"], row["accuracy"]["mean"], row["less the original"]["mean"]) == (4, 0.5, -0.5)
    assert summary["low"] is tables["accuracy"]["rows"]["whole families"]["accuracy"]["low"] is None
    unnamed = evaluate(plain(2, family="f"), server.model, tmp_path / "unnamed")
    assert not unnamed["card"]["tables"]["variants"]["rows"]


def test_answers_are_set_beside_peoples(serve, tmp_path):
    summary = evaluate(plain(2, answer=None, people=(0.25, 0.75)), serve(lambda request: "A").model, tmp_path)
    agree = [row["people who agree"]["mean"] for row in summary["card"]["tables"]["people"]["rows"].values()]
    assert (summary["accuracy"], summary["unkeyed"], agree) == (None, 2, [0.25, 0.625, 0.75, 0.5])


def test_votes_take_the_commonest_parsed_answer(serve, tmp_path):
    replies = iter(["hm", "hm", "hm", "B", "red", "<thinking>It is B.</thinking>A"])
    server = serve(lambda request: next(replies))
    summary = evaluate(plain(1), f"{server.model}?think=steps&votes=6", tmp_path)
    assert (summary["accuracy"], summary["settings"]["model"]["temperature"]) == (1, server.requests[0]["temperature"])
    assert len({request["seed"] for request in server.requests}) == 6
    assert all(each["temperature"] > 0 and "<thinking>" in each["messages"][0]["content"] for each in server.requests)


def test_rs_is_a_ratio_of_sums_over_both_orders_and_lnrs_punishes_length(serve, tmp_path):
    def judge(request):  # It gives the gold answer 8 or 4 and the model's 2 or 4, and 1 more to whichever is first.
        gold, ours = [(8, 2), (4, 4)][number(request)]
        first, second = (gold, ours) if 'Answer 1: "red"' in asked(request) else (ours, gold)
        return json.dumps({"1": first + 1, "2": second})

    model = serve(lambda request: "one two three four five six")
    summary = evaluate(plain(2), model.model, tmp_path, method="open", judge=serve(judge).model, tau=5)
    found = {name: row["value"]["mean"] for name, row in summary["card"]["tables"]["open"]["rows"].items()}
    assert (found["RS"], found["LNRS"]) == pytest.approx((7 / 13, 7 / 13 / (1 + math.e)))
    assert (found["gain from coming first"], summary["accuracy"], summary["rated"]) == (1, None, 2)
    assert "blue" not in asked(model.requests[0])


def test_a_judge_that_fails_gives_no_score_and_the_answer_is_kept(serve, tmp_path):
    model, judge = serve(lambda request: "It is red."), serve(lambda request: '{"1": 15, "2": 3}')
    summary = evaluate(plain(1, options=()), model.model, tmp_path, judge=judge.model)
    assert (summary["failed"], summary["card"]["tables"]["open"]["rows"]["RS"]["value"]["mean"]) == (1, None)
    judge.reply = lambda request: '{"1": 5, "2": 5}'
    assert evaluate(plain(1, options=()), model.model, tmp_path, judge=judge.model)["rated"] == len(model.requests) == 1


@pytest.mark.parametrize(
    ("model", "settings", "fix"),
    [
        ("scripted:random", {}, "only plays episodes"),
        ("a/b", {"method": "likelihood"}, "needs an hf: model"),
        ("a/b", {"method": "open"}, "Add --judge"),
        ("a/b", {"method": "likelyhood"}, "Did you mean"),
        ("a/b", {"judge": "a/b"}, "need no judge"),
    ],
)
def test_bad_input_is_refused_before_any_call(model, settings, fix, tmp_path):
    with pytest.raises(InputError, match=fix):
        evaluate(plain(1), model, tmp_path, **settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_likelihood_is_the_models_own_and_a_prefix_does_not_always_win(tmp_path):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from sotopia_env.questions.asking import PROMPTS, cloze_scores, question_request

    folder, (question,) = make_tiny_model(tmp_path / "model"), plain(1, options=("red", "red wine", "blue"))
    evaluate([question], f"hf:{folder}", tmp_path / "run", method="likelihood")
    model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    chat = question_request(question).chat(PROMPTS["en"]["text"])
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]

    def chance(text):
        ids = tokenizer.encode(text)
        with torch.no_grad():
            logs = model(torch.tensor([prompt + ids])).logits[0, len(prompt) - 1 : -1].log_softmax(-1)
        return logs[range(len(ids)), ids].sum().double().exp().item()

    red, wine, blue = map(chance, question.options)
    (answer,) = read_answers(tmp_path / "run")
    assert answer.chances == pytest.approx([each / (red + blue) for each in (red - wine, wine, blue)], rel=1e-3)

    hidden = [{"role": "system", "content": PROMPTS["en"]["system"]}, {"role": "user", "content": "Story 0.\nWhich?"}]
    prompt = tokenizer.apply_chat_template(hidden, add_generation_prompt=True)["input_ids"]
    scores = asyncio.run(cloze_scores(Session(), load_model(f"hf:{folder}"), question))
    wanted = [math.log(chance(each + tokenizer.eos_token)) / len(each) for each in question.options]
    assert scores == pytest.approx(wanted, rel=1e-3)
    assert evaluate([question], f"hf:{folder}?think=steps&thought=9", tmp_path / "thought")["unparsed"] == 0
    (answer,) = read_answers(tmp_path / "thought")
    assert re.fullmatch(question_request(question).pattern, answer.reply)


def test_only_a_question_leads_from_steps_to_its_option():
    request = question_request(plain(1)[0])
    assert re.fullmatch(wording(request, "steps").pattern, "<thinking>So.</thinking>\n\nAnswer: A")
    assert not re.fullmatch(wording(request, "steps").pattern, "<thinking>So.</thinking>A")
    for other, think in ((request, "strategy"), (listener_request("A cat.", ["data:,"]), "steps")):
        assert re.fullmatch(wording(other, think).pattern, "<thinking>So.</thinking>A")


def rows_in(folder, **counts):
    splits = [split for split, count in counts.items() for _ in range(count)]
    rows = [
        {"story": f"Story {n}.", "question": "Which?", "options": ["red", "blue"], "answer": "red"} for n in range(99)
    ]
    lines = (
        json.dumps(row | ({} if split == "none" else {"split": split}))
        for row, split in zip(rows, splits, strict=False)
    )
    (folder / "mine.jsonl").write_text("\n".join(lines))
    return folder / "mine.jsonl"


@pytest.mark.parametrize(
    "others", [{"test": 10}, {"test": 10, "validation": 5, "none": 3}, {"validation": 10}, {"none": 10}]
)
def test_training_rows_are_not_asked_by_default(serve, cli, tmp_path, others):
    file, model = rows_in(tmp_path, train=30, **others), serve(lambda request: "AB"[number(request) >= 30]).model
    printed = cli("eval", "--questions", file, "--model", model, "--out", tmp_path / "file", "--json").stdout
    for summary in (
        json.loads(printed),
        evaluate(file, model, tmp_path / "file"),
        evaluate(iter(load_questions(file)), model, tmp_path / "objects"),
    ):
        assert (summary["accuracy"], summary["items"]) == (0, 10)


def test_training_rows_are_asked_on_request_and_a_folder_keeps_its_questions(serve, tmp_path):
    file, server = rows_in(tmp_path, train=30, test=10), serve(lambda request: "AB"[number(request) >= 30])
    for split in ("all", None):
        assert evaluate(file, server.model, tmp_path / "run", split=split)["accuracy"] == pytest.approx(0.75)
    with RunLog(tmp_path / "run", write=True) as store:  # as version 0.1 left it
        store.put_note("defaults", None)
        store.put_note("settings", store.note("settings") | {"split": None})
    assert evaluate(file, server.model, tmp_path / "run")["items"] == len(server.requests) == 40
    with pytest.raises(InputError, match=r"for training.*--split train"):
        evaluate(rows_in(tmp_path, train=3), server.model, tmp_path / "other")
