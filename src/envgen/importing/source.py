"""Reads an input file, and the files that it includes."""

import os
import re
from pathlib import Path

from envgen.importing.credentials import without_credentials
from envgen.importing.draft import Draft
from envgen.recipe.specs import portable_path
from envgen.runtime.base import urls
from envgen.runtime.base.errors import InputError
from envgen.support.text import Where, read_text

MAX_INCLUDE_DEPTH = 32


def cleaned(text: str, path: Path, draft: Draft) -> str:
    if "\0" in text:
        where = Where(path, text.count("\n", 0, text.index("\0")) + 1)
        raise InputError(
            f"{where}: a NUL byte; the file is not text, or mixes UTF-8 with UTF-16",
            "save it as UTF-8",
        )
    # Pasted text brings a terminal's colours, and a web page's invisible characters.
    text = re.sub("\x1b\\[[0-9;]*m|[\u200b\ufeff]", "", text).replace("\u00a0", " ")
    return without_credentials(text, Where(path, 1), draft)


def include(
    target: str, where: Where, chain: tuple[Path, ...], role: object, draft: Draft
) -> tuple[Path, str] | None:
    """The path and text of a file that `where` names, unless it was read before in this `role`.

    `chain` holds the files that are being read. A cycle, or too deep a chain, raises ValueError.
    """
    if target.startswith("file:"):
        target = str(urls.to_path(target)) if target.startswith("file:/") else target[5:]
    if urls.is_url(target):
        draft.note("left out, as importing fetches nothing; download the file", target, where)
        return None
    path = Path(os.path.normpath(where.file.parent / portable_path(target)))
    if not os.path.isfile(path):
        draft.note("left out, as the file does not exist here", target, where)
        return None
    real = path.resolve()
    if real in (file.resolve() for file in chain):
        raise ValueError("a cycle: " + " -> ".join(file.name for file in (*chain, path)))
    if len(chain) > MAX_INCLUDE_DEPTH:
        raise ValueError(f"files include each other deeper than the limit of {MAX_INCLUDE_DEPTH}")
    if (real, role) in draft.included:
        return None
    draft.included.add((real, role))
    return path, cleaned(read_text(path), path, draft)


def without_comment(line: str) -> str:
    return re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip()
