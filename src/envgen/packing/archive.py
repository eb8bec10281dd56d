"""Streams files into a tar archive whose bytes depend on nothing but their names and contents."""

import contextlib
import gzip
import hashlib
import io
import os
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, NamedTuple

from envgen.runtime.base.files import file_digest, replacing
from envgen.runtime.install.packs import SUMS_NAME
from envgen.support import ui

_TIME = 1_577_836_800  # 2020: tar warns about 1970, and zip cannot hold it


class Member(NamedTuple):
    content: bytes | Path
    executable: bool = False


def tree_members(top: str, root: Path, files: list[Path]) -> dict[str, Member]:
    return {
        f"{top}/{path.relative_to(root).as_posix()}": Member(
            path, bool(path.lstat().st_mode & 0o100)
        )
        for path in files
    }


def _is_link(member: Member) -> bool:
    return isinstance(member.content, Path) and member.content.is_symlink()


def _sums(members: Mapping[str, Member]) -> bytes:
    lines = []
    for name, member in sorted(members.items()):
        if not _is_link(member):
            content = member.content
            digest = (
                hashlib.sha256(content).hexdigest()
                if isinstance(content, bytes)
                else file_digest(content)
            )
            lines.append(f"{digest}  {name}\n")
    return "".join(lines).encode()


def write_archive(members: Mapping[str, Member], path: Path) -> None:
    with (
        ui.step(f"Writing {path}") as advance,
        replacing(path) as temporary,
        contextlib.ExitStack() as stack,
    ):
        members = {**members, SUMS_NAME: Member(_sums(members))}
        stream: IO[bytes] | gzip.GzipFile = stack.enter_context(temporary.open("wb"))
        if path.suffix in (".gz", ".tgz"):  # lightly: the packages are compressed already
            stream = stack.enter_context(gzip.GzipFile("", "wb", 1, stream, mtime=0))
        tar = stack.enter_context(tarfile.open(fileobj=stream, mode="w", format=tarfile.PAX_FORMAT))
        for done, (name, member) in enumerate(sorted(members.items())):
            advance(done, len(members), name)
            _add(tar, name, member)


def _add(tar: tarfile.TarFile, name: str, member: Member) -> None:
    info, content = tarfile.TarInfo(name), member.content
    info.mtime, info.mode = _TIME, 0o755 if member.executable else 0o644
    if isinstance(content, bytes):
        info.size = len(content)
        tar.addfile(info, io.BytesIO(content))
    elif content.is_symlink():
        info.type, info.linkname = tarfile.SYMTYPE, os.readlink(content)
        tar.addfile(info)
    else:
        info.size = content.stat().st_size
        with content.open("rb") as file:
            tar.addfile(info, file)
