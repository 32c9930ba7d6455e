"""The learning curve: the policy plays the same validation episodes against one fixed partner, every few steps."""

import json
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from sotopia_env.agents.catalog import load_agent
from sotopia_env.agents.types import Agent
from sotopia_env.core.errors import InputError
from sotopia_env.core.scenario import AGENTS
from sotopia_env.inputs.paths import Folder
from sotopia_env.runs.baselines import has_expert
from sotopia_env.runs.records import cluster_of
from sotopia_env.savoir.replay import read_weights
from sotopia_env.stats.means import Estimate, clustered_mean, grouped
from sotopia_env.training.grpo.calls import Calls
from sotopia_env.training.grpo.config import GrpoConfig
from sotopia_env.training.grpo.datasets import EpisodeDataset, NewEpisodes, role_of
from sotopia_env.training.grpo.play import Rollout, play
from sotopia_env.training.grpo.rewards import OutcomeReward, require_scored
from sotopia_env.training.grpo.samples import Sample
from sotopia_env.training.output import is_main_process, write_json
from sotopia_env.training.splits import require_unplayed

if TYPE_CHECKING:
    from sotopia_env.training.grpo.sampler import Sampler

CURVE = "validation.json"
EXPERT = "scripted:expert"
_BASELINES = {"floor": "scripted:silent", "expert": EXPERT}
_POLICY = "policy"


class Scores(TypedDict):
    reward: Estimate
    roles: dict[str, Estimate]


class Point(Scores):
    step: int
    episodes: int
    model_calls: int
    """These two count training so far, and no validation."""


class Curve(TypedDict):
    """What validation.json holds."""

    partner: str
    trained_with: bool
    """Whether training meets that partner too."""
    episodes: int
    baselines: dict[str, Scores]
    """The `floor` and the `expert` on the same episodes, in a game that has an expert."""
    points: list[Point]


class Played(NamedTuple):
    player: str
    role: str
    cluster: str
    reward: float | None
    error: str | None


@dataclass
class Validation:
    starts: NewEpisodes
    partner: Agent
    reward: OutcomeReward
    every: int
    file: Path
    progress: bool
    curve: Curve
    """Until it has a point, the baselines are played too."""

    def identity(self) -> dict[str, Any]:
        return {"partner": self.partner.identity(), "episodes": self.curve["episodes"]}

    def play(self, sampler: "Sampler", calls: Calls, step: int) -> list[Played]:
        """This process's share. The episodes do not depend on the training's seed, so any two curves are paired."""
        numbers = range(int(os.environ.get("RANK", 0)), self.curve["episodes"], int(os.environ.get("WORLD_SIZE", 1)))
        players: dict[str, Agent | None] = {_POLICY: None}
        if not self.curve["points"] and all(map(has_expert, self.starts.scenarios())):
            players |= {name: load_agent(agent) for name, agent in _BASELINES.items()}
        names, rollouts = [], []
        for number in numbers:
            state, seat, _ = self.starts.start(0, number)
            for name, own in players.items():
                session = calls.session("validation", name if own else step, number)
                names.append(name)
                rollouts.append(Rollout(state, seat, own, self.partner, session))
        episodes = play(rollouts, sampler, self.reward.judge)
        samples = [Sample(0, 0, AGENTS[r.seat], (), (episode,)) for r, episode in zip(rollouts, episodes, strict=True)]
        return [
            Played(name, role_of(r.state, r.seat), cluster_of(r.state.setup.scenario), sample.reward, sample.error)
            for name, r, sample in zip(names, rollouts, self.reward(samples, calls), strict=True)
        ]

    def add(self, counts: Mapping[str, int], played: Sequence[Played]) -> None:
        """Record all processes' episodes. Points from this step on were of steps that are now taken again."""
        scores = {name: _scores(own) for name, own in grouped(played, lambda each: each.player).items()}
        point: Any = {**counts, **scores.pop(_POLICY)}
        self.curve["baselines"] |= scores
        self.curve["points"] = [*(each for each in self.curve["points"] if each["step"] < point["step"]), point]
        if is_main_process():
            write_json(self.file, self.curve)
            if errors := [each.error for each in played if each.reward is None]:
                lost = f"{len(errors)} validation episodes of step {point['step']} have no score, and are left out"
                warnings.warn(f"{lost}: {errors[0]}", stacklevel=1)
            if self.progress:
                means = {"validation": point["reward"], **point["roles"]}
                shown = (f"{name} {each['mean']:.3g}" for name, each in means.items() if each["mean"] is not None)
                print(f"step {point['step']}: {', '.join(shown) or 'no validation score'}", file=sys.stderr)

    def summary(self) -> dict[str, float | None]:
        ends = {"first": self.curve["points"][0], "last": self.curve["points"][-1]}
        return {name: scores["reward"]["mean"] for name, scores in {**ends, **self.curve["baselines"]}.items()}


def validation_of(config: GrpoConfig, dataset: EpisodeDataset, out: Folder, resumes: bool) -> Validation | None:
    """None if it is turned off, or if no partner is named and there is no expert or no unplayed validation split."""
    assert isinstance(dataset.starts, NewEpisodes)
    given = config["eval_partner"]
    if not config["eval_episodes"] or not (given or all(map(has_expert, dataset.starts.scenarios()))):
        return None
    try:
        starts = NewEpisodes(config["scenario"], "validation", config["max_turns"], config["only"], allow_test=True)
        require_unplayed(starts.source, dataset.starts.source, "validation")
    except InputError as error:
        if given:
            raise InputError(f"eval_partner needs validation scenarios that training does not play: {error}") from None
        return None
    for scenario in starts.scenarios():
        require_scored(scenario, dataset.judge)
    partner, weights = load_agent(given or EXPERT), read_weights(config["weights"])
    judge = dataset.judge if weights or any(each.game is None for each in starts.scenarios()) else None
    met = [each.identity() for each in getattr(dataset.partners, "partners", ()) if isinstance(each, Agent)]
    file = Path(out).expanduser() / CURVE
    curve = Curve(
        partner=partner.label,
        trained_with=partner.identity() in met,
        episodes=config["eval_episodes"],
        baselines={},
        points=[],
    )
    curve = json.loads(file.read_bytes()) if resumes and file.is_file() else curve
    return Validation(
        starts, partner, OutcomeReward(weights, judge), config["eval_steps"], file, config["progress"], curve
    )


def _scores(played: Sequence[Played]) -> Scores:
    """An episode that failed is left out."""

    def mean(some: Sequence[Played]) -> Estimate:
        return clustered_mean((each.cluster, each.reward) for each in some if each.reward is not None)

    roles = grouped(played, lambda each: each.role)
    return Scores(reward=mean(played), roles={role: mean(roles[role]) for role in sorted(roles)})
