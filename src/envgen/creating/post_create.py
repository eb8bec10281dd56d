"""Runs a rendered post_create.py, which is the one code path for finishing and validating."""

import contextlib
import sys
from pathlib import Path

from envgen.runtime import process
from envgen.runtime.errors import EXIT_BAD_INPUT, EnvgenError, InputError
from envgen.runtime.host import host_platform
from envgen.runtime.prefix import Prefix
from envgen.support import ui


def run_post_create(prefix: Prefix, folder: Path, platform: str, arguments: list[str]) -> bytes:
    """Its standard output. Its errors are raised as envgen's own."""
    errors: list[str] = []

    def relay(line: str) -> None:
        if errors or line.startswith("error: "):
            errors.append(line)
        else:
            ui.say(line)

    def run_with(python: Path | str) -> process.Result:
        command: list[str | Path] = [
            python,
            "-I",
            folder / "post_create.py",
            "--prefix",
            prefix.path,
            *arguments,
        ]
        return process.run(command, on_line=relay, keep_stdout=True)

    result = None
    if platform == host_platform():
        with contextlib.suppress(process.CannotStart):
            result = run_with(prefix.python)
    # A Python that cannot start is a finding, so envgen's own then runs the same file.
    if result is None or (result.code and not result.stdout and not errors):
        result = run_with(sys.executable)
    if result.code and not result.stdout:
        last = (
            result.output.rpartition("\nerror: ")[2].removeprefix("error: ")
            if errors
            else process.tail(result.output)
        )
        message, _, hint = last.partition("\nhint: ")
        raise (InputError if result.code == EXIT_BAD_INPUT else EnvgenError)(message, hint)
    return result.stdout
