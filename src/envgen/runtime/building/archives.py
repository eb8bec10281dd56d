"""Unpacks tar and zip files so that nothing lands outside the chosen folder."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shutil
import stat
import tarfile
import time
import zipfile
import zlib
from pathlib import Path
from typing import IO, Callable, Iterator, NamedTuple

from ..base.errors import EnvgenError
from ..base.files import TEMP_SUFFIX, is_inside, remove_path


class _Member(NamedTuple):
    name: str
    kind: str  # folder, file, symlink, hardlink or special
    target: str
    mode: int
    mtime: float
    open: Callable[[], IO[bytes] | None]


def unpack(archive: Path, into: Path) -> None:
    """Make `into`, which is absent or empty, hold the source. A lone top folder is dropped."""
    scratch = into.with_name(into.name + TEMP_SUFFIX)
    remove_path(scratch)
    scratch.mkdir(parents=True)
    try:
        links = []
        for member in _members(archive):
            _extract(member, scratch, archive)
            links += [member.name] * (member.kind == "symlink")
        entries = list(scratch.iterdir())
        lone = len(entries) == 1 and entries[0].is_dir() and not entries[0].is_symlink()
        root = entries[0] if lone else scratch
        # Only now, because a later link can change where an earlier one leads.
        for name in links:
            link = scratch / name
            if not is_inside(link, root) or (
                link.is_symlink() and os.path.isabs(os.readlink(link))
            ):
                raise _refusal(archive, name, "is a link that leads outside the source")
        with contextlib.suppress(FileNotFoundError):
            into.rmdir()
        root.rename(into)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError):
        raise EnvgenError(
            f"{archive.name} is not a whole tar or zip archive", "check the build's `source`"
        ) from None
    finally:
        remove_path(scratch)


def _members(archive: Path) -> Iterator[_Member]:
    if tarfile.is_tarfile(str(archive)):
        with tarfile.open(archive) as tar:
            for entry in tar:
                kinds = {tarfile.DIRTYPE: "folder", tarfile.SYMTYPE: "symlink"}
                kind = kinds.get(entry.type, "hardlink" if entry.islnk() else "special")
                yield _Member(
                    entry.name,
                    "file" if entry.isfile() else kind,
                    entry.linkname,
                    entry.mode,
                    entry.mtime,
                    functools.partial(tar.extractfile, entry),
                )
        return
    with zipfile.ZipFile(archive) as zipped:
        for info in zipped.infolist():
            mode = info.external_attr >> 16
            is_link = stat.S_ISLNK(mode)
            yield _Member(
                info.filename,
                "folder" if info.is_dir() else "symlink" if is_link else "file",
                os.fsdecode(zipped.read(info)) if is_link else "",
                mode,
                time.mktime((*info.date_time, 0, 0, -1)),
                functools.partial(zipped.open, info),
            )


def _extract(member: _Member, root: Path, archive: Path) -> None:
    def place(name: str) -> Path:
        climbs = re.match(r"[/\\]|[A-Za-z]:", name) or ".." in re.split(r"[/\\]", name)
        if climbs or not is_inside(root / name, root):
            raise _refusal(archive, name, "leads outside the source")
        return root / name

    path = place(member.name)
    if member.kind == "folder":
        path.mkdir(parents=True, exist_ok=True)
        return
    if member.kind == "special" or path == root or not is_inside(path.parent, root):
        raise _refusal(archive, member.name, "is not an ordinary file in the source")
    path.parent.mkdir(parents=True, exist_ok=True)
    remove_path(path)
    if member.kind == "symlink":
        path.symlink_to(member.target)
    elif member.kind == "hardlink":
        shutil.copy2(place(member.target), path)
    else:
        content = member.open()
        assert content is not None
        with content, open(path, "wb") as file:
            shutil.copyfileobj(content, file)
        path.chmod(0o755 if member.mode & stat.S_IXUSR else 0o644)
        # make compares times, so generated files must stay newer than their inputs.
        os.utime(path, (min(member.mtime, time.time()),) * 2)


def _refusal(archive: Path, name: str, cause: str) -> EnvgenError:
    return EnvgenError(
        f"{archive.name}: '{name}' {cause}",
        "envgen does not unpack this archive; use another source",
    )
