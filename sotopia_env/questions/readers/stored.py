"""Questions as JSON Lines, which `own.py` reads back unchanged."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict

from sotopia_env.core.errors import InputError
from sotopia_env.inputs.paths import expanded
from sotopia_env.questions.types import Questions

FORMAT = "sotopia-env/questions-1"


def question_lines(questions: Questions) -> Iterator[str]:
    """One question a line. The first also carries what is said of the set."""
    about = {"about": {"name": questions.name, "claim": questions.claim, "limits": questions.limits}}
    for index, question in enumerate(questions):
        values = {key: value for key, value in asdict(question).items() if value}
        yield json.dumps({"format": FORMAT} | values | ({} if index else about), ensure_ascii=False)


def write_questions(questions: Questions, path: str | os.PathLike[str]) -> None:
    """Never over another file, which might be the very one that they came from."""
    try:
        with expanded(path).open("x", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{line}\n" for line in question_lines(questions))
    except FileExistsError:
        raise InputError(f"{path}: this exists already. Remove it, or give another name.") from None
    except OSError as error:
        raise InputError(f"{path}: it cannot be written ({error.strerror}). Check the folder.") from None
