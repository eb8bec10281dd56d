"""Lets a command take its options in groups: a parameter that is a NamedTuple stands for its fields."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, NamedTuple

import typer

from envgen.support import ui


class Verbosity(NamedTuple):
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only results and errors.")] = (
        False
    )
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Also print what the tools say.")
    ] = False


def for_typer(command: Callable[..., None]) -> Callable[..., None]:
    """With a parameter for each option. -q and -v are added: people put them before and after."""
    parameters = inspect.signature(command).parameters.values()
    groups = {p.name: p.annotation for p in parameters if hasattr(p.annotation, "_fields")}
    flat = [
        each for p in parameters for each in (_fields(p.annotation) if p.name in groups else [p])
    ]
    flat = [p.replace(kind=p.KEYWORD_ONLY) for p in (*flat, *_fields(Verbosity))]

    @functools.wraps(command)
    def flattened(*, quiet: bool, verbose: bool, **arguments: object) -> None:
        if quiet or verbose:
            ui.level = ui.VERBOSE if verbose else ui.QUIET
        gathered = {
            name: group(*map(arguments.pop, group._fields)) for name, group in groups.items()
        }
        command(**arguments, **gathered)

    flattened.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    flattened.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return flattened


def _fields(group: type) -> list[inspect.Parameter]:
    return list(inspect.signature(group).parameters.values())
