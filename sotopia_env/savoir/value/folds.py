"""Value functions for a run's own episodes, so that none is valued by a fit that saw its scenario."""

from collections.abc import Callable, Iterable
from functools import cached_property

from sotopia_env.core.episode import Episode
from sotopia_env.core.errors import InputError
from sotopia_env.core.seeds import digest
from sotopia_env.runs.records import cluster_of
from sotopia_env.savoir.replay import Weights
from sotopia_env.savoir.value.coalitions import Coalitions
from sotopia_env.savoir.value.function import FORMAT, Unfitted, ValueFunction

FOLDS = 10


class Folds:
    """`episodes` gives the same ones on each call. Nothing is fitted until a value is asked for."""

    def __init__(self, episodes: Callable[[], Iterable[Episode]], weights: Weights | None) -> None:
        self._episodes, self._weights = episodes, weights
        seen = [(cluster_of(each.scenario), digest(each.id, each.scores)) for each in episodes()]
        clusters = sorted({cluster for cluster, _ in seen})
        if len(clusters) < 2:
            raise InputError(
                "a value function is fitted on the run's other scenarios, and this run has only one. "
                "Play more scenarios, or give a value function from another run."
            )
        self._folds = {cluster: index % FOLDS for index, cluster in enumerate(clusters)}
        self._identity = {"format": FORMAT, "episodes": len(seen), "held_out": digest(seen)}

    def identity(self) -> dict[str, object]:
        return self._identity

    def held_out(self, episode: Episode) -> ValueFunction:
        """The fit on all the folds but this episode's."""
        return self._fits[self._folds[cluster_of(episode.scenario)]]

    def coalitions(self, episode: Episode, agent: str, weights: Weights | None = None) -> Coalitions:
        try:
            return self.held_out(episode).coalitions(episode, agent, weights)
        except Unfitted:
            raise InputError(
                f"episode {episode.id}: too few of the run's other scenarios have {agent}'s game and role to fit a "
                "value function. Play more scenarios, or give a value function from another run."
            ) from None

    @cached_property
    def _parts(self) -> list[ValueFunction]:
        parts = [ValueFunction(self._weights, half_life=None) for _ in set(self._folds.values())]
        for episode in self._episodes():
            parts[self._folds[cluster_of(episode.scenario)]].update([episode])
        return parts

    @cached_property
    def _fits(self) -> list[ValueFunction]:
        return [ValueFunction.pooled([each for each in self._parts if each is not part]) for part in self._parts]
