"""The real installers read our files, and post_create.py then passes with no envgen."""

import json
import sys

import pytest
from harness.project import Project
from harness.tools import TOOLS, need
from uv import find_uv_bin

pytestmark = pytest.mark.long

PIP = ("-m", "pip", "install", "--no-deps", "-r")


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("peers"))
    project.recipe("""
        python: 3.12
        conda: {packages: [six]}
        pip: {packages: [cowsay, python-dateutil==2.9.0]}
        env: {HELLO: 1}
        smoke: [{script: check.py}]
    """)
    project.write(
        "recipes/check.py",
        "import os, cowsay, dateutil.parser\nassert os.environ['HELLO'] == '1'\n",
    )
    project.venv_recipe("[cowsay]", name="plain")
    project.envgen("render", "--all")
    project.env.update(
        MAMBA_ROOT_PREFIX=str(TOOLS / "mamba"),
        CONDA_PKGS_DIRS=str(TOOLS / "mamba/pkgs"),
        CONDA_REGISTER_ENVS="false",
        UV_CACHE_DIR=str(TOOLS / "uv"),
    )
    return project


def finish(project, prefix, name="demo"):
    python = prefix / "bin" / "python"
    project.run(python, "-c", "import envgen", code=1)
    report = json.loads(
        project.run(python, project.output(name) / "post_create.py", "--json").stdout
    )
    assert report["verdict"] == "proven"
    assert not list(project.output(name).rglob("__pycache__"))
    return report


def assert_equals_the_lock(project, prefix):
    assert not any("lock" in warning for warning in finish(project, prefix)["warnings"])
    conda = {path.stem for path in prefix.glob("conda-meta/*.json")}
    assert conda == {
        "{name}-{version}-{build}".format(**p) for p in project.locked()["conda"].values()
    }
    listed = json.loads(
        project.run(prefix / "bin/python", "-m", "pip", "list", "--format=json").stdout
    )
    provided = [
        entry.split("==")
        for p in project.locked()["conda"].values()
        for entry in p.get("provides", [])
    ]
    assert {p["name"]: p["version"] for p in listed} == dict(provided) | project.versions("pip")


def test_conda_lock_install(rendered, tmp_path):
    rendered.run(
        need("conda-lock"),
        "install",
        "--conda",
        need("micromamba"),
        "-p",
        tmp_path / "env",
        "envs/demo/conda-lock.yml",
    )
    assert_equals_the_lock(rendered, tmp_path / "env")


def test_micromamba_on_conda_lock_yml(rendered, tmp_path):
    rendered.run(
        need("micromamba"), "create", "-y", "-p", tmp_path / "env", "-f", "envs/demo/conda-lock.yml"
    )
    assert_equals_the_lock(rendered, tmp_path / "env")


def test_conda_on_explicit_txt_then_pip_on_requirements_txt(rendered, tmp_path):
    prefix, folder = tmp_path / "env", rendered.output()
    rendered.run(need("conda"), "create", "-y", "-p", prefix, "--file", folder / "explicit.txt")
    half = rendered.run(prefix / "bin/python", folder / "post_create.py", code=1)
    assert "cowsay (pip) is missing" in half.stdout
    rendered.run(prefix / "bin/python", *PIP, folder / "requirements.txt")
    assert_equals_the_lock(rendered, prefix)


def test_micromamba_on_explicit_txt_then_uv_on_pylock_toml(rendered, tmp_path):
    prefix, folder = tmp_path / "env", rendered.output()
    rendered.run(need("micromamba"), "create", "-y", "-p", prefix, "-f", folder / "explicit.txt")
    rendered.run(
        find_uv_bin(),
        "pip",
        "install",
        "--python",
        prefix / "bin/python",
        "-r",
        folder / "pylock.toml",
    )
    assert_equals_the_lock(rendered, prefix)


def test_micromamba_on_environment_yml(rendered, tmp_path):
    rendered.run(
        need("micromamba"),
        "create",
        "-y",
        "-p",
        tmp_path / "env",
        "-f",
        rendered.output() / "environment.yml",
    )
    finish(rendered, tmp_path / "env")


def test_install_sh_from_an_active_venv_into_a_prefix_with_a_space(rendered, tmp_path):
    prefix, script = tmp_path / "my env", rendered.output() / "install.sh"
    env = {
        "MAMBA_EXE": need("micromamba"),
        "VIRTUAL_ENV": sys.prefix,
        "PATH": f"{sys.prefix}/bin:{rendered.env['PATH']}",
    }
    for _ in range(2):
        assert "proven" in rendered.run(script, prefix, env=env).stdout
    assert_equals_the_lock(rendered, prefix)
    rendered.envgen("validate", "demo", "--prefix", prefix)
    assert "not empty" in rendered.run(script, "recipes", env=env, code=2).stderr


def test_pip_in_a_plain_venv(rendered, tmp_path):
    rendered.run(sys.executable, "-m", "venv", tmp_path / "env")
    rendered.run(tmp_path / "env/bin/python", *PIP, rendered.output("plain") / "requirements.txt")
    finish(rendered, tmp_path / "env", "plain")
    rendered.run(need("shellcheck"), rendered.output("plain") / "install.sh")
    assert (
        "did not make it"
        in rendered.envgen("remove", "plain", "--prefix", tmp_path / "env", code=2).stderr
    )


def test_the_rendered_code_runs_on_python_3_7(rendered, tmp_path):
    rendered.recipe(
        "python: 3.7\npip: {packages: [easydict==1.9]}\nhooks: "
        "{post-create: [python -V]}\nsmoke: [{import: [easydict]}]",
        "old",
    )
    rendered.envgen("render", "old")
    done = rendered.run(
        rendered.output("old") / "install.sh",
        tmp_path / "env",
        "--files",
        env={"MAMBA_EXE": need("micromamba")},
    )
    assert "Python 3.7" in done.stderr
    assert "old: proven" in done.stdout
