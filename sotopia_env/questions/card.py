"""The report card of an evaluation. Intervals are clustered by story, together with its families and translations."""

import math
import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean
from string import ascii_uppercase as LETTERS
from typing import Any

from sotopia_env.agents.thinking import STAGES
from sotopia_env.questions import rating
from sotopia_env.questions.records import ABOUT, ANSWER, FAILED, QUESTIONS, UNPARSED, AboutSet, Answer
from sotopia_env.questions.shortcuts import TRUE_STATE, score_shortcuts
from sotopia_env.questions.thought_scores import named_options, stage_scores
from sotopia_env.questions.thoughts import read_thought, sentences, words
from sotopia_env.questions.types import ORIGINAL, Question
from sotopia_env.runs.log import RunLog
from sotopia_env.stats.differences import paired_difference
from sotopia_env.stats.means import Estimate, clustered_mean, clustered_statistic
from sotopia_env.tables.types import PERCENT, RATE, Card, Row, Table

DECISION = "decision"
_MOST_SUBGROUPS = 40
ACCURACY = {"accuracy": RATE, "chance": PERCENT}
"""The columns of `accuracy_row`."""

SOUND = (0.75, 1.0, 1.0)
"""The lowest rule score at which each stage counts as right. One wrong word makes a state or a goal false."""
QUARTERS = ("first", "second", "third", "last")


def question_card(log: RunLog, answers: Sequence[Answer]) -> Card:
    settings = log.settings
    about = log.note(ABOUT) or AboutSet(name="", claim="", limits=[], generated=False, tau=rating.TAU, families={})
    # An extended run stores its answers in another order than one made at once, and the shortcuts depend on order.
    places = {id: place for place, id in enumerate(log.note(QUESTIONS) or ())}
    graded = sorted((each for each in answers if each.right is not None), key=lambda each: places[each.question.id])
    families = _whole_families(answers, about["families"])
    tables = {"accuracy": _accuracy(graded, families)} if graded else {}
    if any(not answer.question.options for answer in answers):
        tables["open"] = _open(answers, about["tau"])
    if graded:
        tables |= {
            "variants": _variants(families),
            "decisions": _decisions(families),
            "subgroups": _subgroups(graded),
            "positions": _positions(graded),
            "shortcuts": _shortcuts(graded),
        }
    tables |= reasoning_tables(answers)
    tables["people"] = _people(answers)
    judge = settings["judge"] and {name: value for name, value in settings["judge"].items() if name != "prompt"}
    return Card(
        title=f"{settings['model']['label']} on {about['name']}, by {settings['method']}",
        claim=about["claim"] or "How often the model gives this set's own answers, when asked in this way.",
        limits=[*about["limits"], *_limits(log, answers, about)],
        tables=tables,
        setup={
            **{name: settings[name] for name in ("model", "split", "language", "seed")},
            "judge": judge and judge | {"agreement with people": "not audited"},
            "models": [f"{each['model']}: {each['version']}" for each in log.usage(ANSWER)["models"]],
            "prompts": {"question": settings["prompt"], "judge": judge and settings["judge"]["prompt"]},
            "versions": log.versions,
        },
    )


def chance(question: Question) -> float:
    """The probability that a uniform guess is right."""
    return question.options.count(question.answer or "") / len(question.options)


def mean_of(answers: Iterable[Answer], value: Callable[[Answer], Any]) -> Estimate:
    return clustered_mean((answer.question.cluster, value(answer)) for answer in answers)


def _is_right(answer: Answer) -> float:
    return bool(answer.right)


def accuracy_row(answers: Sequence[Answer]) -> Row:
    return {
        "accuracy": mean_of(answers, _is_right),
        "chance": fmean(chance(answer.question) for answer in answers) if answers else None,
        "count": len(answers),
    }


