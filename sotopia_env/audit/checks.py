"""Which controlled changes an audit makes, and the other models that the test of self-preference needs."""

from collections.abc import Sequence
from dataclasses import dataclass

from sotopia_env.core.errors import InputError, unknown
from sotopia_env.judges.judge import Judge
from sotopia_env.models.model import Model, load_model

POSITION, LENGTH, SELF = CHECKS = ("position", "length", "self")
_NONE = "none"


@dataclass(frozen=True)
class Checks:
    names: tuple[str, ...]
    rival: Model | None = None
    """It rewords the lines that the judge rewords."""
    referee: Judge | None = None
    """It rates both wordings, as the judge does."""

    @property
    def models(self) -> list[Model]:
        return [self.rival, *self.referee.models] if self.rival and self.referee else []


def plan_checks(judge: Judge, names: str | Sequence[str] | None, rival: str | None, referee: str | None) -> Checks:
    """With no `names`, all that the given models allow. With no `referee`, the rival is it."""
    if names is None:
        names = CHECKS if rival else (POSITION, LENGTH)
    given = [name.strip().lower() for name in (names.split(",") if isinstance(names, str) else names)]
    for name in given:
        if name not in (*CHECKS, _NONE):
            raise InputError(unknown("check", name, (*CHECKS, _NONE)))
    chosen = tuple(name for name in CHECKS if name in given)
    if not rival and (referee or SELF in chosen):
        raise InputError("the test of self-preference needs another model's wording. Add --rival MODEL.")
    if not rival:
        return Checks(chosen)
    if SELF not in chosen:
        raise InputError("--rival and --referee are for the test of self-preference. Add self to --checks.")
    if len(judge.models) > 1:
        raise InputError("a panel has no wording of its own. Test each of its models for self-preference alone.")
    checks = Checks(chosen, load_model(rival), Judge(referee or rival, judge.dimensions, judge.samples))
    if any(model.name == judge.models[0].name for model in checks.models):
        raise InputError(f"{judge.models[0].name} cannot be its own rival or referee. Name another model.")
    return checks
