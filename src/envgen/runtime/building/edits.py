"""Patch files and anchored edits."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from ..base import process
from ..base.errors import EnvgenError
from ..base.files import is_inside, replacing
from ..model.actions import Edit


def apply_patch(patch: Path, tree: Path) -> None:
    headers = re.findall(rb"^--- (.+)\n\+\+\+ (.+)", patch.read_bytes(), re.M)
    for header in (header for pair in headers for header in pair):
        name = header.decode("utf-8", "replace").split("\t")[0].strip()
        if not is_inside(tree / name.partition("/")[2], tree):
            raise EnvgenError(f"{patch.name}: '{name}' leads outside the source")
    command = ["patch", "-p1", "--force", "--no-backup-if-mismatch", "-i", str(patch.absolute())]
    result = process.run(command, cwd=tree)
    if result.code:
        raise EnvgenError(
            f"{patch.name} does not apply\n{process.tail(result.output)}",
            "make the patch again from this version of the source, with a/ and b/ in its paths",
        )


def apply_edit(edit: Edit, tree: Path) -> None:
    name = edit.file
    if not is_inside(tree / name, tree):
        raise EnvgenError(f"cannot edit {name}: it leads outside the source")
    path = (tree / name).resolve()
    if not path.is_file():
        raise EnvgenError(
            f"cannot edit {name}: the source has no such file",
            "give its path from the top of the source",
        )
    # Bytes, so that the rest of the file stays exactly as it is, whatever its encoding.
    content, anchor, text = path.read_bytes(), edit.anchor.encode(), edit.text.encode()
    if 0 < content.count(b"\r\n") == content.count(b"\n"):
        anchor, text = (re.sub(rb"\r?\n", b"\r\n", part) for part in (anchor, text))
    starts = [match.start() for match in re.finditer(re.escape(anchor), content)]
    if len(starts) != edit.count:
        lines = ", ".join(str(content.count(b"\n", 0, start) + 1) for start in starts[:10])
        raise EnvgenError(
            f"cannot edit {name}: expected {edit.count} of {edit.anchor!r}, "
            f"found {len(starts)}" + (f" (line {lines})" if starts else ""),
            "the source differs from the one that the edit was made for; "
            "correct its `anchor` or `count`",
        )
    new = {"replace": text, "before": text + anchor, "after": anchor + text}[edit.action]
    with replacing(path) as edited:
        edited.write_bytes(content.replace(anchor, new))
        shutil.copymode(path, edited)
