"""The commands that use an environment: `activate` and `run`."""

from typing import TYPE_CHECKING, Annotated

import typer

from envgen.cli.options import PrefixOption, Target

if TYPE_CHECKING:
    from pathlib import Path

    from envgen.runtime.model.prefix import Prefix

Shell = Annotated[
    str | None,
    typer.Option(
        "--shell",
        metavar="SHELL",
        help="sh, bash, zsh, fish, csh, tcsh, powershell or cmd. Default: the calling shell.",
        show_default=False,
    ),
]
Command = Annotated[list[str], typer.Argument(help="The program and its arguments, after `--`.")]


def activate(target: Target, shell: Shell = None, prefix: PrefixOption = None) -> None:
    """Print a script that activates an environment.

    Use it as: eval "$(envgen activate TARGET)"
    """
    import os
    import sys

    from envgen.creating import enter
    from envgen.support import ui

    extension = enter.extension_for(shell)
    sys.stdout.buffer.write(os.fsencode(enter.script(_usable(target, prefix), extension)))
    sys.stdout.flush()
    if sys.stdout.isatty():
        ui.warn(f"nothing is active until your shell evaluates this: {enter.USAGE[extension]}")


def run(target: Target, command: Command, prefix: PrefixOption = None) -> None:
    """Run a command in an environment."""
    import os

    from envgen.runtime.activation.environ import activated_environ
    from envgen.runtime.base.process import hand_over
    from envgen.support import ui

    hand_over(command, activated_environ(_usable(target, prefix), os.environ, ui.say))


def _usable(target: str, chosen: "Path | None") -> "Prefix":
    """The environment, found without reading its recipe."""
    from envgen.workspace import Workspace

    prefix = Workspace(target, prefix=chosen).prefix
    prefix.require_ready(target)
    return prefix
