"""`--loosen`: keeps what somebody asked for, at its version, so that it solves on any platform."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from envgen.importing import known
from envgen.importing.draft import CondaEntry, Draft, PipEntry
from envgen.importing.infer import CUDA_PACKAGES
from envgen.runtime.checks.frameworks import is_framework

_ALWAYS_KEPT = {"python", *CUDA_PACKAGES}
_Entry = TypeVar("_Entry", CondaEntry, PipEntry)


def loosen(draft: Draft) -> None:
    has_torch = any(entry.name == known.PIP_NAMES["pytorch"] for entry in draft.pip)

    def is_implied(entry: PipEntry) -> bool:
        return has_torch and bool(known.NVIDIA_WHEEL.fullmatch(entry.name))

    conda = _direct(draft.conda, _is_low_level, draft)
    draft.conda = [replace(entry, text=_without_build(entry), build="") for entry in conda]
    draft.pip = [
        replace(entry, spec=replace(entry.spec, hashes=())) if entry.spec.kind == "index" else entry
        for entry in _direct(draft.pip, is_implied, draft)
    ]
    draft.system.clear()  # it described builds that are gone


def _without_build(entry: CondaEntry) -> str:
    if not entry.pin:
        return entry.text
    # Few patch releases of Python were built for every platform.
    version = ".".join(entry.pin.split(".")[:2]) if entry.name == "python" else entry.pin
    return f"{entry.name}={version}"


def _key(name: str) -> str:
    return name.replace("_", "-")


def _is_low_level(entry: CondaEntry) -> bool:
    # librosa and libpysal are Python packages, as their builds show.
    is_library = entry.name.startswith("lib") and not re.match(r"py|$", entry.build)
    is_library |= bool(
        re.fullmatch(r"lib(gcc|stdcxx|gfortran|gomp|cxx|ffi|nsl|uuid|zlib).*", entry.name)
    )
    return is_library or entry.name[0] == "_" or bool(known.LOW_LEVEL.fullmatch(_key(entry.name)))


def _direct(
    entries: list[_Entry], is_implied: Callable[[_Entry], bool], draft: Draft
) -> list[_Entry]:
    kept: set[_Entry] = set()
    for platform in draft.platforms:
        present = [entry for entry in entries if entry.is_on(platform)]
        kept.update(_roots(present, is_implied))
    for entry in entries:
        if entry not in kept:
            draft.note("left out as indirect", entry.name, entry.where)
    return [entry for entry in entries if entry in kept]


def _roots(entries: Sequence[_Entry], is_implied: Callable[[_Entry], bool]) -> list[_Entry]:
    """The entries from which all the others follow."""
    needs = {
        _key(entry.name): set(map(_key, _needs(entry))) - {_key(entry.name)} for entry in entries
    }
    needed = set[str]().union(*needs.values())
    roots: list[_Entry] = []
    undecided: list[_Entry] = []
    for entry in entries:
        if (
            entry.requested
            or is_framework(entry.name)
            or entry.name in _ALWAYS_KEPT
            or not entry.pin
        ):
            roots.append(entry)
        elif entry.requested is None and not (entry.needs is None and is_implied(entry)):
            (undecided if _key(entry.name) in needed else roots).append(entry)
    reached: set[str] = set()
    _reach([_key(entry.name) for entry in roots], needs, reached)
    for entry in undecided:
        # Keep one package of a cycle that no root depends on, or the whole cycle is lost.
        if _key(entry.name) not in reached:
            roots.append(entry)
            _reach([_key(entry.name)], needs, reached)
    return roots


def _needs(entry: CondaEntry | PipEntry) -> tuple[str, ...]:
    return known.NEEDS.get(_key(entry.name), ()) if entry.needs is None else entry.needs


def _reach(pending: list[str], needs: dict[str, set[str]], reached: set[str]) -> None:
    while pending:
        if (name := pending.pop()) not in reached:
            reached.add(name)
            pending += needs.get(name, ())
