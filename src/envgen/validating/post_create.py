"""Runs a rendered post_create.py, so that envgen validates exactly as a user without it does."""

import sys
from pathlib import Path

from envgen.runtime.base import process
from envgen.runtime.base.errors import EXIT_BAD_INPUT, EnvgenError, InputError
from envgen.runtime.model.prefix import Prefix
from envgen.support import ui


def run_post_create(prefix: Prefix, folder: Path, arguments: list[str]) -> bytes:
    """Its standard output. Its errors are raised as envgen's own.

    envgen's Python runs the file, since the prefix's may be foreign or broken. The checks that
    it starts get the prefix's.
    """
    errors: list[str] = []

    def relay(line: str) -> None:
        if errors or line.startswith("error: "):
            errors.append(line)
        else:
            ui.say(line)

    command: list[str | Path] = [sys.executable, "-I", "-S", folder / "post_create.py"]
    result = process.run(
        [*command, "--prefix", prefix.path, *arguments], on_line=relay, keep_stdout=True
    )
    if result.code and not result.stdout:
        last = (
            result.output.rpartition("\nerror: ")[2].removeprefix("error: ")
            if errors
            else process.tail(result.output)
        )
        message, _, hint = last.partition("\nhint: ")
        raise (InputError if result.code == EXIT_BAD_INPUT else EnvgenError)(message, hint)
    return result.stdout