def _limits(log: RunLog, answers: Sequence[Answer], about: AboutSet) -> Iterable[str]:
    settings, counts = log.settings, Counter(answer.status for answer in answers)
    yield "Answering questions about people does not show how a model interacts with them. For that, play episodes."
    if not about["generated"]:
        yield "A model may have met these items in training. Generated ones from a private seed are fresh."
    elif settings["split"] == "train":
        yield "These items are of the train split, so a trained model may have met their templates, or the items."
    elif settings["seed"] == 0:
        yield "Anyone can make the items of seed 0. For fresh ones, give a --seed that you keep private."
    if missing := len(log.note(QUESTIONS) or ()) - len(answers) + counts[FAILED]:
        yield f"{missing} question(s) failed or are still to be asked. They are in no figure, which may bias it."
    if cut := sum(answer.finish == "length" for answer in answers):
        yield f"{cut} replies were cut short by max_tokens."
    if settings["model"].get("constrain") and settings["method"] == "generation":
        yield "Replies were constrained to the options, so none could be unparsed. ?constrain=false turns that off."
    if settings["method"] == "open":
        yield "Any options were hidden, so a question that refers to them is unfair, and a judge decides what is right."
    if settings["method"] == "cloze":
        yield "Options were hidden, so a question that refers to them is unfair. Long or common ones are favoured."
    if settings["judge"]:
        yield "The judge is not audited: its agreement with people on these questions is unknown."


def _whole_families(answers: Sequence[Answer], sizes: Mapping[str, int]) -> list[list[Answer]]:
    """The families that have several members, all of which were graded."""
    families = defaultdict(list)
    for answer in answers:
        if answer.question.family and answer.right is not None:
            families[answer.question.family].append(answer)
    return [members for family, members in families.items() if 1 < len(members) == sizes[family]]


def _accuracy(graded: Sequence[Answer], families: list[list[Answer]]) -> Table:
    rows = {"all items": accuracy_row(graded)}
    rows["all items"]["over chance"] = mean_of(graded, lambda answer: bool(answer.right) - chance(answer.question))
    if len(parsed := [answer for answer in graded if answer.status != UNPARSED]) < len(graded):
        rows["parsed replies alone"] = accuracy_row(parsed)
    if families:
        rows["whole families"] = {
            "accuracy": clustered_mean((each[0].question.cluster, all(one.right for one in each)) for each in families),
            "chance": fmean(math.prod(chance(one.question) for one in each) for each in families),
            "count": len(families),
        }
    note = f"{len(graded) - len(parsed)} unparsed replies count as not right. A family is right if all its items are."
    return Table(
        title="Accuracy, with 95% intervals", note=note, rows=rows, columns=ACCURACY | {"over chance": PERCENT}
    )


def _pairs(families: list[list[Answer]], variant: str) -> Iterator[tuple[float, Answer]]:
    """(Accuracy of the originals, answer) for each item of this variant. Originals in its language are preferred."""
    for family in families:
        originals = [each for each in family if each.question.variant == ORIGINAL]
        for answer in family:
            if originals and answer.question.variant == variant:
                alike = [each for each in originals if each.question.language == answer.question.language]
                yield fmean(bool(each.right) for each in alike or originals), answer


def _variants(families: list[list[Answer]]) -> Table:
    rows = {}
    for variant in dict.fromkeys((ORIGINAL, *(answer.question.variant for family in families for answer in family))):
        if pairs := list(_pairs(families, variant)):
            rows[variant] = accuracy_row([changed for _, changed in pairs])
            if variant != ORIGINAL:
                scores = ((changed.question.cluster, bool(changed.right), original) for original, changed in pairs)
                rows[variant]["less the original"] = paired_difference(scores)
    title = "Under changes"
    if len(rows) < 2:
        note = "Not measured: no whole family has both an original and a variant of it."
        return Table(title=title, note=note, rows={})
    columns = ACCURACY | {"less the original": PERCENT | {"label": "minus the original"}}
    return Table(title=title, note="Differences are paired by family.", rows=rows, columns=columns)


