"""The errors that users see, and the exit codes."""

from __future__ import annotations

from .secrets import redact

EXIT_FAILED = 1
EXIT_BAD_INPUT = 2
EXIT_UNPROVEN = 3
EXIT_INTERRUPTED = 130


class EnvgenError(Exception):
    """A failure with a cause and, where one is known, a next step."""

    exit_code = EXIT_FAILED

    def __init__(self, message: str, hint: str | None = None) -> None:
        self.message = redact(message)
        self.hint = redact(hint) if hint else None
        super().__init__(self.message)

    def __str__(self) -> str:
        return self.message + (f"\nhint: {self.hint}" if self.hint else "")


class InputError(EnvgenError):
    """A bad recipe, input file or argument."""

    exit_code = EXIT_BAD_INPUT


class UnprovenError(EnvgenError):
    """Nothing failed, but this machine cannot do what was asked."""

    exit_code = EXIT_UNPROVEN


def from_os_error(error: OSError) -> EnvgenError:
    where = f"{error.filename}: " if error.filename else ""
    return EnvgenError(
        f"{where}{error.strerror or error}",
        "check the path, its permissions and the free disk space, then run the command again",
    )
