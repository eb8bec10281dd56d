"""conda's, pixi's, uv's, pip's and the system's environments, each mended by its own installer."""

import json
import os
import sys
from pathlib import Path

import pytest
from harness.foreign import (
    check,
    conda_env,
    distribution,
    force_in,
    own_tools,
    run_fix,
    site,
    warning_about,
)
from harness.native import check_named, statuses
from harness.packages import Index
from harness.project import THIS_PYTHON
from harness.tools import missing, need
from harness.venvs import python_with_pip_at_hand

pytestmark = pytest.mark.long


@pytest.fixture
def index(project):
    """`tool` needs lib 2, and lib 1 is about."""
    index = Index(project.path / "index")
    index.add("tool", "1.0", ["lib>=2"])
    for version in ("1.0", "2.0"):
        index.add("lib", version)
    project.env.update(PIP_INDEX_URL=index.folder.as_uri(), UV_DEFAULT_INDEX=index.folder.as_uri())
    return index


def is_mended(project, words, **options):
    warning = warning_about(check(project, **options), "tool 1.0 needs lib>=2")
    assert words in warning
    run_fix(project, warning)
    return len(check(project, **options)["warnings"]) == 1


def test_pips_venv(project, index):
    project.run(python_with_pip_at_hand(), "-m", "venv", "my env")
    project.run("my env/bin/python", "-m", "pip", "install", "--no-deps", "tool", "lib==1.0")
    assert is_mended(project, "`'my env/bin/python' -m pip install", where="my env")


def test_a_uv_project(project, index):
    own_tools(project)
    manifest = f'[project]\nname = "a"\nversion = "1"\nrequires-python = ">={THIS_PYTHON}"\n'
    project.write("a/pyproject.toml", f'{manifest}dependencies = ["tool"]')
    project.run("uv", "sync", "--project", "a")
    force_in(project, "lib==1.0", name="a/.venv")
    assert is_mended(project, "`uv add --project a ", where="a")


def test_a_fix_in_a_uv_project_keeps_the_extras(project, index):
    own_tools(project)
    index.add("twin", "1.0")
    manifest = f'[project]\nname = "a"\nversion = "1"\nrequires-python = ">={THIS_PYTHON}"\n'
    extras = '[project.optional-dependencies]\none = ["twin"]\nother = ["tool"]'
    file = project.write("a/pyproject.toml", manifest + extras)
    project.run("uv", "sync", "--all-extras", "--project", "a")
    with (site(project.path / "a/.venv") / "twin-1.0.dist-info/RECORD").open("a") as record:
        record.write("lib.py,,\n")
    run_fix(project, warning_about(check(project, where="a"), "both own lib.py"))
    project.run("a/.venv/bin/python", "-c", "import tool, lib")
    assert "twin" not in file.read_text()
    assert len(check(project, where="a")["warnings"]) == 1


def test_a_conda_environment(project):
    prefix = conda_env(project, f"python={THIS_PYTHON}", "pip", "numpy")
    project.write("env/etc/conda/activate.d/mine.sh", "export FROM_CONDA=1")
    files = {"mine/__init__.py": "import os; os.environ['FROM_CONDA']", "mine/_a.abi3.so": ""}
    distribution(site(prefix), "mine", "1.0", files, ["numpy"])
    user = {"PYTHONUSERBASE": str(project.path / "user")}
    distribution(site(project.path / "user"), "numpy", "1.0", {"numpy/__init__.py": "1 / 0"})
    report = check(project, env=user)
    assert statuses(report)["import mine"] == statuses(report)["import numpy"] == "passed"
    assert "PYTHONNOUSERSITE=1" in warning_about(report, "has numpy, which would hide")
    assert len(report["warnings"]) == 2

    force_in(project, "numpy==2.0.2")
    warning = warning_about(check(project), "numpy was installed by both conda")
    assert "micromamba install -p ./env" in warning
    project.run("uv", "pip", "uninstall", "--python", "env/bin/python", "numpy")
    assert "conda-forge numpy==" in warning_about(check(project, code=1), "pip has removed it")
    run_fix(project, warning)
    assert len(check(project)["warnings"]) == 1

    (record,) = prefix.glob("conda-meta/libblas-*.json")
    older = {**json.loads(record.read_text()), "version": "1.0"}
    record.unlink()  # it may be a hard link
    record.write_text(json.dumps(older))
    why = check_named(check(project, code=1), "requirements")["diagnosis"]
    assert "needs libblas >=3" in why["cause"]


def test_a_pixi_project(project):
    own_tools(project)
    project.env["PATH"] += os.pathsep + str(Path(need("pixi")).parent)
    project.write("setup.sh", "export FROM_SCRIPT=$PIXI_PROJECT_ROOT")
    project.write(
        "pixi.toml",
        f"""
        [workspace]
        channels = ["conda-forge"]
        platforms = ["linux-64"]
        [dependencies]
        python = "{THIS_PYTHON}.*"
        idna = "3.4.*"
        [activation]
        scripts = ["setup.sh"]
        [target.unix.activation.env]
        FROM_MANIFEST = "$CONDA_PREFIX/x"
        """,
    )
    project.run("pixi", "install")
    seen = project.run("pixi", "run", "printenv", "FROM_SCRIPT", "FROM_MANIFEST").stdout.split()
    code = f"import os; assert [os.environ['FROM_' + n] for n in ('SCRIPT', 'MANIFEST')] == {seen}"
    files = {"mine/__init__.py": code, "mine/_a.abi3.so": "_ARRAY_API"}
    distribution(site(project.path / ".pixi/envs/default"), "mine", "1.0", files, ["idna>=3.7"])
    report = check(project, where=".", code=1)
    assert statuses(report)["import mine"] == "passed"
    fix = check_named(report, "requirements")["diagnosis"]["fix"]
    assert "`pixi add --manifest-path pixi.toml 'idna>=3.7'`" in fix
    run_fix(project, fix)
    assert check(project, where=".")["verdict"] == "proven"


def test_the_systems_python(project, index):
    python = "/usr/bin/python3"
    if not Path(f"/usr/lib/python{THIS_PYTHON}/EXTERNALLY-MANAGED").exists():
        missing("Debian's Python")
    project.env["PYTHONUSERBASE"] = str(project.path / "user")
    files = {"tool/__init__.py": "", "tool/_a.abi3.so": "_ARRAY_API"}
    distribution(site(project.path / "user"), "tool", "1.0", files, ["lib>=2"])
    done = project.envgen("check", python, code=1)
    assert "import --prefix" not in done.stdout
    assert "tool 1.0 needs lib>=2" in done.stdout
    run_fix(project, done.stdout)
    assert statuses(check(project, where="venv"))["import tool"] == "passed"


def test_envgens_own_environment_is_mended_through_its_recipe(project):
    project.venv_recipe("[]")
    project.envgen("create", "demo")
    distribution(site(project.prefix()), "tool", "1.0", {}, ["lib"])
    said = project.run(sys.executable, "-m", "envgen", "check", "demo").stdout
    assert "add `lib` to pip.packages, and run `envgen create demo`" in said
