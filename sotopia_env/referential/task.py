"""`refer`: measure a speaker against a listener, round by round."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from typing import Annotated, Any, Literal, TypedDict, Unpack

from sotopia_env.agents.types import Agent
from sotopia_env.core.config import Option, Seed, configured, part
from sotopia_env.core.errors import FatalModelError, InputError, ModelError, PolicyError
from sotopia_env.core.seeds import derive, digest
from sotopia_env.inputs.paths import Folder
from sotopia_env.models.session import Session
from sotopia_env.referential import rules, tables
from sotopia_env.referential.library import LINEUP, MAX_LINEUP, Images, ImageSource, load_images
from sotopia_env.referential.players import (
    EXACT,
    GENERIC,
    REFERENCES,
    SPECIFIC,
    PlayerLike,
    RoleTurn,
    load_listener,
    load_speaker,
    take_turn,
)
from sotopia_env.referential.records import COMMAND, FAILED, KINDS, PLANNED, RANKED, UNPARSED, Play, stored_plays
from sotopia_env.referential.rules import LISTENER, SPEAKER, RoundState
from sotopia_env.runs.log import SETTINGS, RunLog, Summary, count_errors
from sotopia_env.runs.options import RunOptions
from sotopia_env.runs.resuming import earlier_note, unchanged
from sotopia_env.runs.store import Job, Result
from sotopia_env.runs.task import Score, Task, execute
from sotopia_env.stats.means import Estimate
from sotopia_env.tables.types import Card, Table

ROUNDS = 100
NOBODY = "none"


class RoundOptions(TypedDict, total=False):
    """Which rounds are played, and who listens."""

    images: Annotated[ImageSource, Option("scenes", "scenes, or a folder with captions.", metavar="NAME_OR_PATH")]
    listener: Annotated[PlayerLike, Option(EXACT, "exact, clip:NAME, a vision model or py:FILE:ATTR.", metavar="L")]
    method: Annotated[
        Literal["generation", "likelihood"] | None,
        Option(None, "How a vision model listens. The default is likelihood for hf: models, and else generation."),
    ]
    lineup: Annotated[int, Option(LINEUP, "How many pictures the listener chooses from.", least=2, most=MAX_LINEUP)]
    rounds: Annotated[int | None, Option(None, f"Rounds to play: by default {ROUNDS}, or one for each image.", least=1)]


class ReferConfig(RoundOptions, RunOptions, total=False):
    against: Annotated[
        PlayerLike | None,
        Option(None, f"A rival speaker, for the win rate, or {NOBODY}. The default is {GENERIC}.", metavar="S"),
    ]
    split: Annotated[str | None, Option(None, "train, validation, test (the default) or all.", metavar="NAME")]
    seed: Seed


class ReferSummary(Summary):
    rounds: int
    recall: dict[str, Estimate]
    """By k."""
    chance: dict[str, float]
    win_rate: Estimate | None
    ranked: int
    unparsed: int
    failed: int
    pending: int
    tables: dict[str, Table]


async def _play_round(
    speakers: Mapping[str, Agent | str], listener: Agent, payload: tuple[str, int, RoundState], session: Session
) -> Result:
    """`speakers` are by role, and a string among them is one of `REFERENCES`."""
    role, index, state = payload
    speaker, picture = speakers[role], state.round.picture
    play = Play(index, [each.name for each in state.round.lineup], state.round.target)
    try:
        if isinstance(speaker, str):
            said = RoleTurn(picture.specific if speaker == SPECIFIC else picture.generic)
        else:
            said = await take_turn(speaker, session, rules.observe(state, SPEAKER))
        state = _step(state, said.action)
        play = replace(play, caption=state.caption, cut=said.cut)
        heard = await take_turn(listener, session, rules.observe(state, LISTENER))
        scores = None if heard.action is None else _step(state, heard.action).scores
        play = replace(play, reply=heard.reply, scores=scores, cut=said.cut or heard.cut)
    except FatalModelError:
        raise
    except (ModelError, PolicyError) as error:
        play = replace(play, error=str(error))
    return Result(asdict(play), play.error)


class Refer(Task[ReferSummary]):
    """`speakers` has a `speaker`, and may have a `rival` who plays the same rounds."""

    command, kinds, unit = COMMAND, tuple(KINDS.values()), "rounds"
    measure = "recall at 1"

    def __init__(
        self, speakers: Mapping[str, PlayerLike], listener: Agent, images: Images, rounds: int | None, seed: int
    ) -> None:
        if GENERIC in speakers.values() and not images.has_generic:
            raise InputError(f"{GENERIC} needs a generic caption for every image. Add them in a column named generic.")
        if listener.label == EXACT and images.count:
            raise InputError(f"the {EXACT} listener knows generated scenes only. Add --listener clip:NAME or a model.")
        self.speakers = {
            role: str(each) if each in REFERENCES else load_speaker(each) for role, each in speakers.items()
        }
        self.agents = {role: each for role, each in self.speakers.items() if isinstance(each, Agent)}
        self.agents["listener"] = listener
        self.images, self.rounds, self.seed = images, rounds or images.count or ROUNDS, seed
        self.work, self.total = partial(_play_round, self.speakers, listener), self.rounds * len(speakers)
        self.models = [model for agent in self.agents.values() for model in agent.models]
        self.config = {
            "speaker": _identity(self.speakers["speaker"]),
            "against": _identity(self.speakers["rival"]) if "rival" in speakers else None,
            "listener": _identity(listener),
            "images": images.identity(),
            "seed": seed,
        }

    @contextlib.contextmanager
    def open(self, log: RunLog) -> Iterator[None]:
        with super().open(log), unchanged(log, self.agents):
            log.put_note(PLANNED, self.rounds)
            yield

    def jobs(self, log: RunLog) -> Iterator[tuple[Job, tuple[str, int, RoundState]]]:
        for index, drawn in enumerate(islice(self.images.rounds(self.seed), self.rounds)):
            state = RoundState(drawn, derive(self.seed, index))
            for role in self.speakers:
                yield Job(KINDS[role], str(index), index, drawn.picture.name), (role, index, state)

    def summarize(self, log: RunLog) -> ReferSummary:
        by_role, lineup = stored_plays(log), self.images.lineup
        plays, depths = by_role["speaker"], tables.depths(lineup)
        statuses, common = Counter(play.status for play in plays), log.summary(*self.kinds)
        common["errors"] = count_errors(play.error for each in by_role.values() for play in each)
        return ReferSummary(
            rounds=self.rounds,
            recall={str(k): tables.recall(plays, k) for k in depths},
            chance={str(k): k / lineup for k in depths},
            win_rate=tables.win_rate(plays, by_role["rival"]) if "rival" in by_role else None,
            ranked=statuses[RANKED],
            unparsed=statuses[UNPARSED],
            failed=statuses[FAILED],
            pending=self.rounds - len(plays),
            tables=self.tables(log),
            **common,
        )

    @classmethod
    def tables(cls, log: RunLog) -> dict[str, Table]:
        plays = stored_plays(log)
        return tables.tables(
            plays, log.settings["images"]["lineup"], ("speaker", "rival") if "rival" in plays else None
        )

    @classmethod
    def card(cls, log: RunLog) -> Card:
        card, settings = super().card(log), log.settings
        card["claim"] = (
            "How often the listener {listener[label]} finds the target among {images[lineup]} pictures from the "
            "captions of {speaker[label]}, on the split {images[split]!r}."
        ).format(**settings)
        card["limits"] += tables.limits(settings, stored_plays(log), log.note(PLANNED) or 0)
        return card

    @classmethod
    def records(cls, log: RunLog) -> Iterator[dict[str, Any]]:
        for role, plays in stored_plays(log).items():
            for play in plays:
                outcome = {"status": play.status, "rank": play.rank, "recall_at_1": play.score}
                yield {"role": role, **asdict(play), **outcome}

    @classmethod
    def scores(cls, log: RunLog) -> Iterator[Score]:
        """The speaker's recall at 1. Two folders may use the same file names, so their content counts too."""
        content = log.settings["images"].get("content")
        for play in stored_plays(log)["speaker"]:
            yield Score(str(play.index), digest(content, play.shown), play.cluster, play.score)


@configured
def refer(speaker: PlayerLike, out: Folder, **config: Unpack[ReferConfig]) -> ReferSummary:
    """Play rounds of the referential game, and return the summary. The same call resumes, and more rounds extend it.

    Args:
        speaker: A vision model, `py:FILE:ATTR`, a callable, `scripted:specific` or `scripted:generic`.
        out: The run's folder.
    """
    split = config["split"] or (earlier_note(out, SETTINGS) or {}).get("images", {}).get("split")
    images = load_images(config["images"], split, config["lineup"])
    rival = config["against"] or (GENERIC if images.has_generic and speaker != GENERIC else NOBODY)
    speakers = {"speaker": speaker} | ({} if rival == NOBODY else {"rival": rival})
    task = Refer(
        speakers, load_listener(config["listener"], config["method"]), images, config["rounds"], config["seed"]
    )
    return execute(task, out, **part(RunOptions, config))


def _step(state: RoundState, action: object) -> RoundState:
    try:
        return rules.step(state, action)
    except InputError as error:
        raise PolicyError(str(error)) from None


def _identity(player: Agent | str) -> dict[str, Any]:
    return {"label": player} if isinstance(player, str) else {"label": player.label, **player.identity()}
