"""Lets a repeated `create --no-validate` return at once, without loading a solver or a template.

It records the size and time of every file that the last run depended on. Any difference sends
the next run down the full path.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from envgen import __version__
from envgen.runtime.files import digest_of, read_json, write_json
from envgen.runtime.prefix import Prefix

_SETTING_VARIABLES = (
    "CONDARC",
    "MAMBARC",
    "CONDA_CHANNEL",
    "MAMBA_CHANNEL",
    "PIP_",
    "UV_",
    "XDG_CONFIG",
    "HOME",
)


def _key(request: object) -> str:
    settings = {
        name: value for name, value in os.environ.items() if name.startswith(_SETTING_VARIABLES)
    }
    return digest_of([__version__, os.getcwd(), request, settings])


def _fingerprint(path: str) -> list[int] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return [found.st_size, found.st_mtime_ns, found.st_ctime_ns if os.path.isfile(path) else 0]


def still_holds(prefix: Prefix, request: object) -> bool:
    receipt = read_json(prefix.meta / "receipt.json") or {}
    return receipt.get("key") == _key(request) and all(
        _fingerprint(path) == seen for path, seen in receipt["files"].items()
    )


def write_receipt(
    prefix: Prefix,
    request: object,
    inputs: Iterable[Path],
    results: Iterable[Path],
    started_ns: int,
) -> None:
    read = {str(path): _fingerprint(str(path)) for path in inputs}
    if any(seen and seen[1] >= started_ns for seen in read.values()):
        return  # edited while this run was working, so the prefix may not reflect it
    files = read | {str(path): _fingerprint(str(path)) for path in results}
    write_json(prefix.meta / "receipt.json", {"key": _key(request), "files": files})
