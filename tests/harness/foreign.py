"""Environments that envgen did not make, and a user who runs the fixes that `check` prints."""

import json
import os
import re
import sys
from pathlib import Path

from uv import find_uv_bin

from envgen.runtime.base.files import cache_dir
from harness.project import THIS_PYTHON
from harness.tools import TOOLS, need


def own_tools(project):
    """Put uv on PATH, and let each installer share the tests' downloads."""
    project.env.update(
        PATH=f"{Path(find_uv_bin()).parent}{os.pathsep}{project.env['PATH']}",
        UV_CACHE_DIR=str(cache_dir() / "pip" / "shared"),
        UV_PYTHON=sys.executable,
        MAMBA_ROOT_PREFIX=str(TOOLS / "mamba"),
        MAMBA_ALWAYS_YES="true",
        MAMBA_COMPILE_PYC="false",
        PIXI_CACHE_DIR=str(TOOLS / "pixi"),
    )


def uv_venv(project, *packages, name="env"):
    own_tools(project)
    project.run("uv", "venv", "-q", name)
    if packages:
        force_in(project, *packages, name=name)
    return project.path / name


def force_in(project, *packages, name="env"):
    project.run("uv", "pip", "install", "-q", "--python", f"{name}/bin/python", *packages)


def conda_env(project, *packages):
    own_tools(project)
    place = ["-p", project.path / "env", "-c", "conda-forge"]
    project.run(need("micromamba"), "create", "-qy", "--no-rc", *place, *packages)
    return project.path / "env"


def site(prefix):
    return prefix / f"lib/python{THIS_PYTHON}/site-packages"


def distribution(folder, name, version, files, requires=()):
    """Install one by hand, as pip would leave it."""
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {line}\n" for line in requires)
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}"
    files = {**files, f"{info}/METADATA": metadata, f"{info}/INSTALLER": "pip\n"}
    files[f"{info}/RECORD"] = "".join(f"{path},sha256={name},\n" for path in files)
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)


def check(project, *arguments, where="env", **options):
    return json.loads(project.envgen("check", where, "--json", *arguments, **options).stdout)


def warning_about(report, words):
    (found,) = (warning for warning in report["warnings"] if words in warning)
    return found


def run_fix(project, text):
    """The first command in it."""
    project.run("sh", "-c", re.search(r"run `(.*?)`", text)[1])
