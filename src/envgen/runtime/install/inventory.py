"""Reads what a prefix holds, and compares it with the plan."""

from __future__ import annotations

import base64
import csv
import os
import re
from pathlib import Path
from typing import Any, Iterator, Mapping, NamedTuple

from ..base.files import file_digest, read_json
from ..model.prefix import Prefix

_SEEDS = ("pip", "setuptools", "wheel")  # `python -m venv` puts these in
_METADATA = re.compile(r"(?:.*/)?site-packages/([^/]+\.(?:dist-info|egg-info))(?:/|$)")
_MARKS_OF_INSTALLER = ("INSTALLER", "METADATA", "RECORD", "PKG-INFO")


class Distribution(NamedTuple):
    version: str
    path: Path


class Drift:
    def __init__(self) -> None:
        self.problems: list[str] = []
        self.notes: list[str] = []
        self.altered: list[str] = []  # packages with a changed file; the cache shares it
        self.conda: set[str] = set()  # to add, remove or link again
        self.pip: set[str] = set()  # to remove, and then install if the plan has them
        self.not_condas: set[str] = set()  # every distribution that pip or uv put there

    @property
    def is_none(self) -> bool:
        return not self.conda and not self.pip


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _metadata_in(site_packages: Path) -> list[Path]:
    names = os.listdir(site_packages) if site_packages.is_dir() else []
    return [site_packages / n for n in sorted(names) if n.endswith((".dist-info", ".egg-info"))]


def _identity(path: Path) -> tuple[str, str]:
    name, _, rest = path.stem.partition("-")
    return canonical(name), rest.partition("-")[0]


def pip_distributions(prefix: Prefix) -> dict[str, Distribution]:
    """Every Python distribution in the prefix, whoever installed it."""
    return {
        _identity(path)[0]: Distribution(_identity(path)[1], path)
        for path in _metadata_in(prefix.site_packages)
    }


def _same_version(one: str, other: str) -> bool:
    def plain(version: str) -> str:
        return re.sub(r"(\.0)+$", "", version.lower().replace("_", "+"))

    return plain(one) == plain(other)


def find_drift(
    prefix: Prefix, plan: Mapping[str, Any], files: bool = False, changed_since: float | None = None
) -> Drift:
    """`files` hashes every file; `changed_since` only those that were written after that time."""
    state = prefix.state()
    drift = Drift()
    differences: list[tuple[str | None, str]] = []  # each with the name of a missing package

    def differ(side: set[str], name: str, text: str, missing: bool = False) -> None:
        side.add(name)
        differences.append((name if missing else None, text))

    records = [read_json(path) for path in sorted(prefix.path.glob("conda-meta/*.json"))]
    conda = {record["name"]: record for record in records if isinstance(record, dict)}
    for name in sorted({*conda, *plan["conda"]}) if plan["kind"] == "conda" else ():
        want, have = (
            "{version} {build}".format(**side[name]) if name in side else ""
            for side in (plan["conda"], conda)
        )
        if want != have:
            differ(drift.conda, name, _difference(name, want, have), not have)

    owners = {
        match.group(1): name
        for name, record in conda.items()
        for match in (_METADATA.match(file) for file in record.get("files", []) if "-info" in file)
        if match and match.string.count("site-packages/") == 1
    }
    site_packages = prefix.site_packages
    for folder, owner in sorted(owners.items()):
        if not _is_as_conda_left_it(site_packages / folder, conda[owner]):
            differ(drift.conda, owner, f"conda's {owner} was removed or replaced with pip")
            if (site_packages / folder).exists():
                del owners[folder]

    installed = {}
    for path in _metadata_in(site_packages):
        if path.name not in owners:
            name, version = _identity(path)
            installed[name] = Distribution(version, path)
    drift.not_condas = set(installed)
    wanted = {entry["name"]: entry for entry in (*plan["pip"], *plan["builds"])}
    allowed = {*state.get("from_hooks", []), *(_SEEDS if plan["kind"] == "venv" else ())}
    for name in sorted(wanted.keys() | (installed.keys() - allowed)):
        want, have = _pip_versions(wanted.get(name), installed.get(name))
        if not (want and have and _same_version(want, have)):
            differ(drift.pip, name, _difference(f"{name} (pip)", want, have), not have)

    if files or changed_since is not None:
        kept = {name: found for name, found in installed.items() if name in wanted}
        _find_altered(
            prefix, conda, kept, state.get("fixed", {}), None if files else changed_since, drift
        )
    tolerated = []
    for missing, text in differences:
        if state.get("exact") or missing in plan["requested"]:
            drift.problems.append(text)
        else:
            tolerated.append(text)
    if tolerated:
        more = f" and {len(tolerated) - 3} more" if len(tolerated) > 3 else ""
        drift.notes.append(
            f"this environment was not installed from the lock: {'; '.join(tolerated[:3])}{more}"
        )
    return drift


