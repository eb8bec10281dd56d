"""Installs an earlier release of envgen from this repository's history."""

import subprocess
import sys

import pytest
from uv import find_uv_bin

from envgen.runtime.base.folder_locks import exclusive
from harness.project import Project
from harness.tools import ROOT, TOOLS, need

FIRST_RELEASE = "3fc66db"


def python_of(commit):
    """A Python in which `-m envgen` is that commit's."""
    place = TOOLS / "releases" / commit
    python, complete = place / "venv" / "bin" / "python", place / "complete"
    with exclusive(place, print):
        if not complete.exists():
            archive = subprocess.run(
                [need("git"), "archive", commit], cwd=ROOT, capture_output=True
            )
            if archive.returncode:
                pytest.skip(f"this checkout's history lacks {commit}; run `git fetch --unshallow`")
            source, env = Project(place / "source"), {"UV_CACHE_DIR": str(TOOLS / "uv")}
            subprocess.run(["tar", "-xC", source.path], input=archive.stdout, check=True)
            uv = find_uv_bin()
            source.run(uv, "venv", "--clear", "--python", sys.executable, place / "venv", env=env)
            source.run(uv, "pip", "install", "--python", python, ".", env=env)
            complete.touch()
    return python
