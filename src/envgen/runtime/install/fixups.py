"""ELF repairs after installing: libraries to load, and folders to find them in."""

from __future__ import annotations

import os
import shutil
import stat
import struct
from pathlib import Path
from typing import Iterable

from ..base import process
from ..base.errors import EnvgenError
from ..base.files import file_digest, is_inside, replacing
from ..model.actions import Fixup
from ..model.prefix import Prefix

_PT_DYNAMIC, _DT_RPATH = 2, 15


def apply_fixups(prefix: Prefix, fixups: Iterable[Fixup]) -> dict[str, str]:
    """Safe to repeat. Returns the sha256 of each matched file, by its path in the prefix."""
    root = prefix.path.resolve()
    digests = {}
    for fixup in fixups:
        folders = [folder.replace("${prefix}", str(prefix.path)) for folder in fixup.rpath]
        paths, patchelf = _matches(prefix, fixup.file), _patchelf(prefix)
        for path in paths:
            _repair(patchelf, path, fixup.add_needed, folders)
            digests[path.relative_to(root).as_posix()] = file_digest(path)
    return digests


def _matches(prefix: Prefix, pattern: str) -> list[Path]:
    for base in (prefix.site_packages, prefix.path):
        found = sorted({path.resolve() for path in base.glob(pattern) if _is_elf(path)})
        for path in found:
            if not is_inside(path, prefix.path):
                raise EnvgenError(
                    f"the fix-up '{pattern}' leads to {path}, outside the environment",
                    "narrow its `file` pattern",
                )
        if found:
            return found
    raise EnvgenError(
        f"the fix-up '{pattern}' matches no ELF file in {prefix.site_packages} or {prefix.path}",
        "correct its `file` pattern",
    )


def _is_elf(path: Path) -> bool:
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return file.read(4) == b"\x7fELF"


def _patchelf(prefix: Prefix) -> str:
    """The first one that runs: in a prefix for another platform, the prefix's own does not."""
    for path in (str(prefix.path / "bin"), os.environ.get("PATH")):
        program = shutil.which("patchelf", path=path)
        try:
            if program and not process.run([program, "--version"]).code:
                return program
        except process.CannotStart:
            continue
    raise EnvgenError(
        "the recipe's `fixups` need patchelf",
        "add patchelf to the recipe's conda or pip packages, or install it on this machine",
    )


def _repair(patchelf: str, path: Path, needed: Iterable[str], folders: list[str]) -> None:
    def run(file: Path, *arguments: str) -> str:
        result = process.run([patchelf, *arguments, file], keep_stdout=True)
        if result.code:
            raise EnvgenError(f"patchelf failed on {path}\n{process.tail(result.output)}")
        return os.fsdecode(result.stdout).rstrip("\n")

    # patchelf adds a second entry for a library that is already there.
    loaded = run(path, "--print-needed").splitlines()
    changes = [["--add-needed", name] for name in dict.fromkeys(needed) if name not in loaded]
    searched = [folder for folder in run(path, "--print-rpath").split(":") if folder]
    added = [folder for folder in dict.fromkeys(folders) if folder not in searched]
    if added:
        changes.append([*_rpath_style(path), "--set-rpath", ":".join(searched + added)])
    if not changes:
        return
    # On a copy: the installed file is usually a hard link into a package cache.
    with replacing(path) as copy:
        shutil.copyfile(path, copy)
        for change in changes:
            run(copy, *change)
        copy.chmod(stat.S_IMODE(path.stat().st_mode))


def _rpath_style(path: Path) -> list[str]:
    """patchelf turns DT_RPATH into DT_RUNPATH, which the file's own dependencies do not inherit."""
    return ["--force-rpath"] if _DT_RPATH in _dynamic_tags(path) else []


def _dynamic_tags(path: Path) -> set[int]:
    """Every supported platform is 64-bit and little-endian."""
    with open(path, "rb") as file:
        header = file.read(64)
        if header[4:6] != b"\x02\x01":
            return set()
        table, entry_size, entries = struct.unpack_from("<32xQ14xHH", header)
        for index in range(entries):
            file.seek(table + index * entry_size)
            kind, offset, size = struct.unpack("<I4xQ16xQ", file.read(40))
            if kind == _PT_DYNAMIC:
                file.seek(offset)
                return {tag for (tag,) in struct.iter_unpack("<q8x", file.read(size // 16 * 16))}
    return set()
