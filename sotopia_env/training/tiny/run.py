"""`train_tiny`: from a game to a model's folder."""

import json
import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, TypedDict, Unpack

from sotopia_env.agents.llm import TRAINING_FORMAT, TRAINING_RECORD
from sotopia_env.agents.prompt import Style
from sotopia_env.core.config import MaxTurns, Option, Seed, configured
from sotopia_env.core.errors import InputError, require
from sotopia_env.core.seeds import derive
from sotopia_env.inputs.paths import Folder
from sotopia_env.runs.settings import differences, require_same
from sotopia_env.scenarios.library import ScenarioSource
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
from sotopia_env.training.tiny.play import Corpus, mediocre_play

STYLE: Style = "compact"
_CHARACTERS_A_STEP = 10_000
_PROGRESS_LINES = 5


class TinyConfig(TypedDict, total=False):
    max_steps: Annotated[int, Option(800, "Optimizer steps. The amount of play grows with them.", least=1)]
    max_turns: MaxTurns
    seed: Seed
    progress: Progress


class TinySummary(TrainSummary):
    chats: int
    tokens: int
    """In all the chats."""
    vocabulary: int


@configured
def train_tiny(scenario: ScenarioSource, out: Folder, **config: Unpack[TinyConfig]) -> TinySummary:
    """Make a very small model from mediocre play of a game. `hf:OUT` plays it. It knows that game, and no English.

    Args:
        scenario: A game, or scenarios of one. Those that are held out for evaluation are not played.
        out: The new model's folder.
    """
    scenarios, _ = training_scenarios(scenario, None)
    if unscored := [each.id for each in scenarios.representatives if each.game is None]:
        raise InputError(
            f"{unscored[0]!r} is an open scenario, which takes English, and a tiny model learns none. "
            "Give a game such as persuade, or tune a pretrained model with train sft."
        )
    for module in ("torch", "transformers"):
        require(module, "local")
    folder, steps, seed = Path(out).expanduser(), config["max_steps"], config["seed"]
    settings = {"trainer": "tiny", "scenarios": scenarios.identity(), "max_turns": config["max_turns"], "seed": seed}
    settings = json.loads(json.dumps(settings | {"max_steps": steps}))
    with hold(folder):
        if (stored := read_record(folder)) and has_trained(folder):
            require_same(out, "training", differences(stored["settings"], settings))
            summary: TinySummary = stored["summary"] | {"out": str(folder)}
            return summary
        record = {"format": TRAINING_FORMAT, "base": None, "prompt": STYLE, "sampling": {}, "settings": settings}
        record |= {"length": {"max_steps": steps}, "summary": None}
        write_json(folder / TRAINING_RECORD, record)
        corpus = mediocre_play(scenarios, STYLE, steps * _CHARACTERS_A_STEP, seed, config["max_turns"])
        return _teach(corpus, folder, record, config)


def _teach(corpus: Corpus, folder: Path, record: Mapping[str, Any], config: TinyConfig) -> TinySummary:
    from sotopia_env.models.local.loading import no_progress_bar
    from sotopia_env.training.tiny.model import fit, new_model
    from sotopia_env.training.tiny.tokenizer import build_tokenizer, encode

    steps, seed = config["max_steps"], derive("weights", config["seed"])
    tokenizer = build_tokenizer(corpus.chats, corpus.terms)
    chats, model, losses = encode(tokenizer, corpus.chats), new_model(tokenizer, seed), []
    for step, loss in enumerate(fit(model, chats, steps, seed), 1):
        losses.append(loss)
        if config["progress"] and step * _PROGRESS_LINES % steps < _PROGRESS_LINES:
            print(f"step {step} of {steps}: loss {loss:.4g}", file=sys.stderr)
    with no_progress_bar():
        model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    write_json(folder / HISTORY, [{"step": step, "loss": loss} for step, loss in enumerate(losses, 1)])
    summary = TinySummary(
        trainer="tiny",
        out=str(folder),
        steps=steps,
        tuned_parameters=model.num_parameters(),
        prompt=record["prompt"],
        loss=first_and_last(losses),
        chats=len(chats),
        tokens=sum(len(tokens) for tokens, _ in chats),
        vocabulary=len(tokenizer),
    )
    versions = {package: metadata.version(package) for package in ("sotopia-env", "torch", "transformers")}
    finished = {"summary": summary, "trained_on": sorted(corpus.clusters), "versions": versions}
    write_json(folder / TRAINING_RECORD, {**record, **finished})
    return summary
