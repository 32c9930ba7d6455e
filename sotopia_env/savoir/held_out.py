"""A value function's credit against the credit of rollouts, on scenarios that it has not seen."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from statistics import fmean
from typing import NamedTuple, TypedDict

from sotopia_env.core.episode import COMPLETE, Episode
from sotopia_env.core.errors import InputError
from sotopia_env.core.scenario import SEATS
from sotopia_env.inputs.paths import Folder
from sotopia_env.runs.records import cluster_of
from sotopia_env.savoir.coalitions import IN_PLACE
from sotopia_env.savoir.methods import Method
from sotopia_env.savoir.replay import Weights, read_weights
from sotopia_env.savoir.value.folds import Folds
from sotopia_env.savoir.value.function import ValueFunction, as_value_function, episodes_in
from sotopia_env.savoir.value.positions import role_of
from sotopia_env.stats.means import Estimate, clustered_statistic


class Errors(TypedDict):
    """Of a turn's credit, with 95% intervals clustered by scenario."""

    error: Estimate
    """The root mean square of the difference from the rollouts' credit."""
    correlation: Estimate | None


class ValueErrors(TypedDict):
    episodes: int
    """Those compared."""
    turns: int
    seen: int
    """Episodes left out because the given value function has learned from their scenario."""
    value: Errors | None
    even: Errors | None
    """Of sharing evenly how far the score is from the role's mean in the other scenarios."""
    zero: Errors | None
    """Of giving no credit."""
    noise: float | None
    """The rollouts' own standard error. No error can be expected to be below it."""


class _Turn(NamedTuple):
    cluster: str
    rollouts: float
    stderr: float | None
    value: float
    even: float


def value_error(
    episodes: Iterable[Episode] | Folder,
    value: ValueFunction | Folder | None = None,
    weights: str | Weights | None = None,
) -> ValueErrors:
    """How far a value function's credit is from the episodes' own, beside two trivial predictors. Nothing is called.

    Only the credit of the default method and replay is compared, and only on scenarios that the fit has not seen.

    Args:
        episodes: Episodes or a run's folder. Some should have credit from rollouts.
        value: A value function or its file. By default each episode gets one fitted on the other scenarios.
        weights: Those of the credit, if it has any and `value` is not given.
    """
    given = as_value_function(value)
    if given and weights is not None:
        raise InputError("a value function has its own weights. Leave weights out.")
    stored = episodes if isinstance(episodes, str | os.PathLike) else list(episodes_in(episodes))

    def complete() -> Iterator[Episode]:
        return (each for each in episodes_in(stored) if each.status == COMPLETE)

    credited = [each for each in complete() if _from_rollouts(each)]
    unseen = [each for each in credited if not given or cluster_of(each.scenario) not in given.scenarios]
    turns: list[_Turn] = []
    if unseen:
        fitted = given or Folds(complete, read_weights(weights))
        scorer = given or ValueFunction(weights)
        usual = _usual_scores(complete(), scorer)
        turns = [turn for each in unseen for turn in _turns(each, fitted, scorer, usual)]
    errors = [turn.stderr**2 for turn in turns if turn.stderr is not None]
    return ValueErrors(
        episodes=len(unseen),
        turns=len(turns),
        seen=len(credited) - len(unseen),
        value=_errors(turns, [turn.value for turn in turns]),
        even=_errors(turns, [turn.even for turn in turns]),
        zero=_errors(turns, [0.0] * len(turns)),
        noise=math.sqrt(fmean(errors)) if errors else None,
    )


def _from_rollouts(episode: Episode) -> list[str]:
    entries = (episode.credit or {}).items()
    return [agent for agent, c in entries if c and (c.get("method"), c.get("replay")) == ("shapley", IN_PLACE)]


def _turns(
    episode: Episode, fitted: ValueFunction | Folds, scorer: ValueFunction, usual: Callable[[str, str], float]
) -> Iterator[_Turn]:
    cluster = cluster_of(episode.scenario)
    for agent in _from_rollouts(episode):
        credit, score = (episode.credit or {})[agent], scorer.score(episode, agent)
        assert credit
        if score is None or not math.isclose(score, credit["full"], abs_tol=1e-6):
            raise InputError(
                f"episode {episode.id}: {agent}'s credit shares a score of {credit['full']:.3g}, and the value "
                f"function's utility there is {score}. Give both the same weights and the run's own judge."
            )
        values = fitted.coalitions(episode, agent).estimate(score, Method().value_seed(episode.seed)).values.tolist()
        even = (score - usual(role_of(episode.scenario, SEATS[agent]), cluster)) / max(1, len(values))
        for rollouts, stderr, value in zip(credit["values"], credit["stderr"], values, strict=True):
            yield _Turn(cluster, rollouts, stderr, value, even)


def _usual_scores(episodes: Iterable[Episode], scorer: ValueFunction) -> Callable[[str, str], float]:
    """From a role and a scenario to the role's mean score in the other scenarios, if there are any."""
    scores = defaultdict[str, list[tuple[str, float]]](list)
    for episode in episodes:
        for seat, agent in enumerate(episode.scenario.agents):
            if (score := scorer.score(episode, agent)) is not None:
                scores[role_of(episode.scenario, seat)].append((cluster_of(episode.scenario), score))
    return lambda role, cluster: fmean([s for c, s in scores[role] if c != cluster] or [s for _, s in scores[role]])


def _errors(turns: list[_Turn], guesses: list[float]) -> Errors | None:
    if not turns:
        return None
    pairs = [(turn.cluster, turn.rollouts, guess) for turn, guess in zip(turns, guesses, strict=True)]
    moments = [(cluster, (x, y, x * x, y * y, x * y)) for cluster, x, y in pairs]
    return Errors(
        error=clustered_statistic([(cluster, [(x - y) ** 2]) for cluster, x, y in pairs], math.sqrt),
        correlation=clustered_statistic(moments, _correlation) if any(guesses) else None,
    )


def _correlation(x: float, y: float, xx: float, yy: float, xy: float) -> float:
    spread = (xx - x * x) * (yy - y * y)
    return (xy - x * y) / math.sqrt(spread) if spread > 0 else 0.0
