"""Builds through the command line, with packages from a loopback index."""

import os
import shutil
import signal

import pytest
import yaml
from harness.builds import PACK, PACK_SCRIPT, commit_all, wait_for
from harness.packages import source_folder
from harness.project import THIS_PYTHON
from harness.venvs import python_with_pip_at_hand

from envgen.runtime.base.files import file_digest

PATCH = "--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1 @@\n+{}\n"


@pytest.fixture
def demo(local, server):
    server.index.add_backend()
    server.index.add("needed", "1.0")
    source = source_folder(local.path / "src", "demo", "1.0", ["needed"])
    (source / "pack.py").write_text(PACK_SCRIPT)
    return local


def write_recipe(project, **keys):
    build = {"name": "demo", "source": {"path": "../src"}, "steps": [PACK], **keys}
    project.recipe(yaml.safe_dump({"kind": "venv", "python": THIS_PYTHON, "builds": [build]}))


def installed(project, expression, prefix=None):
    python = (prefix or project.prefix()) / "bin" / "python"
    return project.run(python, "-c", f"import demo; print({expression})").stdout.strip()


@pytest.mark.parametrize("kind", ["path", "git", "url"])
def test_each_kind_of_source_has_its_needs_locked_and_installs_both_ways(demo, server, kind):
    source = {"path": "../src"}
    if kind == "git":
        source = {"git": (demo.path / "src").as_uri(), "commit": commit_all(demo.path / "src")}
    elif kind == "url":
        archive = shutil.make_archive(server.folder / "v1", "gztar", demo.path, "src")
        source = {"url": f"{server.url}/v1.tar.gz", "sha256": file_digest(archive)}
    write_recipe(demo, source=source)
    demo.envgen("create", "demo")
    assert list(demo.locked()["pip"]) == ["needed"]
    assert installed(demo, "demo.VERSION") == "1.0"
    fresh = {"ENVGEN_CACHE_DIR": str(demo.path / "empty"), "PYTHON": python_with_pip_at_hand()}
    demo.run(demo.output() / "install.sh", "by-script", env=fresh)
    assert installed(demo, "demo.VERSION", demo.path / "by-script") == "1.0"


def test_a_change_to_the_source_a_patch_an_edit_or_a_step_makes_the_lock_stale(demo):
    patch = demo.write("recipes/fix.patch", PATCH.format("one"))
    keys = {"patches": [patch.name], "requires": []}
    write_recipe(demo, **keys)
    demo.envgen("lock", "demo")
    edit = {"file": "demo.py", "anchor": "1.0", "replace": "edited"}
    for change in ({"edits": [edit]}, {"steps": ["true", PACK]}, {"env": {"CFLAGS": "-O0"}}):
        write_recipe(demo, **keys, **change)
        demo.envgen("lock", "demo", "--check", code=1)
    write_recipe(demo, **keys)
    for file in (patch, demo.path / "src" / "demo.py"):
        before = file.read_text()
        file.write_text(before + "\n")
        demo.envgen("lock", "demo", "--check", code=1)
        file.write_text(before)
    demo.envgen("lock", "demo", "--check")


@pytest.mark.quick
def test_a_new_edit_reaches_an_existing_environment(demo):
    for text in ("first", "second"):
        write_recipe(demo, edits=[{"file": "demo.py", "anchor": "1.0", "replace": text}])
        demo.envgen("create", "demo")
        assert installed(demo, "demo.VERSION") == text


def test_build_packages_are_locked_with_their_own_tools_and_stay_out_of_the_prefix(demo, server):
    server.index.add_sdist("generator", "2.0")
    generate = """"${python}" -c 'import generator; print("X =", generator.BUILT_WITH)' >demo.py"""
    write_recipe(demo, packages=["generator"], requires=[], steps=[generate, PACK])
    demo.envgen("lock", "demo")
    server.index.add_backend("2.0")
    demo.envgen("create", "demo", "--locked")
    assert installed(demo, "demo.X") == "1.0"
    assert not list(demo.prefix().rglob("generator*"))


def test_a_source_without_metadata_is_asked_for_its_requires(demo):
    (demo.path / "src" / "pyproject.toml").unlink()
    write_recipe(demo)
    assert "`requires`" in demo.envgen("lock", "demo", code=2).stderr


def test_a_missing_tool_stops_create_before_anything_is_installed(demo):
    write_recipe(demo, tools=["no-such-compiler"])
    assert "no-such-compiler" in demo.envgen("create", "demo", code=1).stderr
    assert not (demo.prefix() / "bin").exists()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_build_stops_its_step_and_resumes_at_it(demo, how):
    trace = demo.write("trace", "")
    demo.env["TRACE"] = str(trace)
    endless_once = 'grep -q second "$TRACE" || { echo second >>"$TRACE"; sleep 3000; }'
    write_recipe(demo, requires=[], steps=['echo first >>"$TRACE"', endless_once, PACK])
    with demo.start("create", "demo") as interrupted:
        wait_for(lambda: "second" in trace.read_text(), interrupted)
        os.killpg(interrupted.pid, how)
        interrupted.communicate(timeout=60)
    assert interrupted.returncode == {signal.SIGKILL: -signal.SIGKILL, signal.SIGINT: 130}[how]
    assert "Resuming demo" in demo.envgen("create", "demo", timeout=120).stderr
    assert trace.read_text().split() == ["first", "second"]
