"""What a prefix is built on, and taking it down when that has to change."""

from __future__ import annotations

import contextlib
import os
import sys
from pathlib import Path

from ..activation.environ import SCRIPT_STEM
from ..base.files import is_inside, remove_path
from ..base.names import minor_version
from ..model.prefix import LIBRARY_LINKS, Prefix
from ..model.state import Foundation
from .inventory import CondaRecord, conda_records, distributions

# These go whole: a killed installer leaves files there that no record names, and they could be run.
_CODE = (
    *("bin", "lib", "lib64", "include", "pyvenv.cfg", LIBRARY_LINKS),
    *("Lib", "Scripts", "DLLs", "Library", "Include", "python*.exe", "python*.dll"),
    f"etc/conda/*activate.d/{SCRIPT_STEM}.*",
)


def foundation_of(prefix: Prefix, platform: str, kind: str, python: str) -> Foundation:
    version = minor_version(python) if kind == "conda" else python
    return Foundation(platform, kind, version, str(prefix.path.resolve()))


def clear(prefix: Prefix, kind: str) -> None:
    """Remove every package, to make room for an environment of this `kind`."""
    set_aside = list(prefix.meta.glob("*-*-*.json"))  # by an install script, to mend its Python
    records = [*conda_records(prefix), *map(CondaRecord, set_aside)]
    names = [path for record in records for path in record.paths]
    names += [file.path for each in distributions(prefix) for file in each.files(prefix)]
    for pattern in _CODE:
        for path in list(prefix.path.glob(pattern)):
            _discard(path, prefix)
    for path in (prefix.path / name for name in names if name.partition("/")[0] not in _CODE):
        if os.path.lexists(path) and is_inside(path.parent, prefix.path):
            _discard(path, prefix)
            with contextlib.suppress(OSError):  # stops at the first folder that is not empty
                os.removedirs(path.parent)
    # conda's history and the variables of `conda env config` stay while it is a conda environment.
    of_conda = list(prefix.path.glob("conda-meta/*.json" if kind == "conda" else "conda-meta"))
    for path in (*of_conda, *set_aside):
        remove_path(path)
    with contextlib.suppress(OSError):
        remove_path(prefix.meta / "in-use")


def _discard(path: Path, prefix: Prefix) -> None:
    try:
        remove_path(path)
    except OSError:
        if sys.platform != "win32":
            raise
        # Windows does not delete a program that is running, such as this Python, but moves it.
        aside = prefix.meta / "in-use"
        aside.mkdir(exist_ok=True)
        for file in filter(Path.is_file, [path, *path.rglob("*")]):
            file.replace(aside / os.urandom(8).hex())
