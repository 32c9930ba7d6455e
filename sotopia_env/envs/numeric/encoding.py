"""From an observation to arrays, and from a number back to an action."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sotopia_env.core.action import LEAVE, PASS
from sotopia_env.core.errors import InputError
from sotopia_env.core.observation import Observation
from sotopia_env.envs.numeric.columns import Column, cells, facts, name_of
from sotopia_env.envs.numeric.moves import Block, Form, form_of

Arrays = dict[str, NDArray[Any]]

_ALWAYS = {"pass": PASS, "leave": LEAVE}


@dataclass(frozen=True, repr=False)
class Encoding:
    """Its methods are pure functions of one agent's observation, so they also serve in a policy."""

    _columns: tuple[Column, ...]
    _blocks: tuple[Block, ...]

    def __repr__(self) -> str:
        return f"<encoding of {len(self.columns)} columns and {len(self.actions)} actions>"

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The name of each place in the vector."""
        return tuple(map(name_of, self._columns))

    @cached_property
    def actions(self) -> tuple[str, ...]:
        """The name of each action."""
        return (*_ALWAYS, *(label for block in self._blocks for label in block.labels()))

    def encode(self, observation: Observation) -> Arrays:
        return {"observation": self._vector(observation), "action_mask": self._mask(observation)}

    def decode(self, action: Any, observation: Observation) -> dict[str, Any]:
        """The action that a number means here. If the mask forbids it, the rules will void its move."""
        number = action.item() if getattr(action, "ndim", None) == 0 else action
        if type(number) is not int or not 0 <= number < len(self.actions):
            raise InputError(f"an action is a whole number from 0 to {len(self.actions) - 1}, not {action!r:.100}.")
        for block, numbers in self._numbers.values():
            if number in numbers:
                return {"move": block.move(number - numbers.start, observation["move_fields"].get(block.form[0], {}))}
        return {"type": _ALWAYS[self.actions[number]]}

    def observation_space(self) -> spaces.Space[Any]:
        vector = spaces.Box(-np.inf, np.inf, (len(self.columns),), np.float32)
        return spaces.Dict({"observation": vector, "action_mask": spaces.MultiBinary(len(self.actions))})

    def action_space(self) -> spaces.Space[Any]:
        return spaces.Discrete(len(self.actions))

    def _vector(self, observation: Observation) -> NDArray[np.float32]:
        vector = np.zeros(len(self._columns), np.float32)
        for column, value in cells(facts(observation)):
            if column not in self._places:
                raise _unmet(name_of(column))
            vector[self._places[column]] = value
        return vector

    def _mask(self, observation: Observation) -> NDArray[np.int8]:
        mask = np.zeros(len(self.actions), np.int8)
        mask[: len(_ALWAYS)] = 1
        for kind in observation["legal_moves"]:
            fields = observation["move_fields"][kind]
            found = self._numbers.get(form_of(kind, fields))
            if found is None or (allowed := found[0].mask(fields)) is None:
                raise _unmet(f"the move {kind!r} with the fields {fields!r:.200}")
            mask[found[1].start : found[1].stop] = allowed
        return mask

    @cached_property
    def _places(self) -> dict[Column, int]:
        return {column: place for place, column in enumerate(self._columns)}

    @cached_property
    def _numbers(self) -> dict[Form, tuple[Block, range]]:
        numbers, start = {}, len(_ALWAYS)
        for block in self._blocks:
            stop = start + prod(block.sizes)
            numbers[block.form], start = (block, range(start, stop)), stop
        return numbers


def _unmet(what: str) -> InputError:
    return InputError(
        f"the encoding has no place for {what}, which its survey never met. "
        "Make it for this game and these settings, and with more probes if the case is rare."
    )
