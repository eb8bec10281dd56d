"""Reads text files as people save them, and words messages about them."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from envgen.runtime.base.errors import InputError

MAX_FILE_BYTES = 16 << 20
STDIN = Path("<stdin>")  # its name in messages


class Where(NamedTuple):
    file: Path
    line: int

    def __str__(self) -> str:
        return f"{shown(self.file)}:{self.line}" if self.line else shown(self.file)


def shown(path: Path) -> str:
    """The path as the user would type it here."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def relative(path: Path, start: Path) -> str:
    """A path for a committed file: relative, with forward slashes."""
    return Path(os.path.relpath(path, start)).as_posix()


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    """The file's text, with "\\n" line ends. The path `-` is standard input."""
    try:
        if str(path) == "-":
            path, data = STDIN, sys.stdin.buffer.read(limit + 1) if sys.stdin else b""
        else:
            with path.open("rb") as file:
                data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {shown(path)}: {error.strerror}") from None
    if len(data) > limit:
        raise InputError(f"{shown(path)} is larger than the limit of {limit >> 20} MiB")
    return decode(data, path)


def decode(data: bytes, path: Path) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        # `error.start` counts from after a UTF-8 byte-order mark, as `error.object` does.
        where = Where(path, error.object.count(b"\n", 0, error.start) + 1)
        raise InputError(f"{where}: this is not UTF-8 or UTF-16 text", "save it as UTF-8") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A clause to append to a message, or nothing where no name is near."""
    import difflib

    near = difflib.get_close_matches(name.lower(), list(known), n=1, cutoff=0.6)
    return f"; did you mean '{near[0]}'?" if near else ""


def size_text(size: float) -> str:
    for unit in ("B", "kB", "MB"):
        if size < 1000:
            return f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"
