"""The packages in the pylock.toml that uv's resolver writes, as typed values.

packaging.pylock does not serve: it refuses the whole file if uv lists an sdist with an old form of
name, such as a .tar.bz2, even beside a wheel.
"""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from envgen.runtime.base import urls
from envgen.sources.network import location_url


@dataclass(frozen=True)
class File:
    name: str
    url: str  # a local file's is a file: URL
    sha256: str | None = None  # not every index gives these two
    size: int | None = None


@dataclass(frozen=True)
class FromIndex:
    name: str
    version: str
    wheels: tuple[File, ...]  # all that fit the target
    sdist: File | None


@dataclass(frozen=True)
class FromArchive:
    """A wheel or an sdist that was asked for by its URL or path."""

    name: str
    version: str | None
    file: File
    subdirectory: str | None


@dataclass(frozen=True)
class FromGit:
    name: str
    version: str | None
    url: str
    revision: str | None  # as requested
    commit: str
    subdirectory: str | None


@dataclass(frozen=True)
class FromFolder:
    name: str
    url: str
    editable: bool


Resolved: TypeAlias = FromIndex | FromArchive | FromGit | FromFolder


def read_pylock(text: str, folder: Path) -> tuple[Resolved, ...]:
    """Relative paths start from `folder`."""
    return tuple(_package(table, folder) for table in tomllib.loads(text).get("packages", []))


def _package(table: dict[str, Any], folder: Path) -> Resolved:
    name, version = table["name"], table.get("version")
    if directory := table.get("directory"):
        return FromFolder(name, _url(directory, folder), directory.get("editable", False))
    if vcs := table.get("vcs"):
        revision, commit = vcs.get("requested-revision"), vcs["commit-id"]
        return FromGit(name, version, vcs["url"], revision, commit, vcs.get("subdirectory"))
    if archive := table.get("archive"):
        return FromArchive(name, version, _file(archive, folder), archive.get("subdirectory"))
    wheels = tuple(_file(wheel, folder) for wheel in table.get("wheels", []))
    sdist = _file(table["sdist"], folder) if "sdist" in table else None
    return FromIndex(name, table["version"], wheels, sdist)


def _file(table: dict[str, Any], folder: Path) -> File:
    url = _url(table, folder)
    sha256 = table.get("hashes", {}).get("sha256")
    return File(table.get("name") or urls.file_name(url), url, sha256, table.get("size"))


def _url(table: dict[str, Any], folder: Path) -> str:
    return location_url(table["path"], folder) if "path" in table else str(table["url"])