def _decisions(families: list[list[Answer]]) -> Table:
    pairs, rows = list(_pairs(families, DECISION)), {}
    for name, right in (("where the belief was right", True), ("where it was not", False)) if pairs else ():
        rows[name] = accuracy_row([decision for belief, decision in pairs if (belief == 1) is right])
    note = "Each decision depends on that belief." if rows else "Not measured: no question has a paired decision."
    return Table(title="From belief to decision", note=note, rows=rows, columns=ACCURACY)


def _subgroups(graded: Sequence[Answer]) -> Table:
    groups: dict[str, dict[str, list[Answer]]] = defaultdict(lambda: defaultdict(list))
    for answer in graded:
        question = answer.question
        for name, value in ({"ability": question.ability, "language": question.language} | {**question.tags}).items():
            if value and name != TRUE_STATE:
                groups[name][value].append(answer)
    rows = {
        f"{name}: {value}": accuracy_row(members)
        for name, values in groups.items()
        if name == "ability" or 1 < len(values) <= _MOST_SUBGROUPS
        for value, members in sorted(values.items())
    }
    note = "About one interval in twenty misses its true value." if rows else "This set has no subgroups."
    return Table(title="Subgroups", note=note, rows=rows, columns=ACCURACY)


def _positions(graded: Sequence[Answer]) -> Table:
    rows: dict[str, Row] = {}
    for place, letter in enumerate(LETTERS[: max(len(answer.question.options) for answer in graded)]):
        rows[letter] = {
            "chosen": fmean(answer.choice == place for answer in graded),
            "gold": fmean(each.question.options[place : place + 1] == (each.question.answer,) for each in graded),
        }
    note = "Shares of items. A wide gap shows a bias toward one letter."
    return Table(title="Positions", note=note, rows=rows, columns={"chosen": PERCENT, "gold": PERCENT})


def _shortcuts(graded: Sequence[Answer]) -> Table:
    rows: dict[str, Row] = {
        each.name.replace("_", " "): {"accuracy": each.accuracy, "chance": each.chance, "count": each.items}
        for each in score_shortcuts([answer.question for answer in graded])
    }
    note = "Heuristic baselines on these items. A model that does no better than one of them may be using it."
    return Table(title="Shortcuts", note=note, rows=rows, columns={"accuracy": PERCENT, "chance": PERCENT})


def _people(answers: Sequence[Answer]) -> Table:
    polled, title = [each for each in answers if each.question.people and not each.error], "Beside people"
    if not polled:
        return Table(title=title, note="Not measured: this set has no distribution of people's answers.", rows={})
    values: dict[str, Callable[[Answer], float]] = {
        "the model": lambda each: each.scores["people who agree"],
        "a person drawn from them": lambda each: sum(share**2 for share in each.question.people),
        "their commonest answer": lambda each: max(each.question.people),
        "a fair guess": lambda each: 1 / len(each.question.people),
    }
    rows: dict[str, Row] = {name: {"people who agree": mean_of(polled, value)} for name, value in values.items()}
    if weighed := [answer for answer in polled if answer.chances]:
        rows["the model"]["total variation"] = mean_of(
            weighed, lambda each: sum(abs(a - b) for a, b in zip(each.chances, each.question.people, strict=True)) / 2
        )
    note = "The share of people who chose the same option. An unparsed reply counts as 0."
    return Table(title=title, note=note, rows=rows, columns={"people who agree": RATE})


def _open(answers: Sequence[Answer], tau: float) -> Table:
    measured = []
    for answer in answers:
        if given := answer.rating:
            lengths = (len(words(text or "")) for text in (answer.reply, answer.question.answer))
            measured.append((answer.question.cluster, (given["answer"], given["gold"], *lengths, given["first_gains"])))
    values = {
        "RS": clustered_statistic(((cluster, row[:2]) for cluster, row in measured), operator.truediv),
        "LNRS": clustered_statistic(((cluster, row[:4]) for cluster, row in measured), partial(rating.lnrs, tau=tau)),
    }
    for at, name in enumerate(("score", "gold's score", "words", "gold's words", "gain from coming first")):
        values[name] = clustered_mean((cluster, row[at]) for cluster, row in measured)
    empty = sum(not answer.question.options and answer.status == UNPARSED for answer in answers)
    note = f"{len(measured)} answers were rated in both orders; {empty} empty ones are left out. LNRS has tau {tau:g}."
    return Table(title="Open-ended answers", note=note, rows={name: {"value": each} for name, each in values.items()})


