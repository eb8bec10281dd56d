"""A Windows target's .ps1 files in PowerShell for Linux, and its .sh files in bash."""

import sys

import pytest
from harness.awkward import everything
from harness.packages import sha256
from harness.shells import LOOK, SHELLS, recipe_text, render_scripts, visible
from harness.tools import need

VALUE = everything("\n\r")


def test_powershell_activates_and_deactivates(project):
    pwsh = SHELLS["pwsh"]
    project.recipe(recipe_text({"A": VALUE + " ${prefix}"}, {"B": ["${prefix}"]}, "win-64", "venv"))
    project.envgen("render", "demo")
    on, off = (
        pwsh.source(project.output(platform="win-64") / stage / "env_vars.ps1")
        for stage in ("activate.d", "deactivate.d")
    )
    env = {"VIRTUAL_ENV": "/my $env", "A": "old"}
    before, active, after = pwsh.run(project.path, LOOK, on, on, LOOK, off, LOOK, env=env)
    assert visible(active) == before | {"A": VALUE + " /my $env", "B": "/my $env"}
    assert after == before


def install_ps1(project, *arguments, **options):
    script = project.output(platform="win-64") / "install.ps1"
    return project.run(need("pwsh"), "-NoProfile", "-File", script, *arguments, **options).output


def test_install_ps1_passes_on_arguments_and_exit_codes(project, wine):
    project.recipe("kind: venv\nplatforms: [win-64]\npython: '3.10'\nenv: {A: b}")
    project.envgen("render", "demo")
    assert "usage" in install_ps1(project, code=2)
    assert "needs Python 3.10" in install_ps1(project, "env", env={"PYTHON": "absent"}, code=1)
    assert "is for win-64" in install_ps1(project, "env", env={"PYTHON": sys.executable}, code=3)

    python = project.write("python", f'#!/bin/sh\nexec wine "{wine.python()}" "$@"\n')
    python.chmod(0o755)
    wine.wake()
    on_path = {"PATH": f"{project.path}:/usr/bin:/bin"}
    install_ps1(project, "my env", "--no-validate", env=wine.env | on_path)
    assert (project.path / "my env/etc/conda/activate.d/zz_envgen.ps1").is_file()
    assert not (project.path / "my env/envgen-meta/report.json").exists()


@pytest.mark.parametrize("prefix", [r"C:\my env", "/c/my env"])
def test_git_bash_gets_each_list_in_its_own_form(prefix, tmp_path):
    """With a stand-in for cygpath that knows one drive."""
    cygpath = tmp_path / "cygpath"
    cygpath.write_text(
        "#!/bin/sh\n"
        r"""if [ $1 = -u ]; then how='s|^C:|/c|; s|\\|/|g'; else how='s|^/c|C:|; s|/|\\|g'; fi"""
        '\nprintf %s "$3" | sed "$how"\n'
    )
    cygpath.chmod(0o755)
    lists = {name: [r"${prefix}\new", r"C:\tools"] for name in ("PATH", "INCLUDE")}
    render_scripts(tmp_path, recipe_text({"A": r"${prefix}\table"}, lists, "win-64"))
    bash = SHELLS["bash"]
    on, off = (bash.source(f"./{stage}.d/env_vars.sh") for stage in ("activate", "deactivate"))
    env = {"CONDA_PREFIX": prefix, "PATH": f"{tmp_path}:/usr/bin:/bin", "INCLUDE": r"D:\a;D:\b"}
    before, active, after = bash.run(tmp_path, LOOK, on, on, LOOK, off, LOOK, env=env)
    assert visible(active) == before | {
        "A": r"C:\my env\table",
        "PATH": f"/c/my env/new:/c/tools:{env['PATH']}",
        "INCLUDE": r"C:\my env\new;C:\tools;D:\a;D:\b",
    }
    assert after == before


def test_install_ps1_guards_a_conda_prefix_and_checks_a_pack(isolated, server):
    server.channel.add_stand_in_python()
    isolated.recipe(f"platforms: [win-64]\nconda: {{channels: ['{server.channel.url}']}}")
    isolated.envgen("render", "demo")
    isolated.write("mine/notes.txt", "keep")
    assert "did not make it" in install_ps1(isolated, "mine", code=2)
    # The stand-in package installs, but holds no interpreter.
    installer = {"MAMBA_EXE": need("micromamba")}
    assert "left no" in install_ps1(isolated, "my env", env=installer, code=1)
    assert (isolated.path / "my env" / "share" / "python.txt").is_file()

    isolated.write("envs/demo/win-64/packages/a b", "altered")
    isolated.write("envs/demo/win-64/SHA256SUMS", f"{sha256(b'packed')}  packages/a b\n")
    assert "a b is missing or altered" in install_ps1(isolated, "other", code=1)
    assert not (isolated.path / "other").exists()


def test_install_ps1_escapes_a_channels_password(isolated, server):
    server.channel.add_stand_in_python()
    server.login, isolated.env["PASS"] = "me:f1rst/s3cond@x", "f1rst/s3cond@x"
    channel = f"http://me:${{PASS}}@{server.host}/channel"
    isolated.recipe(f"platforms: [win-64]\nconda: {{channels: ['{channel}']}}")
    isolated.envgen("render", "demo")
    said = install_ps1(isolated, "env", env={"MAMBA_EXE": need("micromamba")}, code=1)
    assert (isolated.path / "env" / "share" / "python.txt").is_file()
    assert "f1rst" not in said
