"""How work is carried out. None of this changes a result, so a run may be resumed under other options."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from sotopia_env.core.errors import InputError, unknown


@dataclass(frozen=True, kw_only=True)
class Options:
    concurrency: int = 16
    """Jobs in flight at once."""
    timeout: float = 120.0
    """Seconds for one attempt at a server, or one action of a user's policy."""
    retries: int = 8
    rate: float | None = None
    """Requests a minute, retries included."""
    max_calls: int | None = None
    """The caps count what this command spends, so that repeating it goes further."""
    max_total_tokens: int | None = None
    max_cost: float | None = None
    ray: str | None = None
    """A Ray cluster's address, or `local`."""
    progress: bool = False

    def __post_init__(self) -> None:
        for name in ("concurrency", "timeout", "rate"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} is {value}. Give more than 0.")
        for name in ("retries", "max_calls", "max_total_tokens", "max_cost"):
            value = getattr(self, name)
            if value is not None and not value >= 0:
                raise InputError(f"{name} is {value}. Give 0 or more.")

    @classmethod
    def of(cls, options: Mapping[str, Any], function: Callable[..., Any]) -> "Options":
        """From the spare keywords of `function`. An unknown one may be a slip for one of its own."""
        for name in sorted(options.keys() - cls.__dataclass_fields__.keys()):
            own = [each for each in inspect.signature(function).parameters if each != "options"]
            raise InputError(f"{function.__name__}: {unknown('keyword', name, (*own, *cls.__dataclass_fields__))}")
        return cls(**options)
