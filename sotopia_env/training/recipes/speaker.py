"""DPO on specific against generic captions, with the speaker's recall before and after it."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, Unpack

from sotopia_env.core.config import Option, configured
from sotopia_env.core.errors import InputError
from sotopia_env.inputs.paths import Folder
from sotopia_env.inputs.spec import with_settings
from sotopia_env.referential import tables
from sotopia_env.referential.library import Images, load_images
from sotopia_env.referential.players import GENERIC, SPECIFIC, load_listener
from sotopia_env.referential.prompts import CAPTION_TOKENS, speaker_request
from sotopia_env.referential.records import Play, read_plays
from sotopia_env.referential.task import Refer, RoundOptions
from sotopia_env.runs.task import execute
from sotopia_env.stats.means import Estimate
from sotopia_env.tables.types import Table
from sotopia_env.training.config import TrainConfig, train_config
from sotopia_env.training.offline import OfflineSummary, train_dpo
from sotopia_env.training.pretrained import Pretrained
from sotopia_env.training.recipes.stages import RESULTS, Stages
from sotopia_env.training.rows import TrainingSet, as_reply

PAIRS = 96
BEFORE, AFTER = "before DPO", "after DPO"


class SpeakerConfig(RoundOptions, TrainConfig, total=False):
    split: Annotated[
        Literal["validation", "test"], Option("test", "The split to evaluate on. Tune settings on validation.")
    ]
    pairs: Annotated[
        int | None, Option(None, f"Images to train on. The default is {PAIRS}, or all of a folder's.", least=1)
    ]
    # The two captions differ so much that, at a usual beta, the loss soon reaches 0 and DPO stops learning.
    beta: Annotated[float, Option(0.02, "DPO's beta. Higher keeps the model nearer to its start.", above=0)]
    max_tokens: Annotated[int, Option(CAPTION_TOKENS, "The longest caption, before and after.", least=1)]


class SpeakerSummary(TypedDict):
    """`before`, `after`, `gain` and `chance` are of the recall at 1."""

    split: str
    listener: str
    before: Estimate
    after: Estimate
    gain: Estimate
    chance: float
    win_rate: Estimate
    tables: dict[str, Table]
    training: OfflineSummary
    seconds: dict[str, float]


@configured
def train_speaker(model: Folder, out: Folder, **config: Unpack[SpeakerConfig]) -> SpeakerSummary:
    """Train on the train split, and play the same held-out rounds before and after. The same call resumes.

    Args:
        model: A vision model's name on the Hugging Face Hub, or its folder.
        out: The folder that holds a folder for each stage. `hf:OUT/model` is the result.
    """
    base, training, split, lineup = Pretrained.of(model), train_config(config), config["split"], config["lineup"]
    data = caption_pairs(load_images(config["images"], "train", lineup), config["pairs"], config["seed"])
    held_out = load_images(config["images"], split, lineup)
    listener = load_listener(config["listener"], config["method"])
    if not base.sees:
        raise InputError(f"{base.source} reads text only. Give a model such as HuggingFaceTB/SmolVLM-256M-Instruct.")
    stages = Stages(Path(out).expanduser(), config["progress"])

    def play(name: str, speaker: str) -> list[Play]:
        task = Refer({"speaker": speaker}, listener, held_out, config["rounds"], config["seed"])
        stages.do(f"{split}/{name}", lambda folder: execute(task, folder, progress=stages.progress))
        return read_plays(stages.out / split / name)

    # These come first, so that a listener that cannot work stops the recipe before it trains.
    references = {"specific captions": play("specific", SPECIFIC)}
    references |= {"generic captions": play("generic", GENERIC)} if held_out.has_generic else {}
    trained = stages.do("model", lambda folder: train_dpo(data, model, folder, beta=config["beta"], **training))
    data.save(stages.out / "pairs")  # only now, or pairs that the trainer refused would replace those that it read
    # Half precision would add noise to a short training's small gain.
    speaking: dict[str, Any] = {"dtype": "float32", "max_tokens": config["max_tokens"]}
    before = play("before", base.agent(stages.out / "model", **speaking))
    after = play(f"after-{trained['steps']}", with_settings(f"hf:{(stages.out / 'model').resolve()}", **speaking))
    summary = SpeakerSummary(
        split=split,
        listener=listener.label,
        before=tables.recall(before, 1),
        after=tables.recall(after, 1),
        gain=tables.gain(after, before, 1),
        chance=1 / lineup,
        win_rate=tables.win_rate(after, before),
        tables=tables.tables({BEFORE: before, AFTER: after} | references, lineup, (AFTER, BEFORE)),
        training=trained,
        seconds=stages.seconds,
    )
    stages.save(f"{split}/{RESULTS}", summary)
    return summary


def caption_pairs(images: Images, count: int | None, seed: int) -> TrainingSet:
    """Each picture in the chat that a speaker is sent, with its specific caption preferred to its generic one."""
    if count and images.count and count > images.count:
        raise InputError(f"pairs is {count}, and there are {images.count} images to train on. Give at most that many.")
    rows = []
    for picture in islice(images.pictures(seed), count or images.count or PAIRS):
        if not picture.generic:
            raise InputError(f"the image {picture.name!r} has no generic caption. Give it one in a column, generic.")
        replies = {"chosen": as_reply(picture.specific), "rejected": as_reply(picture.generic)}
        rows.append({"prompt": speaker_request(picture.image).chat(), "scenario": picture.name, **replies})
    return TrainingSet("preference", rows)
