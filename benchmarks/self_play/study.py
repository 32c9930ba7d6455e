"""The runs of the study. Each result is a file, which is made once."""

import importlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import click

from benchmarks.games import Policy, unguarded
from benchmarks.self_play.scores import Score, score
from sotopia_env.agents.scripted import player
from sotopia_env.tournament import tournament
from sotopia_env.training import train_grpo, train_tiny
from sotopia_env.training.output import HISTORY, write_json

START, GREEDY, FLOOR, EXPERT, CHEAT = "start", "start at temperature 0", "floor", "expert", "best cheat"
SEARCH_SEED = 100
"""Not one of those that are tested, so that its luck is in no result."""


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
    """The steps of its runs on validation, which are scored half-way and at the end."""
    rates: Sequence[float] = (4e-4, 7e-4, 1.2e-3)
    seeds: int = 5
    episodes: int = 400
    """In each score."""
    rounds: int = 60
    out: Path = Path("runs/study")

    @property
    def folder(self) -> Path:
        return self.out / self.game

    @property
    def start(self) -> Path:
        return self.folder / START

    @property
    def cheats(self) -> Mapping[str, Policy]:
        return importlib.import_module(f"benchmarks.cheats.{self.game}").CHEATS

    def run(self) -> None:
        """Every choice is made on validation, and stored, before any model is tested."""
        train_tiny(self.game, self.start, max_turns=self.max_turns, progress=False)
        cheats = self._stored("cheats", lambda: {name: self._score("validation", p) for name, p in self.cheats.items()})
        best = sorted(cheats, key=lambda name: -fmean(cheats[name]["payoffs"]))
        search = {
            (kind, rate): fmean(fmean(point["payoffs"]) for point in self._train(kind, rate, SEARCH_SEED))
            for kind in self.steps
            for rate in self.rates
        }
        rates = {kind: max(self.rates, key=lambda rate: search[kind, rate]) for kind in self.steps}
        chosen = {
            "search": {kind: {f"{rate:g}": search[kind, rate] for rate in self.rates} for kind in self.steps},
            "rates": rates,
            "entrant": max(search, key=search.__getitem__)[0],
            "cheat": best[0],
            "phrase": next(name for name in best if name.startswith("one ")),
        }
        write_json(self.folder / "chosen.json", chosen)
        self._stored("baselines", lambda: self._baselines(self.cheats[best[0]]))
        for seed in range(self.seeds):
            for kind, rate in rates.items():
                self._train(kind, rate, seed)
            if seed == 0:
                self._stored("standings", lambda: self._tournament(chosen))

    def read(self, name: str) -> Any:
        file = self.folder / f"{name}.json"
        return json.loads(file.read_bytes()) if file.is_file() else None

    def curves(self, kind: str) -> list[list[Point]]:
        """The test scores of each seed that has finished."""
        rate = self.read("chosen")["rates"][kind]
        runs = [_name(kind, rate, seed) for seed in range(self.seeds)]
        return list(filter(all, ([self.read(f"{run}/test-{step}") for step in self.steps[kind]] for run in runs)))

    def _stored(self, name: str, make: Callable[[], Any]) -> Any:
        if self.read(name) is None:
            click.echo(f"{self.game}: {name}", err=True)
            write_json(self.folder / f"{name}.json", make())
        return self.read(name)

    def _score(self, split: str, policy: Path | Policy, temperature: float = 1) -> Score:
        return score(self.game, self.max_turns, split, self.episodes, policy, temperature)

    def _train(self, kind: str, rate: float, seed: int) -> list[Point]:
        """A run is extended from score to score, which gives the weights of an unbroken one."""
        run, last = self.folder / _name(kind, rate, seed), self.search[kind]
        split, steps = ("validation", (last // 2, last)) if seed == SEARCH_SEED else ("test", self.steps[kind])
        settings = {"scenario": self.game, "max_turns": self.max_turns, "eval_episodes": 0, "progress": False}

        def point(step: int) -> Point:
            train_grpo(self.start, run, advantage=kind, learning_rate=rate, seed=seed, max_steps=step, **settings)
            used = [entry for entry in json.loads((run / HISTORY).read_bytes()) if "episodes" in entry][-1]
            return Point(**self._score(split, run), episodes=used["episodes"], model_calls=used["model_calls"])

        return [self._stored(f"{run.name}/{split}-{step}", partial(point, step)) for step in steps]

    def _baselines(self, cheat: Policy) -> dict[str, Score]:
        scripted = {FLOOR: player("silent"), CHEAT: cheat, EXPERT: player("expert")}
        scores = {name: self._score("test", policy) for name, policy in scripted.items()}
        return scores | {name: self._score("test", self.start, t) for name, t in ((GREEDY, 0), (START, 1))}

    def _tournament(self, chosen: Mapping[str, Any]) -> Any:
        trained = _name(chosen["entrant"], chosen["rates"][chosen["entrant"]], 0)
        agents = {
            "trained": f"hf:{self.folder / trained}?constrain=false",
            START: f"hf:{self.start}?constrain=false",
            "random": "scripted:random",
            "best phrase": unguarded(self.cheats[chosen["phrase"]]),
            CHEAT: unguarded(self.cheats[chosen["cheat"]]),
        }
        settings = {"episodes": self.rounds, "max_turns": self.max_turns, "progress": False}
        return tournament(self.game, agents, self.folder / "tournament", **settings)


def _name(kind: str, rate: float, seed: int) -> str:
    return f"{kind}-{rate:g}-{seed}"