def reasoning_tables(answers: Sequence[Answer]) -> dict[str, Table]:
    """Social-R1's diagnostics, for a model that thought before it answered."""
    thought = [answer for answer in answers if answer.reasoning and answer.right is not None]
    if not thought:
        return {}
    return {"mentions": _mentions(thought), "stages": _stages(thought), "distractors": _distractors(thought)}


def mentions(quarter: int, answer: Answer) -> float:
    """How many sentences of this quarter of the reasoning name an option."""
    thought, question = read_thought(answer.reasoning), answer.question
    # Headings are removed, so that a sentence copied from the story is still recognised.
    said = sentences("\n".join((thought.preamble, *(text for _, text in thought.sections))))
    within = [each for at, each in enumerate(said) if int(4 * (at + 0.5) / len(said)) == quarter]
    return float(named_options("\n".join(within), question.story, question.options))


def sound_stages(answer: Answer) -> list[bool]:
    """Whether the cues, the states and the goals are right. The question must have ground truth."""
    assert answer.question.truth
    scores = stage_scores(read_thought(answer.reasoning), answer.question.story, answer.question.truth)
    return [score >= least for score, least in zip(scores, SOUND, strict=True)]


def _mentions(answers: Sequence[Answer]) -> Table:
    rows = {
        f"{name} quarter": {"mentions": mean_of(answers, partial(mentions, at))} for at, name in enumerate(QUARTERS)
    }
    note = "Sentences that name an option, and do not just repeat the story. Early ones suggest working backwards."
    return Table(title="Options named, by place in the reasoning", note=note, rows=rows)


def _stages(answers: Sequence[Answer]) -> Table:
    title = "Accuracy by stage"
    known = [(each, read_thought(each.reasoning)) for each in answers if each.question.truth]
    if not any(thought.sections for _, thought in known):
        return Table(title=title, note="Not measured: it needs generated questions, and ?think=stages.", rows={})
    scored = [(each, sound_stages(each)) for each, _ in known]
    rows: dict[str, Row] = {}
    for stage, name in enumerate(STAGES[:3]):
        sound = [(each, stages[stage]) for each, stages in scored]
        rows[name] = {
            "right": clustered_mean((each.question.cluster, is_sound) for each, is_sound in sound),
            "answer right if so": mean_of((each for each, is_sound in sound if is_sound), _is_right),
            "if not": mean_of((each for each, is_sound in sound if not is_sound), _is_right),
        }
    rows[STAGES[3]] = {"right": mean_of((each for each, _ in known), _is_right)}
    note = "Stages are matched to the generator's own words, so a right one in other words may count as wrong."
    return Table(title=title, note=note, rows=rows)


def _thought_words(answer: Answer) -> float:
    return float(len(words(answer.reasoning)))


def _distractors(answers: Sequence[Answer]) -> Table:
    title = "Reasoning under a distractor"
    families = [((each.question.family, each.question.language), each) for each in answers if each.question.family]
    plain = {family: each for family, each in families if each.question.variant == ORIGINAL}
    pairs = [(plain[key], each) for key, each in families if each.question.variant == "distractor" and key in plain]
    if not pairs:
        return Table(title=title, note="Not measured: no item has a variant with a distractor.", rows={})
    rows: dict[str, Row] = {
        name: {
            "without": mean_of((one for one, _ in pairs), measure),
            "with": mean_of((other for _, other in pairs), measure),
            "difference": paired_difference((a.question.cluster, measure(b), measure(a)) for a, b in pairs),
        }
        for name, measure in (("accuracy", _is_right), ("words", _thought_words))
    }
    return Table(title=title, note="Paired by family.", rows=rows)
