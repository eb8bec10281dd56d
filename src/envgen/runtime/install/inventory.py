"""Reads what a prefix holds, from conda's and pip's own records."""

from __future__ import annotations

import base64
import csv
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, NamedTuple

from ..base.files import digest_of, read_json
from ..base.names import canonical
from ..model.prefix import Prefix

_METADATA = re.compile(r"(?:.*/)?site-packages/([^/]+\.(?:dist-info|egg-info))(?:/|$)")


class ListedFile(NamedTuple):
    path: str  # in the prefix
    sha256: str | None


class CondaRecord:
    """One file of conda-meta. Its long lists are gone through only on request."""

    def __init__(self, file: Path) -> None:
        data = read_json(file)
        self._data = data if isinstance(data, dict) else {}
        self.name: str = self._data.get("name", "")
        self.version: str = self._data.get("version", "")
        self.build: str = self._data.get("build", "")
        self.sha256: str | None = self._data.get("sha256")
        self.channel: str = self._data.get("channel") or ""
        self.depends: list[str] = self._data.get("depends") or []
        self.paths: list[str] = self._data.get("files", [])

    @property
    def dependency_names(self) -> list[str]:
        return [re.split(r"[^\w.-]", spec)[0] for spec in self.depends]

    def files(self, prefix: Prefix) -> Iterator[ListedFile]:
        # For a noarch package, conda lists these by their place in the archive.
        site_packages = prefix.site_packages.relative_to(prefix.path).as_posix()
        moved = {
            "site-packages": site_packages,
            "python-scripts": "Scripts" if prefix.is_windows else "bin",
        }
        for entry in self._data.get("paths_data", {}).get("paths", []):
            if entry.get("path_type") != "directory" and not entry["_path"].endswith(".pyc"):
                known = entry.get("sha256_in_prefix") or (
                    None if entry.get("prefix_placeholder") else entry.get("sha256")
                )
                is_link = entry.get("path_type") == "softlink"
                top, slash, rest = entry["_path"].partition("/")
                yield ListedFile(moved.get(top, top) + slash + rest, None if is_link else known)

    def metadata_folders(self) -> set[str]:
        """The names of its .dist-info and .egg-info, without those of vendored packages."""
        matches = (_METADATA.match(path) for path in self.paths if "-info" in path)
        return {m.group(1) for m in matches if m and m.string.count("site-packages/") == 1}


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str
    path: Path  # its .dist-info or .egg-info

    @classmethod
    def at(cls, path: Path) -> Distribution:
        name, _, rest = path.stem.partition("-")
        return cls(canonical(name), rest.partition("-")[0], path)

    def top_names(self) -> set[str]:
        """What it has put straight into site-packages, by its RECORD."""
        return {name.partition("/")[0] for name, _ in self.record()}

    def files(self, prefix: Prefix) -> Iterator[ListedFile]:
        for name, digest in self.record():
            if digest.startswith("sha256="):
                path = os.path.relpath(self.path.parent / name, prefix.path).replace(os.sep, "/")
                text = digest[len("sha256=") :]
                sha256 = text if len(text) == 64 else base64.urlsafe_b64decode(text + "==").hex()
                yield ListedFile(path, sha256)

    def contents(self) -> str:
        """The same for one wheel whoever installs it: without what an installer writes itself."""
        own, info = ("..", f"{self.path.name}/"), self.path.name
        shipped = (f"{info}/METADATA", f"{info}/WHEEL")
        rows = [row for row in self.record() if row[0] in shipped or not row[0].startswith(own)]
        return digest_of([info, sorted(rows)])

    def commit(self) -> str | None:
        origin = read_json(self.path / "direct_url.json") or {}
        commit: str | None = origin.get("vcs_info", {}).get("commit_id")
        return commit

    def record(self) -> Iterator[tuple[str, str]]:
        """Each file's path from site-packages, and its hash."""
        record = self.path / "RECORD"
        lines = record.read_text("utf-8", "replace").splitlines() if record.is_file() else []
        for name, digest, *_ in (row for row in csv.reader(lines) if len(row) > 1):
            if not name.endswith(".pyc"):
                yield name, digest


def conda_records(prefix: Prefix) -> list[CondaRecord]:
    records = map(CondaRecord, sorted(prefix.path.glob("conda-meta/*.json")))
    return [record for record in records if record.name]


def distributions(prefix: Prefix) -> list[Distribution]:
    """Every Python distribution in the prefix, whoever installed it."""
    folder = prefix.site_packages
    names = sorted(os.listdir(folder)) if folder.is_dir() else []
    return [Distribution.at(folder / n) for n in names if n.endswith((".dist-info", ".egg-info"))]
