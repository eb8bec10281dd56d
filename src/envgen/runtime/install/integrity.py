"""Compares installed files with the hashes that their packages list."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator, Mapping, Sequence

from ..base.files import file_digest
from ..model.prefix import Prefix
from .inventory import CondaRecord, ListedFile

_MARKS_OF_INSTALLER = ("INSTALLER", "METADATA", "RECORD", "PKG-INFO")


def is_as_conda_left_it(metadata: Path, record: CondaRecord, prefix: Prefix) -> bool:
    """False once pip or uv has removed or replaced the distribution."""
    marks = tuple(f"site-packages/{metadata.name}/{name}" for name in _MARKS_OF_INSTALLER)
    return metadata.exists() and not any(
        _is_altered(metadata / path.rpartition("/")[2], sha256, None)
        for path, sha256 in record.files(prefix)
        if path.endswith(marks)
    )


def altered_files(
    prefix: Prefix,
    packages: Sequence[Sequence[ListedFile]],
    fixed: Mapping[str, str],
    since: float | None,
) -> Iterator[list[str]]:
    """Each package's altered or removed files. With `since`, older files are not hashed."""
    # Two packages may ship one path, and then either one's content is right.
    right: dict[str, list[str | None]] = {path: [sha256] for path, sha256 in fixed.items()}
    for files in packages:
        for path, sha256 in files:
            right.setdefault(path, []).append(sha256)
    for files in packages:
        yield [
            path
            for path, _ in files
            if all(_is_altered(prefix.path / path, sha256, since) for sha256 in right[path])
        ]


def _is_altered(path: Path, sha256: str | None, since: float | None) -> bool:
    try:
        written = path.lstat().st_mtime
        return bool(sha256) and (since is None or written > since) and file_digest(path) != sha256
    except OSError:
        return True
