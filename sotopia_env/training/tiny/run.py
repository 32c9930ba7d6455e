"""`train_tiny`: from a game to a model's folder."""

import json
from importlib import metadata
from pathlib import Path
from typing import Annotated, TypedDict, Unpack

from sotopia_env.agents.llm import TRAINING_FORMAT, TRAINING_RECORD
from sotopia_env.agents.prompt import Style
from sotopia_env.core.config import MaxTurns, Option, Seed, configured
from sotopia_env.core.errors import InputError, require
from sotopia_env.core.seeds import derive
from sotopia_env.inputs.paths import Folder
from sotopia_env.runs.settings import differences, require_same
from sotopia_env.scenarios.library import ScenarioSource
from sotopia_env.training.backend import require_one_process
from sotopia_env.training.config import Progress
from sotopia_env.training.output import (
    HISTORY,
    TrainSummary,
    first_and_last,
    has_trained,
    hold,
    read_record,
    write_json,
)
from sotopia_env.training.splits import training_scenarios
from sotopia_env.training.tiny.play import lessons_of

STYLE: Style = "short"
_PACKAGES = ("torch", "transformers")


class TinyConfig(TypedDict, total=False):
    max_steps: Annotated[int, Option(900, "Optimizer steps. The amount of play grows with them.", least=1)]
    max_turns: MaxTurns
    seed: Seed
    progress: Progress


class TinySummary(TrainSummary):
    chats: int
    vocabulary: int


@configured
def train_tiny(scenario: ScenarioSource, out: Folder, **config: Unpack[TinyConfig]) -> TinySummary:
    """Make a very small model from imperfect play of a game. `hf:OUT` plays it. It knows that game, and no English.

    Args:
        scenario: A game, or scenarios of one. Those that are held out for evaluation are not played.
        out: The new model's folder.
    """
    require_one_process("train tiny")
    scenarios, _ = training_scenarios(scenario, None)
    if unscored := [each.id for each in scenarios.representatives if each.game is None]:
        raise InputError(
            f"{unscored[0]!r} is an open scenario, which takes English, and a tiny model learns none. "
            "Give a game such as persuade, or tune a pretrained model with train sft."
        )
    for module in _PACKAGES:
        require(module, "local")
    folder, steps, seed = Path(out).expanduser(), config["max_steps"], config["seed"]
    settings = {"trainer": "tiny", "scenarios": scenarios.identity(), "max_turns": config["max_turns"], "seed": seed}
    settings = json.loads(json.dumps(settings | {"max_steps": steps}))
    with hold(folder):
        if (stored := read_record(folder)) and has_trained(folder):
            require_same(out, "training", differences(stored["settings"], settings))
            summary: TinySummary = stored["summary"] | {"out": str(folder)}
            return summary
        record: dict[str, object] = {
            "format": TRAINING_FORMAT,
            "base": None,
            "prompt": STYLE,
            "sampling": {},
            "settings": settings,
        }
        record |= {"length": {"max_steps": steps}, "summary": None}
        write_json(folder / TRAINING_RECORD, record)
        from sotopia_env.training.tiny.teach import teach

        lessons = lessons_of(scenarios, STYLE, steps, seed, config["max_turns"])
        taught = teach(lessons, folder, derive("weights", seed), progress=config["progress"])
        summary = TinySummary(
            trainer="tiny",
            out=str(folder),
            steps=steps,
            tuned_parameters=taught.parameters,
            prompt=STYLE,
            loss=first_and_last(taught.losses),
            chats=sum(len(lesson.chats) for lesson in lessons),
            vocabulary=taught.vocabulary,
        )
        write_json(folder / HISTORY, [{"step": step, "loss": loss} for step, loss in enumerate(taught.losses, 1)])
        record |= {
            "summary": summary,
            "trained_on": sorted({cluster for lesson in lessons for cluster in lesson.clusters}),
            "versions": {package: metadata.version(package) for package in ("sotopia-env", *_PACKAGES)},
        }
        write_json(folder / TRAINING_RECORD, record)
        return summary
