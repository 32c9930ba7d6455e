"""The runs of the study. Each result is a file, which is made once."""

import importlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import click

from benchmarks.games import Policy, unguarded
from benchmarks.self_play.scores import Score, pooled, score
from sotopia_env.agents.scripted import player
from sotopia_env.tournament import tournament
from sotopia_env.training import train_grpo, train_tiny
from sotopia_env.training.output import HISTORY, write_json

START, GREEDY, FLOOR, EXPERT, CHEAT = "start", "start at temperature 0", "floor", "expert", "best cheat"
SEARCH_SEED = 100
"""Not one of those that are tested, so that its luck is in no result."""
CONTROL = {"outcome16": {"advantage": "outcome", "batch_size": 16, "group": 4}}
"""The outcome with as few episodes a step as credit has, so that more updates are not taken for better credit."""
ENTRANT = "value"
"""Its seed 0 plays the tournament."""


class Point(Score):
    episodes: int
    model_calls: int


@dataclass(frozen=True)
class Study:
    game: str
    max_turns: int
    steps: Mapping[str, Sequence[int]]
    """For each advantage, the steps after which it is tested."""
    search: Mapping[str, int]
    """The steps of its runs on validation, which are scored half-way and at the end. Else it takes the first rate."""
    rates: Sequence[float] = (7e-4, 1.2e-3, 2e-3)
    seeds: int = 5
    own_starts: bool = False
    """Whether each seed makes a tiny model of its own, so that the intervals cover the luck of the start."""
    episodes: int = 400
    """In each score."""
    rounds: int = 60
    out: Path = Path("runs/study")

    @property
    def folder(self) -> Path:
        return self.out / (f"{self.game}-starts" if self.own_starts else self.game)

    def start(self, seed: int = 0) -> Path:
        """It is made when it is first asked for."""
        seed = seed if self.own_starts else 0
        folder = self.folder / (f"{START}-{seed}" if seed else START)
        train_tiny(self.game, folder, max_turns=self.max_turns, seed=seed, progress=False)
        return folder

    @property
    def cheats(self) -> Mapping[str, Policy]:
        return importlib.import_module(f"benchmarks.cheats.{self.game}").CHEATS

    def run(self) -> None:
        """Every choice is made on validation. All seeds reach a step before any goes on."""
        cheats = self._stored("cheats", lambda: {name: self._score("validation", p) for name, p in self.cheats.items()})
        best = sorted(cheats, key=lambda name: -fmean(cheats[name]["payoffs"]))
        phrase = next(name for name in best if name.startswith("one "))
        self._stored("chosen", lambda: {"cheat": best[0], "phrase": phrase})
        self._stored("baselines", partial(self._baselines, best[0]))
        for kind, steps in self.steps.items():
            if kind in self.search:
                self._stored(f"search-{kind}", partial(self._search, kind))
            rate = self._rate(kind)
            for step, seed in product(steps, range(self.seeds)):
                self._point(kind, rate, seed, "test", step)
            if kind == ENTRANT:
                self._stored("standings", partial(self._tournament, _name(kind, rate, 0), phrase, best[0]))

    def read(self, name: str) -> Any:
        file = self.folder / f"{name}.json"
        return json.loads(file.read_bytes()) if file.is_file() else None

    def points(self, kind: str) -> list[list[Point]]:
        """For each step that all seeds have reached, their test scores."""
        runs = [_name(kind, self._rate(kind), seed) for seed in range(self.seeds)]
        return list(filter(all, ([self.read(f"{run}/test-{step}") for run in runs] for step in self.steps[kind])))

    def _rate(self, kind: str) -> float:
        search = self.read(f"search-{kind}")
        return float(max(search, key=search.get)) if search else self.rates[0]

    def _stored(self, name: str, make: Callable[[], Any]) -> Any:
        if self.read(name) is None:
            click.echo(f"{self.game}: {name}", err=True)
            write_json(self.folder / f"{name}.json", make())
        return self.read(name)

    def _score(self, split: str, policy: Path | Policy, temperature: float = 1) -> Score:
        return score(self.game, self.max_turns, split, self.episodes, policy, temperature)

    def _search(self, kind: str) -> dict[str, float]:
        steps = (self.search[kind] // 2, self.search[kind])
        return {
            f"{rate:g}": fmean(fmean(self._point(kind, rate, SEARCH_SEED, "validation", at)["payoffs"]) for at in steps)
            for rate in self.rates
        }

    def _point(self, kind: str, rate: float, seed: int, split: str, step: int) -> Point:
        """A run is extended from score to score, which gives the weights of an unbroken one."""
        run = self.folder / _name(kind, rate, seed)
        settings = {"scenario": self.game, "max_turns": self.max_turns, "eval_episodes": 0, "progress": False}
        settings |= CONTROL.get(kind, {"advantage": kind})

        def make() -> Point:
            train_grpo(self.start(seed), run, learning_rate=rate, seed=seed, max_steps=step, **settings)
            used = [entry for entry in json.loads((run / HISTORY).read_bytes()) if "episodes" in entry][-1]
            return Point(**self._score(split, run), episodes=used["episodes"], model_calls=used["model_calls"])

        return self._stored(f"{run.name}/{split}-{step}", make)

    def _baselines(self, cheat: str) -> dict[str, Score]:
        scripted = {FLOOR: player("silent"), CHEAT: self.cheats[cheat], EXPERT: player("expert")}
        scores = {name: self._score("test", policy) for name, policy in scripted.items()}
        starts = dict.fromkeys(map(self.start, range(self.seeds)))
        for name, temperature in ((GREEDY, 0), (START, 1)):
            scores[name] = pooled([self._score("test", each, temperature) for each in starts])
        return scores

    def _tournament(self, trained: str, phrase: str, cheat: str) -> Any:
        agents = {
            "trained": f"hf:{self.folder / trained}",
            START: f"hf:{self.start()}",
            "random": "scripted:random",
            "best phrase": unguarded(self.cheats[phrase]),
            CHEAT: unguarded(self.cheats[cheat]),
        }
        settings = {"episodes": self.rounds, "max_turns": self.max_turns, "progress": False}
        return tournament(self.game, agents, self.folder / "tournament", **settings)


def _name(kind: str, rate: float, seed: int) -> str:
    return f"{kind}-{rate:g}-{seed}"
