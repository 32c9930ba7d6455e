"""The value function: linear in a position's features, and fitted by least-squares temporal differences."""

import json
import os
from collections.abc import Iterable
from zipfile import BadZipFile

import numpy as np

from sotopia_env.core.episode import COMPLETE, Episode
from sotopia_env.core.errors import InputError, check_format
from sotopia_env.core.seeds import digest
from sotopia_env.inputs.paths import Folder, expanded
from sotopia_env.runs.records import read_episodes
from sotopia_env.savoir.estimator.types import Floats
from sotopia_env.savoir.replay import Weights, choose_weights, read_weights, scores_of, utility
from sotopia_env.savoir.value.coalitions import Coalitions
from sotopia_env.savoir.value.positions import Positions, Rows

FORMAT = 1
RIDGE, TRACE_DECAY = 15.0, 0.7


class Unfitted(InputError):
    """The value function has seen no episode with this role."""


class _Fit:
    """LSTD(lambda) for one role (Boyan, 2002). The weights solve (`left` + ridge) w = `right`."""

    def __init__(self, names: Iterable[str] = (), left: Floats | None = None, right: Floats | None = None) -> None:
        self.columns = {name: column for column, name in enumerate(names)}
        self.left = np.zeros((0, 0)) if left is None else left
        self.right = np.zeros(0) if right is None else right
        self._weights: Floats | None = None

    def add(self, rows: Rows, score: float) -> None:
        at = [self.columns.setdefault(name, len(self.columns)) for name in rows.names]
        if new := len(self.columns) - len(self.right):
            self.left, self.right = np.pad(self.left, (0, new)), np.pad(self.right, (0, new))
        steps = np.arange(len(rows.stopped))
        traces = np.tril(TRACE_DECAY ** np.abs(steps[:, None] - steps)) @ rows.features
        self.left[np.ix_(at, at)] -= traces.T @ np.diff(rows.features, axis=0, append=0)
        self.right[at] += traces.T @ np.diff(rows.stopped, append=score)
        self._weights = None

    def forget(self, share: float) -> None:
        self.left *= 1 - share
        self.right *= 1 - share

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
        self._fits: dict[str, _Fit] = {}

    def update(self, episodes: Iterable[Episode] | Folder) -> "ValueFunction":
        """Learn from these episodes, which all count alike, and return itself. Those without a score are skipped.

        Args:
            episodes: Episodes, or a run's folder.
        """
        given = list(read_episodes(episodes) if isinstance(episodes, str | os.PathLike) else episodes)
        if stray := [each for each in given if not isinstance(each, Episode)]:
            raise InputError(f"update takes Episodes or a run's folder, not {stray[0]!r:.60}.")
        # All is read first, so that an error leaves the fit as it was.
        lessons = [found for episode in given if (found := self._lessons(episode))]
        if self.half_life and lessons:
            for fit in self._fits.values():
                fit.forget(1 - 0.5 ** (len(lessons) / self.half_life))
        for lesson in lessons:
            for role, rows, score in lesson:
                self._fits.setdefault(role, _Fit()).add(rows, score)
        self.episodes += len(lessons)
        return self

    def coalitions(self, episode: Episode, agent: str, weights: Weights | None = None) -> Coalitions:
        """The learned values of the coalitions of this agent's turns. `weights` must be its own, if given."""
        own = self.utility(episode)
        if weights is not None and dict(weights) != dict(own):
            raise InputError(f"the value function learned {own}, and the credit is for {weights}. Give both the same.")
        positions = Positions(episode, agent, own)
        fit = self._fits.get(positions.role, None if positions.size else _Fit())
        if fit is None:
            raise Unfitted(f"the value function has seen no scored episode of {positions.role!r}. Update it first.")
        return Coalitions(positions, fit.predict)

    def utility(self, episode: Episode) -> Weights:
        """The weights that score this episode."""
        recorded = {name: None for scores in episode.scores.values() for name in scores if name != "points"}
        return choose_weights(self.weights, episode.scenario.game is not None, None, recorded)

    def identity(self) -> dict[str, object]:
        """Equal for equal fits."""
        fits = [(role, [*fit.columns], fit.left.tobytes(), fit.right.tobytes()) for role, fit in self._fits.items()]
        return {"episodes": self.episodes, "fit": digest(self.weights, fits)}

    def save(self, file: Folder) -> None:
        """Write it as a NumPy archive, which holds no code. An earlier file is replaced only once this one is whole."""
        settings = {"weights": self.weights, "half_life": self.half_life, "episodes": self.episodes}
        header = {"format": FORMAT, **settings, "roles": {role: [*fit.columns] for role, fit in self._fits.items()}}
        arrays = [np.column_stack([fit.left, fit.right]) for fit in self._fits.values()]
        path = expanded(file)
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            with partial.open("wb") as stream:
                np.savez(stream, *arrays, header=json.dumps(header))
            partial.replace(path)
        except OSError as error:
            partial.unlink(missing_ok=True)
            raise InputError(f"{file}: it cannot be written ({error.strerror}). Choose another file.") from None

    @classmethod
    def load(cls, file: Folder) -> "ValueFunction":
        """Read what `save` wrote. Updates go on from where they stopped."""
        try:
            with expanded(file).open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
                header = json.loads(str(archive["header"]))
                check_format(file, header["format"], FORMAT)
                loaded = cls(header["weights"], header["half_life"])
                loaded.episodes = int(header["episodes"])
                for index, (role, names) in enumerate(header["roles"].items()):
                    both = np.asarray_chkfinite(archive[f"arr_{index}"], float).reshape(len(names), len(names) + 1)
                    loaded._fits[role] = _Fit(names, both[:, :-1].copy(), both[:, -1].copy())
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{file}: it cannot be read ({error.strerror}). Check the path.") from None
        except (BadZipFile, KeyError, ValueError, TypeError, AttributeError):
            raise InputError(f"{file} is not a whole value function. Give a file that `save` wrote.") from None
        return loaded

    def _lessons(self, episode: Episode) -> list[tuple[str, Rows, float]]:
        """For each agent with a turn and a score: its role, its positions and that score."""
        if episode.status != COMPLETE or not any(episode.scores.values()):
            return []
        weights, found = self.utility(episode), []
        for agent, scores in scores_of(episode).items():
            score, positions = utility(scores, weights), Positions(episode, agent, weights)
            if score is not None and positions.size:
                found.append((positions.role, positions.recorded(), score))
        return found
