"""Reads a step's output as it comes: progress, and the first real error."""

from __future__ import annotations

import re
from collections import deque

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_PROGRESS = re.compile(r"\s*\[\s*(\d+)(?:%|/(\d+))\]\s*(.*)")
_CAUSE = re.compile(
    r"""^\s*(?!\d+\s+\|)\S.*?(:\d+|\(\d+(,\d+)?\)\s?):\ (fatal\ )?error(\ [A-Z]+\d+)?:  # file:line
      | ^\s*[\w.+/-]+:\ (fatal\ error|error|internal\ compiler\ error):  # the compiler itself
      | ^\S+:\d+:\ Error: | \ error\ LNK\d+ | ^\s*nvcc\ fatal | ^error(\[E\d+\])?:
      | undefined\ reference\ to | multiple\ definition\ of | \bld(\.\w+)?:\ cannot\ find
      | ^\s*CMake\ Error | No\ rule\ to\ make\ target | No\ space\ left\ on\ device""",
    re.X,
)
# These are often harmless, as when a configure script probes for a program or a module.
_LIKELY_CAUSE = re.compile(
    r":\ (command\ )?not\ found$ | ^\s*[\w.]*(Error|Exception):\  | ^\s*(ERROR|fatal:)\ ", re.X
)
_GIVING_UP = re.compile(r"^\s*(g?make(\[\d+\])?: \*\*\*(?!.*\(ignored\))|FAILED: )")
_BEFORE, _AFTER, _WIDTH = 2, 8, 400


def without_colour(line: str) -> str:
    return _COLOUR.sub("", line)


def progress(line: str) -> tuple[int, int, str] | None:
    """Done, total and the task, from make's "[ 42%] ..." or ninja's "[3/7] ..."."""
    found = _PROGRESS.match(line)
    if not found or not int(found.group(2) or 100):
        return None
    return int(found.group(1)), int(found.group(2) or 100), found.group(3)


class FirstError:
    """A parallel build goes on for pages after the error that stopped it."""

    def __init__(self) -> None:
        self._recent: deque[str] = deque(maxlen=_BEFORE + _AFTER)
        self._cause: list[str] = []
        self._wanted = 0
        self._certain = False
        self._gave_up = False

    def read(self, line: str) -> None:
        line = line if len(line) <= 2 * _WIDTH else f"{line[:_WIDTH]} ... {line[-_WIDTH:]}"
        if not self._certain and _CAUSE.search(line):
            self._certain = True
            self._start(line, _BEFORE, _AFTER)
        elif not self._certain and not self._gave_up and _GIVING_UP.search(line):
            self._gave_up = True
            self._start(line, _BEFORE + _AFTER, _AFTER)
        elif not self._certain and not self._gave_up and _LIKELY_CAUSE.search(line):
            self._start(line, _BEFORE + _AFTER, _AFTER)  # the last one before the end counts
        elif self._wanted and progress(line):
            self._wanted = 0
        elif self._wanted:
            self._cause.append(line)
            self._wanted -= 1
        if not progress(line):
            self._recent.append(line)

    def _start(self, line: str, before: int, after: int) -> None:
        self._cause = [*list(self._recent)[-before:], line]
        self._wanted = after

    def excerpt(self) -> str:
        return "\n".join(self._cause or self._recent).strip("\n")
