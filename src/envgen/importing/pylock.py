"""Reads pylock.toml."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.pylock import Package, PackageSdist, PackageWheel, Pylock, PylockValidationError
from packaging.utils import canonicalize_name, parse_wheel_filename

from envgen.importing import pip_specs, platforms
from envgen.importing.draft import Draft
from envgen.locking.target import marker_environment
from envgen.recipe import values
from envgen.recipe.shapes import Problems
from envgen.recipe.variant import DEFAULT_VENV_PYTHON, build_variant
from envgen.runtime.base.errors import InputError
from envgen.runtime.model.key import VariantKey
from envgen.support.text import Where, shown
from envgen.support.yamltree import Text


def read(text: str, path: Path, draft: Draft) -> None:
    try:
        lock = Pylock.from_dict(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, PylockValidationError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{shown(path)} is not a valid pylock.toml: {cause}") from None
    except RecursionError:
        raise InputError(f"{shown(path)} is nested too deeply for a pylock.toml") from None
    draft.kind = "venv"
    wheels = [wheel.filename for package in lock.packages for wheel in package.wheels or ()]
    draft.python = _python(lock, wheels)
    with draft.reading(Where(path, 1)):
        draft.platforms += _platforms(lock, wheels, draft)
    # tomllib keeps no line numbers, but the tables come in the order of their headers.
    numbered = enumerate(text.split("\n"), 1)
    headers = (number for number, line in numbered if re.match(r"\s*\[\[\s*packages\s*]]", line))
    for package in lock.packages:
        where = Where(path, next(headers, 1))
        with draft.reading(where):
            _add_package(package, lock, where, draft)


def _python(lock: Pylock, wheels: list[str]) -> str | None:
    """The default Python if the lock allows it, else the newest that its wheels fit."""
    tags = {tag for file in wheels for tag in parse_wheel_filename(file)[3]}
    # An abi3 or a pure wheel fits many Pythons, so it says nothing.
    interpreters = " ".join(tag.interpreter for tag in tags if tag.abi.startswith("cp3"))
    tagged = {f"3.{minor}" for minor in re.findall(r"\bcp3(\d\d?)\b", interpreters)}
    for marker in lock.environments or ():
        tagged |= set(re.findall(r'python_(?:full_)?version == "(3\.\d+)', str(marker)))
    newer = [f"3.{minor}" for minor in range(7, 30)]
    candidates = [DEFAULT_VENV_PYTHON, *(reversed(newer) if tagged else newer)]
    limits = lock.requires_python
    for version in candidates:
        patches = (f"{version}.{patch}" for patch in range(30))
        if (version in tagged or not tagged) and (not limits or any(limits.filter(patches))):
            return version if tagged or limits else None
    return None


def _platforms(lock: Pylock, wheels: list[str], draft: Draft) -> list[str]:
    """One platform for each of the lock's environments, else the one that its wheels are for."""
    built_for = set(map(pip_specs.wheel_platform, wheels))
    ranked = sorted(platforms.BY_PREFERENCE, key=lambda name: name not in built_for)
    found = [
        next((name for name in ranked if _holds(marker, name, lock, draft)), None)
        for marker in lock.environments or ()
    ]
    return [name for name in found if name] or ranked[:1]


def _holds(marker: Marker, platform: str, lock: Pylock, draft: Draft) -> bool:
    python = draft.python or DEFAULT_VENV_PYTHON
    exact = re.search(rf'python_full_version == "({re.escape(python)}\.\d+)"', str(marker))
    empty = build_variant({}, VariantKey(platform), Path(), Problems())
    environment: dict[str, str | frozenset[str]] = {
        **marker_environment(empty, exact[1] if exact else f"{python}.99"),
        "dependency_groups": frozenset(lock.default_groups or ()),
    }
    try:
        return marker.evaluate(environment, context="lock_file")
    except (UndefinedComparison, UndefinedEnvironmentName, KeyError, AssertionError):
        raise ValueError(f"the marker '{marker}' cannot be evaluated") from None


def _add_package(package: Package, lock: Pylock, where: Where, draft: Draft) -> None:
    marker, only = str(package.marker or ""), None
    if package.marker and re.search(r"\b(extras|dependency_groups)\b", marker):
        # Only a lock file knows these two names, so the marker is settled here.
        only = frozenset(p for p in draft.platforms if _holds(package.marker, p, lock, draft))
        marker = ""
        if not only:
            draft.note("left out, as it belongs to an extra or optional group", package.name, where)
            return
    line, digests = _requirement(package, where, draft)
    hashes = "".join(f" --hash=sha256:{digest}" for digest in digests)
    if entry := pip_specs.pip_entry(
        f"{line} ; {marker}{hashes}" if marker else line + hashes, where, draft
    ):
        listed = [str(item.get("name", "")) for item in package.dependencies or ()]
        needs = tuple(map(canonicalize_name, listed)) or None
        draft.pip.append(replace(entry, platforms=only, needs=needs))


def _requirement(package: Package, where: Where, draft: Draft) -> tuple[str, list[str]]:
    """The requirement, and the sha256 of each file that may satisfy it."""
    if vcs := package.vcs:
        url = vcs.url or (where.file.parent / (vcs.path or "")).as_uri()
        line = f"{package.name} @ {vcs.type}+{url}@{vcs.commit_id}"
        return line + _fragment(vcs.subdirectory), []
    if folder := package.directory:
        path = where.file.parent / folder.path / (folder.subdirectory or "")
        return f"{'-e ' if folder.editable else ''}{path}", []
    files: list[PackageWheel | PackageSdist] = [*(package.wheels or ())]
    files += [package.sdist] if package.sdist else []
    chosen = [package.archive] if package.archive else files
    digests = [file.hashes["sha256"] for file in chosen if "sha256" in file.hashes]
    if len(digests) < len(chosen):
        draft.note("a hash other than sha256 is left out", package.name, where)
    pip_specs.add_wheel_needs([wheel.filename for wheel in package.wheels or ()], draft)
    first = chosen[0]
    is_default = pip_specs.is_on_default_index(first.url or "")
    if package.archive or (len(files) == 1 and not is_default and not package.index):
        inner = _fragment(package.archive.subdirectory if package.archive else None)
        local = where.file.parent / (first.path or "")
        return f"{package.name} @ {first.url}{inner}" if first.url else str(local), digests
    if package.index and not is_default:
        draft.extra_indexes.append(values.location(Text.at(package.index, where)))
    elif not first.url:
        draft.find_links.append(values.path(Text.at(first.path or "", where)).parent)
    elif not is_default:
        reason = (
            "the lock names no index for its files; add pip.extra-indexes if the default lacks them"
        )
        draft.note(reason, package.name, where)
    return f"{package.name}=={package.version}" if package.version else package.name, digests


def _fragment(subdirectory: str | None) -> str:
    return f"#subdirectory={subdirectory}" if subdirectory else ""
