"""What the demo says at each of its stages."""

import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from rich.console import Console, RenderableType
from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn
from rich.text import Text

from sotopia_env.cli.transcript import credited
from sotopia_env.core.episode import Episode
from sotopia_env.envs.render import speaker, turn_row
from sotopia_env.games.persuade import FOR_A_YES, PER_CONCERN, PER_OFFENCE, Persuade, listed
from sotopia_env.runs.records import read_episodes
from sotopia_env.stats.means import Estimate
from sotopia_env.tables.terminal import draw, plain
from sotopia_env.tables.types import DIFFERENCE, SCORE, Column, Table
from sotopia_env.training.recipes.demo import (
    BOTH,
    GAME,
    PLAYS,
    ROLES,
    SPEAKER,
    TINY,
    TRAINED,
    DemoRow,
    DemoSummary,
    Stage,
)

_WIDTH = 80
_DOING = {
    "tiny": "Making the model",
    "before": "Playing the test scenarios",
    "credit": "Replaying one episode",
    "train": "Training",
    "after": "Playing the test scenarios again",
}


class Narrator:
    """While it is entered, a terminal shows what is being done and for how long."""

    def __init__(self, aside: bool) -> None:
        self._console = Console(file=sys.stderr if aside else sys.stdout)
        self._console.width = min(self._console.width, _WIDTH)
        errors = Console(file=sys.stderr)
        columns = (SpinnerColumn(), "{task.description}", TimeElapsedColumn())
        self._spinner = Progress(*columns, console=errors, transient=True, disable=not errors.is_interactive)
        self._task = self._spinner.add_task("Loading torch")

    def __enter__(self) -> Self:
        self._say(
            _heading("Self-play on Shapley credit, from nothing"),
            "In the game persuade, a builder (the speaker) asks a mayor (the listener) to accept a factory. The "
            "speaker must draw out three secret concerns and settle each with evidence. The listener must find out "
            "whether the factory fails on one.",
        )
        self._spinner.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._spinner.live.is_started:
            self._spinner.stop()

    def begin(self, stage: Stage, found: DemoSummary) -> None:
        self.__exit__()
        if stage == "tiny":
            self._say(
                _heading("1. Make a model"),
                "A tiny transformer is trained from random weights to imitate mediocre players. It will know this one "
                "game, and no English.",
            )
        elif stage == "before":
            self._say(
                _heading("2. See which of its lines mattered"),
                f"The model, of {found['parameters']:,} parameters, plays {found['scenarios']} test scenarios in "
                "each role against a scripted expert.",
            )
        elif stage == "train":
            [episode] = read_episodes([found["before"]])
            self._say("", _introduction(episode), "", credited(episode, "Before training"))
            self._say(
                "A line's Shapley credit is what it added to the payoff, compared with what the model might have "
                "said in its place. It comes from replaying the episode with some lines drawn afresh.",
                _heading("3. Train it by self-play"),
                "The model plays both roles against itself, and GRPO makes lines with more credit more likely. To "
                "save time, a value function learned from the same episodes gives the credit, in place of replays. "
                "Validation is the payoff against the expert, who takes no part in the self-play.",
            )
        elif stage == "after":
            self._say(_heading("4. Play the same test scenarios again"))
        self._spinner.reset(self._task, description=_DOING[stage])
        self._spinner.start()

    def end(self, found: DemoSummary, report: Path) -> None:
        before, after = read_episodes([found["before"], found["after"]])
        folder = Path(found["out"])
        self._say(
            plain(f"After training: the same scenario, the median of {PLAYS} plays by payoff", "bold"),
            *(turn_row(after.scenario, turn) for turn in after.transcript()),
            Text.assemble(
                speaker(after.scenario, SPEAKER),
                f": {after.rewards[SPEAKER]:.2f}, against {before.rewards[SPEAKER]:.2f} in the episode above",
            ),
            "",
            draw([_table(found)]),
            verdict(found["payoffs"]),
            "",
        )
        tiny, trained = (shlex.quote(f"hf:{folder / name}") for name in (TINY, TRAINED))
        lines = [
            plain("Files", "bold"),
            plain(f"  {folder / TINY}, {folder / TRAINED}: the model, before and after"),
            plain(f"  {folder / 'before'}, {folder / 'after'}: the test episodes, a run for each role"),
            plain(f"  {report}: the learning curves"),
            plain("Next, with sotopia-env (.venv/bin/sotopia-env after make)", "bold"),
            plain("  # Read all of its episodes in a browser", "dim"),
            plain(f"  sotopia-env report {shlex.quote(str(folder / 'after/speaker'))}"),
            plain("  # Let the two models meet", "dim"),
            plain(f"  sotopia-env tournament --scenario {GAME} --out runs/tournament \\"),
            plain(f"    --agent {tiny} --agent {trained}"),
            plain("  # Credit the lines of a real model (SmolLM2-135M, which is downloaded)", "dim"),
            plain("  sotopia-env demo --agent smol"),
        ]
        for line in lines:
            self._console.print(line, soft_wrap=True)

    def _say(self, *parts: RenderableType) -> None:
        for part in parts:
            self._console.print(plain(part) if isinstance(part, str) else part)


def _heading(text: str) -> Text:
    return Text("\n").append(text, "bold underline")


def _introduction(episode: Episode) -> str:
    game, (builder, mayor) = episode.scenario.game, (each.name for each in episode.scenario.characters)
    assert isinstance(game, Persuade)
    return (
        f"Here is the first episode with a sound factory in which the model, as {builder}, settles "
        f"{episode.metrics['concerns_settled']:.0f} of {mayor}'s concerns ({listed(game.concerns)}). A settled concern "
        f"pays {PER_CONCERN}, and a yes pays {FOR_A_YES}. Evidence on a sore topic ({listed(game.sore)}) costs "
        f"{PER_OFFENCE}."
    )


def _table(found: DemoSummary) -> Table:
    brief = SCORE | Column(brief=True)
    return Table(
        title=f"Mean payoff (0 to 10) against the expert, on {found['scenarios']} test scenarios",
        note="The floor is what silence earns. The gain is paired, with its 95% interval.",
        rows={role: dict(row) for role, row in found["payoffs"].items()},  # type: ignore[arg-type]
        columns=dict.fromkeys(("floor", "before", "after", "expert"), brief) | {"gain": DIFFERENCE | Column(digits=2)},
    )


def verdict(payoffs: Mapping[str, DemoRow]) -> str:
    """The table in words. A role has changed if its gain's interval excludes 0."""

    def change(gain: Estimate) -> str:
        return "better" if (gain["low"] or 0) > 0 else "worse" if (gain["high"] or 0) < 0 else "about as well"

    both = payoffs[BOTH]
    said = "It now plays " + ", and ".join(f"{change(payoffs[role]['gain'])} as the {role}" for role in ROLES) + "."
    if (room := both["expert"] - both["floor"]) <= 0:
        return said
    before, after = (((each["mean"] or 0) - both["floor"]) / room for each in (both["before"], both["after"]))
    return f"{said} In all, it went from {before:z.0%} to {after:z.0%} of the way from the floor to the expert."
