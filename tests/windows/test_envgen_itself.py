"""envgen's own commands on a Windows Python, under Wine.

They are called as functions: Wine 8 cannot load current Rust code, which parsing arguments needs.
"""

import json
import subprocess
import sys

import pytest
from harness.project import Project
from harness.tools import ROOT
from harness.wine import windows_path
from uv import find_uv_bin

RECIPE = """
kind: venv
platforms: [win-64]
python: '3.13'
env: {ODD: 'a&b "c" 50%! ${prefix}'}
paths: {PATH: ['${prefix}\\tools']}
"""
COMMANDS = "from envgen.cli.activate import activate, run"
SHOW = "import json, os, sys; print(json.dumps([sys.prefix, dict(os.environ)]))"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A project with an environment, and `project.python`, which can import envgen."""
    project = Project(tmp_path_factory.mktemp("itself") / "my project")
    libraries = project.path.parent / "libraries"
    install = [find_uv_bin(), "pip", "install", "-q", "--python", sys.executable]
    windows = ["--python-platform", "windows", "--python-version", "3.13", "--target", libraries]
    subprocess.run([*install, *windows, "jinja2", "packaging", "pyyaml", "typer"], check=True)
    project.python = project.prefix() / "python.exe"
    project.recipe(RECIPE)
    project.envgen("create", "demo", "--platform", "win-64", "--no-validate")
    project.env.update(
        PYTHONPATH=";".join(map(windows_path, [ROOT / "src", libraries])),
        PYTHONPYCACHEPREFIX=windows_path(project.path.parent / "compiled"),
        ENVGEN_CACHE_DIR=windows_path(project.path.parent / "cache"),
    )
    return project


def assert_active(home, shown):
    prefix, variables = json.loads(shown)
    assert prefix == windows_path(home.prefix())
    assert variables["ODD"] == f'a&b "c" 50%! {prefix}'
    assert variables["PATH"].startswith(rf"{prefix}\tools;{prefix};")


def test_run(home, wine):
    program = ["python", "-c", f"{SHOW}; sys.exit(42)"]
    done = wine.run(home, home.python, "-c", f"{COMMANDS}; run('demo', {program!r})", code=42)
    assert_active(home, done.stdout)


def test_activate_in_cmd(home, wine):
    command = [home.python, "-c", f"{COMMANDS}; activate('demo', 'cmd')"]
    line = wine.run(home, *command).stdout.strip()
    outside = f'"{windows_path(home.python)}" -c "{SHOW}"'
    steps = [outside, line, f'python -c "{SHOW}"', "call envgen_deactivate", outside]
    before, active, after = wine.cmd(home, *steps).stdout.splitlines()
    assert_active(home, active)
    assert json.loads(after) == json.loads(before)