def _difference(name: str, want: str, have: str) -> str:
    if not want:
        return f"{name} {have} was added"
    return f"{name} is {have}, but the lock has {want}" if have else f"{name} is missing"


def _pip_versions(entry: Mapping[str, Any] | None, found: Distribution | None) -> tuple[str, str]:
    """What the lock and the prefix have. A folder or a build has no version to compare."""
    have = (found.version or "(no version)") if found else ""
    if not entry:
        return "", have
    if entry.get("commit") and found:
        origin = read_json(found.path / "direct_url.json") or {}
        return entry["commit"], origin.get("vcs_info", {}).get("commit_id", have)
    return entry.get("version") or have or "it", have


def _conda_files(record: Mapping[str, Any]) -> Iterator[tuple[str, str | None]]:
    for entry in record.get("paths_data", {}).get("paths", []):
        if entry.get("path_type") != "directory" and not entry["_path"].endswith(".pyc"):
            known = entry.get("sha256_in_prefix") or (
                None if entry.get("prefix_placeholder") else entry.get("sha256")
            )
            yield entry["_path"], None if entry.get("path_type") == "softlink" else known


def _is_as_conda_left_it(folder: Path, record: Mapping[str, Any]) -> bool:
    marks = tuple(f"site-packages/{folder.name}/{name}" for name in _MARKS_OF_INSTALLER)
    return folder.exists() and not any(
        _is_altered(folder / name.rpartition("/")[2], sha256, None)
        for name, sha256 in _conda_files(record)
        if name.endswith(marks)
    )


def _pip_files(prefix: Prefix, found: Distribution) -> Iterator[tuple[str, str | None]]:
    record = found.path / "RECORD"
    lines = record.read_text("utf-8", "replace").splitlines() if record.is_file() else []
    for name, digest, *_ in (row for row in csv.reader(lines) if len(row) > 1):
        if digest.startswith("sha256=") and not name.endswith(".pyc"):
            path = os.path.relpath(found.path.parent / name, prefix.path).replace(os.sep, "/")
            text = digest[len("sha256=") :]
            yield path, text if len(text) == 64 else base64.urlsafe_b64decode(text + "==").hex()


def _is_altered(path: Path, sha256: str | None, since: float | None) -> bool:
    try:
        written = path.lstat().st_mtime
        return bool(sha256) and (since is None or written > since) and file_digest(path) != sha256
    except OSError:
        return True


def _find_altered(
    prefix: Prefix,
    conda: Mapping[str, Any],
    pip: Mapping[str, Distribution],
    fixed: Mapping[str, str],
    since: float | None,
    drift: Drift,
) -> None:
    packages = [(drift.conda, name, list(_conda_files(record))) for name, record in conda.items()]
    packages += [(drift.pip, name, list(_pip_files(prefix, found))) for name, found in pip.items()]
    # Two packages may ship one path, and then either one's content is right.
    contents: dict[str, list[str | None]] = {name: [sha256] for name, sha256 in fixed.items()}
    for _, _, listed in packages:
        for name, sha256 in listed:
            contents.setdefault(name, []).append(sha256)
    for side, package, listed in packages:
        if package in side:
            continue
        altered = [
            name
            for name, _ in listed
            if all(_is_altered(prefix.path / name, sha256, since) for sha256 in contents[name])
        ]
        if altered:
            more = f" and {len(altered) - 1} more" if len(altered) > 1 else ""
            drift.problems.append(f"{package}: {altered[0]}{more} altered or removed")
            drift.altered.append(package)
            side.add(package)
