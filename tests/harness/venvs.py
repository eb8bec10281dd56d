"""A Python whose `-m venv` copies its own pip, where the real one unpacks and compiles it anew.

That is most of the time of a first `install.sh`. Tests that name no PYTHON still take the long way.
"""

import os
import subprocess
import sys

from envgen.runtime.base.files import digest_of
from envgen.runtime.base.folder_locks import exclusive
from harness.project import THIS_PYTHON
from harness.tools import TOOLS

_SITE = f"lib/python{THIS_PYTHON}/site-packages"
_COPY_PIP = f"""
import pathlib, shutil, sys, venv

def copy_pip(self, context):
    old, new = pathlib.Path(sys.prefix), pathlib.Path(context.env_dir)
    ours = shutil.ignore_patterns("copy_pip.*")
    shutil.copytree(old / {_SITE!r}, new / {_SITE!r}, ignore=ours, dirs_exist_ok=True)
    for script in old.glob("bin/pip*"):
        copy = pathlib.Path(shutil.copy(script, new / "bin"))
        copy.write_text('#!/bin/sh\\nexec "${{0%/*}}/python" -m pip "$@"\\n')

venv.EnvBuilder._setup_pip = copy_pip
"""


def python_with_pip_at_hand():
    base = os.path.realpath(sys.executable)
    place = TOOLS / "venvs" / digest_of([base, sys.version, _COPY_PIP])[:16]
    hook = place / _SITE / "copy_pip.pth"
    with exclusive(place, print):
        if not hook.exists():
            subprocess.run([base, "-I", "-m", "venv", "--clear", place], check=True)
            hook.with_suffix(".py").write_text(_COPY_PIP)
            hook.write_text("import sys; 'venv' in sys.orig_argv and __import__('copy_pip')\n")
    return str(place / "bin" / "python")
