"""Tells when a package that is a local folder has to be installed again."""

from __future__ import annotations

import os
from pathlib import Path

from ..base.files import digest_of, file_digest
from ..building.trees import tree_digest
from ..model.plan import Plan

_METADATA_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


def folder_digests(plan: Plan, start: Path) -> dict[str, str]:
    """A copied folder counts by all its files. An editable one counts by its place and metadata."""
    found = {}
    for entry in plan.pip:
        if entry.folder:
            path = Path(os.path.normpath(start / entry.folder))
            found[entry.name] = _editable_digest(path) if entry.editable else tree_digest(path)
    return found


def _editable_digest(folder: Path) -> str:
    files = filter(Path.is_file, (folder / name for name in _METADATA_FILES))
    return digest_of([os.path.realpath(folder), list(map(file_digest, files))])
