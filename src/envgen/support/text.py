"""Reads text files as people save them, and words messages about them."""

import codecs
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from envgen.runtime.base.errors import InputError

MAX_FILE_BYTES = 16 << 20
STDIN = Path("<stdin>")  # its name in messages
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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
    encoding = next((name for bom, name in _BOMS if data.startswith(bom)), "utf-8")
    if encoding == "utf-8" and data[:2].count(0) == 1:  # UTF-16 saved with no BOM
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        where = Where(path, data.count(b"\n", 0, error.start) + 1)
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
