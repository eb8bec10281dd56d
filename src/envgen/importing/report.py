"""Words a draft's notes, for the terminal and for the recipe's comments."""

import textwrap
from collections.abc import Iterable
from pathlib import Path

from envgen.importing.draft import Note
from envgen.runtime.base.secrets import redact
from envgen.support.text import relative

_WIDTH = 98
_LONGEST_SUBJECT = 120


def findings(notes: Iterable[Note], start: Path) -> list[str]:
    """One for each reason and file, naming all its subjects and lines. Paths begin at `start`."""
    groups: dict[tuple[str, str], dict[str, dict[int, None]]] = {}
    for reason, subject, where in notes:
        line = where.line if where else 0
        file = relative(where.file, start) if where and line else ""
        lines = groups.setdefault((file, reason), {}).setdefault(subject[:_LONGEST_SUBJECT], {})
        lines.update({line: None} if line else {})
    return [_finding(file, reason, subjects) for (file, reason), subjects in groups.items()]


def _finding(file: str, reason: str, subjects: dict[str, dict[int, None]]) -> str:
    if len(subjects) == 1:
        [(subject, lines)] = subjects.items()
        # With no subject it is one fact, said again on many lines.
        place = _ranges(lines) if subject else min(lines, default=0)
        parts = [f"{file}:{place}" if file else "", subject, reason]
    else:
        each = (f"{name} (line {_ranges(at)})" if at else name for name, at in subjects.items())
        parts = [file, reason, ", ".join(each)]
    return printable(redact(": ".join(filter(None, parts))))


def _ranges(lines: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for line in sorted(lines):
        if runs and runs[-1][-1] == line - 1:
            runs[-1][1:] = [line]
        else:
            runs.append([line])
    return ",".join("-".join(map(str, run)) for run in runs)


def printable(text: str) -> str:
    """No line break may end a comment early, and no escape may reach the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def as_comments(found: list[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(
        _WIDTH, "- ", "  ", break_long_words=False, break_on_hyphens=False
    )
    lines = [line for finding in found for line in wrapper.wrap(finding)]
    return ["Notes from the import:", *lines] if lines else []
