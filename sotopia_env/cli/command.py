"""A command is one library function. Its flags come from that function's config, which is imported only when needed."""

import functools
import pkgutil
from collections.abc import Callable, Collection
from typing import Any

import click
from click.core import ParameterSource

from sotopia_env.cli.options import printing_aside
from sotopia_env.core.config import Option, config_of, options_of

Call = Callable[..., Any]
# A terminal shows progress by default, and a library call does not.
_DEFAULTS = {"progress": True}


class LibraryCommand(click.Command):
    """Its callback's first argument is `call`: the function, with the flags that the user gave already filled in."""

    function: str
    without: Collection[str]

    @functools.cached_property
    def flags(self) -> dict[str, click.Parameter]:
        declared = {name.lstrip("-").replace("-", "_") for each in self.params for name in each.opts}
        taken = {*declared, *(each.name for each in self.params), *self.without}
        options = options_of(config_of(pkgutil.resolve_name(self.function)))
        return {key: flag_of(key, each) for key, each in options.items() if key not in taken and each.flag != ""}

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        own = super().get_params(ctx)
        return [*own[: len(self.params)], *self.flags.values(), *own[len(self.params) :]]

    def invoke(self, ctx: click.Context) -> Any:
        values = {key: ctx.params.pop(key) for key in self.flags}
        given = {
            key: value
            for key, value in values.items()
            if key in _DEFAULTS or ctx.get_parameter_source(key) != ParameterSource.DEFAULT
        }

        def call(*arguments: object, **keywords: object) -> Any:
            with printing_aside():
                return pkgutil.resolve_name(self.function)(*arguments, **given | keywords)

        assert self.callback
        return ctx.invoke(functools.partial(self.callback, call), **ctx.params)


def command(function: str, name: str | None = None, without: Collection[str] = ()) -> Callable[..., click.Command]:
    """Make a command of the `@configured` function at `MODULE:NAME`.

    Args:
        function: Each key of its config becomes a flag, unless the command declares a parameter of that name.
        name: The command's, if it is not the callback's.
        without: Keys that get no flag in this command.
    """

    def decorate(callback: Callable[..., None]) -> click.Command:
        made = click.command(name, cls=LibraryCommand)(callback)
        made.function, made.without = function, without
        return made

    return decorate


def flag_of(key: str, option: Option) -> click.Option:
    name, default = option.flag or key.replace("_", "-"), _DEFAULTS.get(key, option.default)
    if option.scalar is bool:
        spelling = f"--{name}/--no-{name}" if default or default is None else f"--{name}"
        return click.Option([spelling, key], is_flag=True, default=default, help=option.help)
    return click.Option(
        [f"--{name}", key],
        type=option.scalar or str,
        default=None if option.many else default,
        multiple=option.many,
        metavar=option.metavar or "|".join(option.choices) or None,
        help=option.help,
    )
