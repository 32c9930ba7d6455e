"""How long a loaded model lives: while anything holds it, and after that until another one is loaded."""

import gc
import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import torch

from sotopia_env.models.local import cpu

T = TypeVar("T")

_alive: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()
_kept: dict[Hashable, Any] = {}


def once(key: Hashable, make: Callable[[], T]) -> T:
    """What `make` gave for this key, if that still lives, or else a new one."""
    found: T | None = _alive.get(key)
    if found is None:
        found = _alive[key] = make()
    _kept[key] = found
    return found


def free_idle() -> None:
    """Make room for a model: free those that nothing holds, with their caches, and those of finished trainers."""
    _kept.clear()
    gc.collect()
    _kept.update(_alive)
    cpu.return_freed_memory()
    torch.cuda.empty_cache()
