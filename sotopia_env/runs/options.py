"""How work is carried out. None of this changes a result, so a run may be resumed under other options."""

import math
import sys
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar

from sotopia_env.core.errors import InputError, unknown

T = TypeVar("T")


def _naming_slips(cls: type[T]) -> type[T]:
    """Functions pass on their spare keywords, so an unknown one may be a slip for one of the caller's own."""
    kind: Any = cls
    build, fields = kind.__init__, kind.__dataclass_fields__

    @wraps(build)
    def checked(self: T, **given: Any) -> None:
        for name in sorted(given.keys() - fields.keys()):
            caller = sys._getframe(1).f_code
            own = caller.co_varnames[: caller.co_argcount + caller.co_kwonlyargcount]
            raise InputError(f"{caller.co_name}: {unknown('keyword', name, (*own, *fields))}")
        build(self, **given)

    kind.__init__ = checked
    return cls


@_naming_slips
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
