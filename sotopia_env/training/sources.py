"""A training set from whatever a trainer is given as its data: runs, a saved set, a file of rows or questions."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from sotopia_env.agents.prompt import Style
from sotopia_env.core.config import changed, configured
from sotopia_env.core.errors import InputError
from sotopia_env.core.seeds import digest
from sotopia_env.inputs.paths import Folder
from sotopia_env.inputs.splits import HELD_OUT
from sotopia_env.questions.asking import question_request, reply_for
from sotopia_env.questions.library import load_questions
from sotopia_env.questions.readers.records import split_name
from sotopia_env.questions.types import Question, Questions, require_trainable
from sotopia_env.runs import store
from sotopia_env.runs.turns import TEST_SPLIT, Runs, folders_of
from sotopia_env.training.rows import FILE, Row, SavedSet, TrainingSet, as_reply, nothing_left
from sotopia_env.training.sets import VALIDATION, Selection, split_rows, training_set

TrainingData = Runs | TrainingSet | Questions
"""One or more runs, a saved set, a JSON Lines file of rows, a `TrainingSet`, or questions."""


@configured
def save_set(source: TrainingData, kind: str, out: Folder, **config: Unpack[Selection]) -> SavedSet:
    """Write a training set in TRL's conversational format.

    Args:
        source: Runs, a saved set, a file of rows, or questions.
        kind: sft, regression, preference or prompts.
        out: The folder for train.jsonl, validation.jsonl and set.json.
    """
    return as_set(source, kind, config).save(out)


def as_set(source: TrainingData, kind: str, config: Mapping[str, Any], style: Style | None = None) -> TrainingSet:
    """The rows that the `Selection` in `config` chooses. `style` is the default of its `prompt`."""
    filters = {name: config[name] for name in changed(Selection, config)}
    if isinstance(source, Questions):
        if unused := filters.keys() - {"validation"}:
            raise InputError(f"{min(unused)} chooses turns of runs, and has no effect on questions. Leave it out.")
        return question_set(source, kind, **filters)
    if not isinstance(source, TrainingSet):
        first, *others = folders_of(source)
        path = Path(first).expanduser()
        if others or not _is_saved(path):
            filters.setdefault("prompt", style)
            return training_set([first, *others], kind, **filters)
        source = _bare_file(path, kind, filters) if path.is_file() else TrainingSet.load(path, kind)
    if source.kind != kind:
        raise InputError(f"this is a {source.kind} set, and the trainer needs a {kind} set. Make one of that kind.")
    if refused := [name for name, value in filters.items() if (name, value) != ("prompt", source.prompt)]:
        raise InputError(
            f"{refused[0]} chooses rows from runs, and this set is already made. Give it when you make it."
        )
    if not source.train:
        raise nothing_left({})
    return source


def _bare_file(path: Path, kind: str, filters: dict[str, Any]) -> TrainingSet:
    """A file of rows records no prompt style or validation split, so this uses those options and removes them."""
    try:
        data = TrainingSet.load(path, kind)
    except InputError as error:
        try:
            questions = load_questions(path)
        except InputError:
            raise error from None
        require_trainable(questions)
        raise InputError(f"{path} holds questions, and not rows. Give it as --questions.") from None
    style = filters.pop("prompt", data.prompt)
    kept = data.train if filters.pop("allow_test", False) else _trainable(data.train)
    if data.train and not kept:
        raise InputError(f"every row of {path} is of a test or validation split. Give train rows, or --allow-test.")
    named = [row | {"scenario": str(row.get("scenario") or digest(row["prompt"]))} for row in kept]
    left_out = {TEST_SPLIT: lost} if (lost := len(data.train) - len(kept)) else {}
    return TrainingSet(kind, *split_rows(named, filters.pop("validation", 0.0)), prompt=style, left_out=left_out)


def _trainable(found: Sequence[Row]) -> list[Row]:
    """The rows whose `split` is train, if any are. Otherwise those that are not marked as held out."""
    marked = [(row, split_name(str(row.get("split", "")))) for row in found]
    train = [row for row, split in marked if split == "train"]
    return train or [row for row, split in marked if split not in HELD_OUT]


def _is_saved(path: Path) -> bool:
    return (path / FILE).is_file() or (path.is_file() and path.name != store.FILE)


def question_set(questions: Sequence[Question], kind: str, *, validation: float = VALIDATION) -> TrainingSet:
    """Rows of one `kind`: sft, preference or prompts. A family, or a story, is never in both splits."""
    require_trainable(questions)
    if kind not in ("sft", "preference", "prompts"):
        raise InputError(f"questions give no {kind} set. Choose sft, preference or prompts, or give runs.")
    by_question = [list(_question_rows(question, kind)) for question in questions]
    lost = by_question.count([])
    left_out = {"no gold answer, or no other": lost} if lost else {}
    if lost == len(questions):
        raise nothing_left(left_out)
    return TrainingSet(kind, *split_rows([row for rows in by_question for row in rows], validation), left_out=left_out)


def _question_rows(question: Question, kind: str) -> Iterator[Row]:
    request = question_request(question)
    row = {"prompt": request.chat(request.instruction), "scenario": question.cluster, "question": question.id}
    row["story_id"] = question.story_id
    if kind == "prompts":
        yield row | {"answer": question.answer}
    elif question.answer is not None and kind == "sft":
        yield row | {"completion": as_reply(reply_for(question, question.answer))}
    elif question.answer is not None:
        chosen = as_reply(reply_for(question, question.answer))
        for distractor in dict.fromkeys(option for option in question.options if option != question.answer):
            yield row | {"chosen": chosen, "rejected": as_reply(reply_for(question, distractor))}
