"""envgen_runtime.zip: one file for every platform, and as easy to debug as loose ones."""

import shutil
import sys
import zipfile

import pytest
from harness.tools import ROOT, need


@pytest.fixture
def rendered(local):
    local.venv_recipe("[]", "platforms: [linux-64, osx-arm64, win-64]")
    local.envgen("render", "demo")
    return local


@pytest.mark.quick
def test_every_platform_has_the_same_bytes_and_no_time(rendered):
    archives = list(rendered.path.glob("envs/demo/*/envgen_runtime.zip"))
    assert (len(archives), len({path.read_bytes() for path in archives})) == (3, 1)
    assert {entry.date_time[0] for entry in zipfile.ZipFile(archives[0]).infolist()} == {1980}


def test_code_hosts_fold_all_but_the_lock(rendered):
    def attribute(name, file):
        done = rendered.run(need("git"), "check-attr", name, f"envs/demo/{file}")
        return done.stdout.split()[-1]

    rendered.run(need("git"), "init", "-q")
    for name in ("linguist-generated", "gitlab-generated"):
        assert (attribute(name, "win-64/plan.json"), attribute(name, "envgen.lock")) == (
            "set",
            "unset",
        )
    assert attribute("binary", "win-64/envgen_runtime.zip") == "set"


def test_a_kernels_traceback_shows_its_source_line(local):
    local.venv_recipe("[]", "smoke: [{kernel: opencl-add}]")
    local.envgen("create", "demo", "--no-validate")
    done = local.run(local.prefix() / "bin/python", local.output() / "post_create.py", code=1)
    assert "envgen_runtime.zip/envgen_runtime/checks/frameworks/opencl_add.py" in done.stdout
    assert "|     import numpy" in done.stdout


def test_a_crash_of_the_runtime_shows_its_source_line(rendered):
    rendered.envgen("create", "demo", "--no-validate")
    rendered.write(rendered.prefix() / "conda-meta/x.json", '{"name": "x", "files": 7}')
    script = rendered.output() / "post_create.py"
    done = rendered.run(rendered.prefix() / "bin/python", script, "--validate-only", code=1)
    assert "for path in self.paths" in done.stderr


@pytest.mark.parametrize("damage", ["missing", "cut", "line ends"])
def test_a_damaged_archive_is_named(rendered, damage):
    archive = rendered.output() / "envgen_runtime.zip"
    data = archive.read_bytes()
    archive.unlink()
    if damage != "missing":
        archive.write_bytes(data[:5000] if damage == "cut" else data.replace(b"\n", b"\r\n"))
    done = rendered.run(
        rendered.output() / "install.sh", "env", env={"PYTHON": sys.executable}, code=2
    )
    assert "envgen_runtime.zip is missing or damaged" in done.stderr
    assert "envgen_runtime.zip" in rendered.envgen("render", "demo", "--check", code=1).stderr


def test_a_later_runtime_leaves_the_folder_current_until_render(rendered, tmp_path):
    later = tmp_path / "later"
    for name in ("src", "templates", "recipes"):
        shutil.copytree(ROOT / name, later / name)
    (later / "src/envgen/runtime/base/added.py").write_text("")
    before, rendered.env["PYTHONPATH"] = rendered.snapshot(), str(later / "src")
    assert "renews its scripts" in rendered.envgen("render", "demo", "--check").stderr
    rendered.envgen("create", "demo", "--locked")
    assert rendered.snapshot() == before
    rendered.envgen("render", "demo")
    assert (
        "envgen_runtime/base/added.py"
        in zipfile.ZipFile(rendered.output() / "envgen_runtime.zip").namelist()
    )
