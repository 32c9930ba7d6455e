"""The ways to share an episode's score among utterances, and their settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, TypedDict

import numpy as np

from sotopia_env.core.config import Option, Seed
from sotopia_env.core.errors import InputError, unknown
from sotopia_env.core.seeds import derive, draw
from sotopia_env.inputs.paths import Folder
from sotopia_env.runs.turns import Names
from sotopia_env.savoir.coalitions import IN_PLACE, KEEP_REPLIES, REGENERATE, REPLAYS
from sotopia_env.savoir.estimator.methods import default_budget, plan
from sotopia_env.savoir.estimator.types import Estimate, Plan, TooFewRollouts
from sotopia_env.savoir.replay import Weights, read_weights
from sotopia_env.savoir.value.function import ValueFunction
from sotopia_env.stats.means import Z95, t_quantile

WITH_ROLLOUTS = ("shapley", "kernel", "expected_utility")
BY_RULE = ("uniform", "singular", "scaled", "direct", "discounted")
VALUE = "value"
METHODS = (*WITH_ROLLOUTS, VALUE, "shapley_only", *BY_RULE)
NEED_RATINGS = ("scaled", "direct")
DISCOUNT, TOP_RATING = 0.9, 3
WeightsOption = Annotated[
    str | Weights | None,
    Option(None, "The utility, such as goal=1,secret=0.5. The default is the payoff, or else goal.", metavar="LIST"),
]
BUDGET_HELP = "Rollouts for each agent. The default is 24 a turn, up to 400."
REPLAY_HELP = (
    "in_place draws afresh, where they stood, the turns that a coalition lacks. keep_replies, the published method, "
    "cuts them out and reuses the others' recorded replies. regenerate cuts them out and samples new replies."
)


class MethodConfig(TypedDict, total=False):
    """What `credit`, `credit_episodes` and `SavoirWrapper` all take."""

    method: Annotated[str, Option("shapley", f"One of {', '.join(METHODS)}.")]
    weights: WeightsOption
    target_error: Annotated[
        float | None, Option(None, "Stop an agent's rollouts once no standard error is above this.", above=0)
    ]
    only: Annotated[Names, Option(None, "Credit only this seat, such as agent_0.", metavar="AGENT", many=True)]
    value: Annotated[
        ValueFunction | Folder | None,
        Option(None, "A value function: for the method value, or as shapley's control variate.", metavar="FILE"),
    ]
    seed: Seed


@dataclass(frozen=True)
class Method:
    name: str = "shapley"
    replay: str = IN_PLACE
    budget: int | None = None
    """Rollouts for each agent of an episode. None is the reported number, which grows with its utterances."""
    weights: Weights | None = None
    seed: int = 0
    target_error: float | None = None

    def __post_init__(self) -> None:
        if self.name not in METHODS:
            raise InputError(unknown("method", self.name, METHODS))
        if self.replay not in REPLAYS:
            raise InputError(unknown("replay", self.replay, REPLAYS))
        if self.replay == REGENERATE and self.name not in WITH_ROLLOUTS:
            raise InputError(f"the method {self.name!r} plays no rollouts, so it cannot regenerate. Leave replay out.")
        if self.name == VALUE and (self.replay != IN_PLACE or self.budget):
            raise InputError("the method 'value' plays no rollouts. Leave replay and budget out.")
        if self.name not in (*WITH_ROLLOUTS, VALUE):  # the published baselines, which share a score among utterances
            object.__setattr__(self, "replay", KEEP_REPLIES)
        if self.target_error is not None and self.name != "shapley":
            raise InputError("a target error is for the method 'shapley' alone. Leave it out.")
        self.check(1)

    @classmethod
    def of(cls, config: MethodConfig, replay: str, budget: int | None) -> "Method":
        weights = read_weights(config["weights"])
        if config["value"] is not None and (config["method"] not in ("shapley", VALUE) or replay != IN_PLACE):
            raise InputError("a value function serves the methods value and shapley, in place. Leave value out.")
        return cls(config["method"], replay, budget, weights, config["seed"], config["target_error"])

    def check(self, n: int) -> None:
        """Refuse a budget that cannot determine `n` values."""
        if self.name not in (*BY_RULE, VALUE):
            self.plan(n, 0)

    def value_seed(self, episode_seed: int) -> int:
        """Decides the orders of turns in which a value function is asked."""
        return derive(VALUE, self.seed, episode_seed)

    def plan(self, n: int, episode_seed: int, *, judged: bool = False) -> Plan:
        """The rollouts for `n` utterances. The agents of an episode draw the same seeds, so they can share rollouts."""
        seed = derive("credit", self.seed, episode_seed)
        if self.name == "expected_utility":
            budget = default_budget(n) if self.budget is None else self.budget
            if budget <= n:
                raise InputError(f"a budget of {budget} cannot determine {n} values. Give at least {n + 1}.")
            return _expected_utility(n, budget, seed)
        method = "kernel" if self.name == "kernel" else "paired"
        # A judge's noise falls anew on each end, so chains would cancel none of it, and save none of its calls.
        chained = self.replay == IN_PLACE and not judged
        return plan(n, self.budget, seed, method=method, target_error=self.target_error, chained=chained)


def _expected_utility(n: int, budget: int, seed: int) -> Plan:
    """What each utterance added to those before it: v(first t) - v(first t - 1), on shared seeds."""
    seeds = [draw(seed, index) for index in range(budget // (n + 1))]
    sent = yield [(frozenset(range(kept)), each) for each in seeds for kept in range(n + 1)]
    table = np.array(sent, dtype=float).reshape(len(seeds), n + 1)
    whole = table[~np.isnan(table).any(axis=1)]
    if not len(whole):
        raise TooFewRollouts("every seed had a rollout that failed. Fix their cause.")
    gains, count = np.diff(whole), len(whole)
    stderr = np.full(n, np.nan)
    if count > 1:  # widened for few seeds, so that 1.96 of them make a 95% interval
        stderr = gains.std(axis=0, ddof=1) / np.sqrt(count) * t_quantile(count - 1) / Z95
    return Estimate(gains.mean(axis=0), stderr, whole[:, 0].mean(), whole[:, -1].mean(), len(sent), sent.count(None))


def by_rule(name: str, score: float, n: int, ratings: Sequence[int] | None) -> list[float]:
    """The baselines of Sotopia-RL (Yu et al., 2025). `ratings` are a model's, from 0 to 3 for each utterance."""
    if name == "uniform" or not n:
        return [score] * n
    if name == "discounted":
        return [score * DISCOUNT ** (n - 1 - t) for t in range(n)]
    if name == "singular":  # the best rated, and the latest among equals
        chosen = max(range(n), key=lambda t: (ratings[t] if ratings else 0, t))
        return [score if t == chosen else 0.0 for t in range(n)]
    assert ratings is not None
    if name == "direct":
        return [score * rating / TOP_RATING for rating in ratings]
    return [score * rating / sum(ratings) for rating in ratings] if any(ratings) else [score / n] * n
