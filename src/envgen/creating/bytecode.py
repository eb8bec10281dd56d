"""Gives a new conda Python the bytecode that it needs to start quickly.

What conda-forge ships is stale once installed, and uv asks Python about itself without writing
any. So every new prefix would compile the same modules again, which takes longer than installing
the wheels.
"""

import io
import re
import time
import zipfile

from envgen.locking.model import CondaPackage
from envgen.runtime.base import process
from envgen.runtime.base.files import cache_dir, write_atomic
from envgen.runtime.model.prefix import Prefix

_COMMON_MODULES = "import json, platform, site, struct, subprocess, sysconfig, typing, dataclasses"


def share_bytecode(python: CondaPackage, prefix: Prefix) -> None:
    """Python itself checks each file against its source's size and time, and ignores a misfit."""
    library = prefix.site_packages.parent
    store = cache_dir() / "conda" / "bytecode" / f"{python.sha256}.zip"
    started = time.time()
    if store.is_file():
        with zipfile.ZipFile(store) as archive:
            for name in archive.namelist():
                write_atomic(library / name, archive.read(name))
    elif not process.run([prefix.python, "-I", "-S", "-c", _COMMON_MODULES], timeout=60).code:
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", strict_timestamps=False) as archive:
            for path in (*library.glob("__pycache__/*.pyc"), *library.glob("*/__pycache__/*.pyc")):
                name = path.relative_to(library).as_posix()
                # _sysconfigdata holds this prefix's own path.
                if path.stat().st_mtime >= started and not re.search(
                    "site-packages|_sysconfig", name
                ):
                    archive.write(path, name)
        write_atomic(store, content.getvalue())
