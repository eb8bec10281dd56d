"""Measures and cleans envgen's caches. Only the folders named here are ever removed."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from envgen.runtime.base.errors import InputError
from envgen.runtime.base.files import cache_dir, remove_path
from envgen.support.text import did_you_mean

PARTS = {
    "conda": "unpacked conda packages",
    "pip": "uv's cache of indexes and wheels",
    "indexes": "conda indexes, and what was learnt from the indexes",
    "downloads": "whole files, for packs and source builds",
    "sources": "the sources of `builds`",
    "builds": "unfinished builds and their logs",
    "wheels": "wheels made by `builds`",
    "templates": "compiled templates",
    "pythons": "interpreters that venvs may depend on",
}


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def sizes() -> dict[str, int]:
    return {name: _size(cache_dir() / name) for name in PARTS}


def clean(parts: Sequence[str]) -> int:
    """The bytes that were removed. Existing environments keep working, unless `pythons` goes."""
    for name in parts:
        if name not in PARTS:
            raise InputError(f"the cache has no part '{name}'{did_you_mean(name, PARTS)}")
    freed = 0
    for name in parts or [name for name in PARTS if name != "pythons"]:
        # Moved aside first, so that an interrupted clean leaves no half of a package in use.
        part, doomed = cache_dir() / name, cache_dir() / f"{name}.removing"
        remove_path(doomed)
        if part.is_dir():
            freed += _size(part)
            part.rename(doomed)
            remove_path(doomed)
    return freed
