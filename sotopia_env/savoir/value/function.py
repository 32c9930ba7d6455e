"""The value function: linear in a position's features, and fitted by least-squares temporal differences."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from sotopia_env.core.episode import COMPLETE, Episode
from sotopia_env.core.errors import InputError, check_format
from sotopia_env.core.scenario import SEATS
from sotopia_env.core.seeds import digest
from sotopia_env.inputs.paths import Folder, expanded
from sotopia_env.runs.log import RunLog
from sotopia_env.runs.records import cluster_of, require_episodes, stored_episodes
from sotopia_env.savoir.estimator.types import Floats
from sotopia_env.savoir.replay import Weights, choose_weights, read_weights, scores_of, utility
from sotopia_env.savoir.value.coalitions import Coalitions
from sotopia_env.savoir.value.positions import Positions, Rows, role_of

FORMAT = 1
RIDGE, TRACE_DECAY = 15.0, 0.7
_GRAIN = np.pi / 10_000
"""Fits are told apart to this precision. It is irrational, so that no sum of decimals lies on a tie."""


class Unfitted(InputError):
    """The value function has seen no episode with this role."""


class _Fit:
    """LSTD(lambda) for one role (Boyan, 2002). The weights solve (`left` + ridge) w = `right`."""

    def __init__(self) -> None:
        self.columns: dict[str, int] = {}
        self.left, self.right = np.zeros((0, 0)), np.zeros(0)
        self._weights: Floats | None = None

    def learn(self, rows: Rows, score: float) -> None:
        steps = np.arange(len(rows.stopped))
        traces = np.tril(TRACE_DECAY ** np.abs(steps[:, None] - steps)) @ rows.features
        drops, gains = -np.diff(rows.features, axis=0, append=0), np.diff(rows.stopped, append=score)
        self.add(rows.names, traces.T @ drops, traces.T @ gains)

    def add(self, names: Iterable[str], left: Floats, right: Floats) -> None:
        at = [self.columns.setdefault(name, len(self.columns)) for name in names]
        if new := len(self.columns) - len(self.right):
            self.left, self.right = np.pad(self.left, (0, new)), np.pad(self.right, (0, new))
        self.left[np.ix_(at, at)] += left
        self.right[at] += right
        self._weights = None

    def fade(self, factor: float) -> None:
        self.left, self.right, self._weights = self.left * factor, self.right * factor, None

    def rounded(self) -> bytes:
        """Without the last bits, which differ with the processor and its number of threads."""
        return np.rint(np.column_stack([self.left, self.right]) / _GRAIN).astype(np.int64).tobytes()

    def predict(self, rows: Rows) -> Floats:
        if self._weights is None:  # the last is for features that were never seen
            self._weights = np.append(np.linalg.solve(self.left + RIDGE * np.eye(len(self.right)), self.right), 0)
        return rows.stopped + rows.features @ self._weights[[self.columns.get(name, -1) for name in rows.names]]


class ValueFunction:
    """Learns from scored episodes what a position is worth, so that `method="value"` needs no rollout.

    Args:
        weights: The utility, as for `credit`. The default is the payoff, or else goal.
        half_life: After this many more episodes, an update counts half as much. None never forgets.
    """

    def __init__(self, weights: str | Weights | None = None, half_life: float | None = 256) -> None:
        if half_life is not None and not (isinstance(half_life, int | float) and half_life > 0):
            raise InputError(f"half_life is {half_life!r:.60}. Give a number of episodes above 0, or None.")
        self.weights, self.half_life = read_weights(weights), half_life
        self.episodes = 0
        """How many it has learned from."""
        self.scenarios: set[str] = set()
        """Names their scenarios, so that its error is measured on others."""
        self._fits: dict[str, _Fit] = {}

    def update(self, episodes: Iterable[Episode] | Folder) -> "ValueFunction":
        """Learn from these episodes, which all count alike, and return itself. Those without a score are skipped.

        Args:
            episodes: Episodes, or a run's folder.
        """
        new = ValueFunction(self.weights)  # apart, so that an error leaves this one as it was
        for episode in episodes_in(episodes):
            new._learn(episode)
        if self.half_life:
            for fit in self._fits.values():
                fit.fade(0.5 ** (new.episodes / self.half_life))
        self._add(new)
        return self

    @classmethod
    def pooled(cls, parts: Sequence["ValueFunction"]) -> "ValueFunction":
        """One that has learned all that these have, as from several workers."""
        if not parts or any(part.weights != parts[0].weights for part in parts):
            raise InputError("pooled takes one or more value functions, all with the same weights.")
        pooled = cls(parts[0].weights)
        for part in parts:
            pooled._add(part)
        return pooled

    def coalitions(self, episode: Episode, agent: str, weights: Weights | None = None) -> Coalitions:
        """The learned values of the coalitions of this agent's turns. `weights` must be its own, if given."""
        own = self._weights_of(episode)
        if weights is not None and dict(weights) != dict(own):
            raise InputError(f"the value function learned {own}, and the credit is for {weights}. Give both the same.")
        positions, role = Positions(episode, agent, own), role_of(episode.scenario, SEATS[agent])
        fit = self._fits.get(role, None if positions.size else _Fit())
        if fit is None:
            raise Unfitted(f"the value function has seen no scored episode of {role}. Update it first.")
        return Coalitions(positions, fit.predict)

    def score(self, episode: Episode, agent: str) -> float | None:
        """The agent's utility in this episode, or None if it has none."""
        if episode.status != COMPLETE or not any(episode.scores.values()):
            return None
        return utility(scores_of(episode)[agent], self._weights_of(episode))

    def identity(self) -> dict[str, object]:
        """Equal for equal fits."""
        fits = [(role, [*fit.columns], fit.rounded()) for role, fit in self._fits.items()]
        return {"episodes": self.episodes, "fit": digest(self.weights, fits)}

    def save(self, file: Folder) -> None:
        """Write it as a NumPy archive, which holds no code. An earlier file is replaced only once this one is whole."""
        settings = {"weights": self.weights, "half_life": self.half_life, "episodes": self.episodes}
        roles = {role: [*fit.columns] for role, fit in self._fits.items()}
        header = {"format": FORMAT, **settings, "roles": roles, "scenarios": sorted(self.scenarios)}
        arrays = [np.column_stack([fit.left, fit.right]) for fit in self._fits.values()]
        path = expanded(file)
        partial = path.parent / f".{path.name}.{os.getpid()}"
        try:
            with partial.open("wb") as stream:
                np.savez(stream, *arrays, header=json.dumps(header))
            partial.replace(path)
        except OSError as error:
            with suppress(OSError):
                partial.unlink()
            raise InputError(f"{file}: it cannot be written ({error.strerror}). Choose another file.") from None

    @classmethod
    def load(cls, file: Folder) -> "ValueFunction":
        """Read what `save` wrote. Updates go on from where they stopped."""
        try:
            with expanded(file).open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
                header = json.loads(str(archive["header"]))
                check_format(file, header["format"], FORMAT)
                loaded = cls(header["weights"], header["half_life"])
                loaded.episodes, loaded.scenarios = int(header["episodes"]), set(header["scenarios"])
                for index, (role, names) in enumerate(header["roles"].items()):
                    both = np.asarray_chkfinite(archive[f"arr_{index}"], float).reshape(len(names), len(names) + 1)
                    loaded._fits.setdefault(role, _Fit()).add(names, both[:, :-1], both[:, -1])
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{file}: it cannot be read ({error.strerror}). Check the path.") from None
        except Exception:  # Damage shows as any of a dozen unrelated types.
            raise InputError(f"{file} is not a whole value function. Give a file that `save` wrote.") from None
        return loaded

    def _learn(self, episode: Episode) -> None:
        scores = {agent: score for agent in episode.rewards if (score := self.score(episode, agent)) is not None}
        for agent, score in scores.items():
            if (positions := Positions(episode, agent, self._weights_of(episode))).size:
                role = role_of(episode.scenario, SEATS[agent])
                self._fits.setdefault(role, _Fit()).learn(positions.recorded(), score)
        if scores:
            self.episodes += 1
            self.scenarios.add(cluster_of(episode.scenario))

    def _add(self, other: "ValueFunction") -> None:
        for role, fit in other._fits.items():
            self._fits.setdefault(role, _Fit()).add(fit.columns, fit.left, fit.right)
        self.episodes += other.episodes
        self.scenarios |= other.scenarios

    def _weights_of(self, episode: Episode) -> Weights:
        recorded = {name: None for scores in episode.scores.values() for name in scores if name != "points"}
        return choose_weights(self.weights, episode.scenario.game is not None, None, recorded)


def episodes_in(source: Iterable[Episode] | Folder) -> Iterator[Episode]:
    if isinstance(source, str | os.PathLike):
        with RunLog(source) as log:
            require_episodes(log)
            yield from stored_episodes(log, replay=True)
        return
    for episode in source if isinstance(source, Iterable) else [None]:
        if not isinstance(episode, Episode):
            raise InputError(f"episodes are {source!r:.100}. Give a list of Episode objects, or a run's folder.")
        yield episode


def as_value_function(given: ValueFunction | Folder | None) -> ValueFunction | None:
    if given is None or isinstance(given, ValueFunction):
        return given
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"value is {given!r:.100}. Give a ValueFunction, or a file that its `save` wrote.")
    return ValueFunction.load(given)
