"""`create` on an existing environment, drift, and folders that are not envgen's."""

import hashlib

import pytest
from harness.packages import Channel, wheel
from uv import find_uv_bin


def inode(path):
    return path.stat().st_ino, path.stat().st_ctime_ns


def uv_pip(project, *arguments):
    project.run(
        find_uv_bin(), "pip", *arguments, "--no-cache", "--python", project.prefix() / "bin/python"
    )


def drift(project, *flags):
    check = project.report("demo", *flags, code=1)["checks"][0]
    assert (check["name"], check["status"]) == ("packages", "failed")
    return check["diagnosis"]["cause"]


@pytest.fixture
def venv(local, server):
    for name in ("kept", "moved", "dropped", "new"):
        server.index.add(name, "1.0")
    server.index.add("moved", "2.0")
    local.venv_recipe(
        "[kept, moved==1.0, dropped]", "hooks: {post-create: ['echo ran >> hook.log']}"
    )
    local.envgen("create", "demo")
    return local


def test_only_the_difference_is_installed(venv):
    (kept,) = venv.prefix().glob("lib/*/site-packages/kept.py")
    before = inode(kept)
    venv.venv_recipe("[kept, moved==2.0, new]")
    venv.envgen("create", "demo")
    assert inode(kept) == before
    assert sorted(path.name for path in kept.parent.glob("*.dist-info")) == [
        "kept-1.0.dist-info",
        "moved-2.0.dist-info",
        "new-1.0.dist-info",
    ]
    assert venv.report()["lock"] == hashlib.sha256(venv.lock_file().read_bytes()).hexdigest()
    assert (venv.prefix() / "envgen-meta/envgen.lock").read_bytes() == venv.lock_file().read_bytes()


def test_a_matching_environment_is_left_alone_until_anything_changes(venv, server):
    server.requests.clear()
    for flags in ([], ["--no-validate"], ["--no-validate"]):
        assert "Nothing to change" in venv.envgen("create", "demo", *flags).stderr
    assert (server.requests, (venv.path / "hook.log").read_text()) == ([], "ran\n")

    (venv.output() / "requirements.txt").unlink()
    venv.envgen("create", "demo", "--no-validate")
    assert (venv.output() / "requirements.txt").exists()
    uv_pip(venv, "uninstall", "kept")
    assert "kept (pip) is missing" in venv.envgen("create", "demo", "--no-validate").stderr
    venv.venv_recipe("[kept, moved==1.0, dropped]", "env: {MODE: fast}")
    venv.envgen("create", "demo", "--no-validate")
    assert venv.envgen("run", "demo", "--", "printenv", "MODE").stdout == "fast\n"


def test_drift_is_reported_and_repaired(venv, server):
    uv_pip(venv, "install", "--index-url", server.index.url, "new", "moved==2.0")
    uv_pip(venv, "uninstall", "dropped")
    cause = drift(venv)
    for problem in (
        "new (pip) 1.0 was added",
        "moved (pip) is 2.0, but the lock has 1.0",
        "dropped (pip) is missing",
    ):
        assert problem in cause
    venv.envgen("create", "demo")
    assert (
        venv.python(
            "import importlib.util, moved, dropped; print(moved.VERSION, importlib.util.find_spec('new'))"
        )
        == "1.0 None"
    )


def test_an_altered_file_is_repaired_in_the_cache_too(venv):
    (kept,) = venv.prefix().glob("lib/*/site-packages/kept.py")
    kept.write_text("VERSION = 'bad'\n")  # in place, so through the hard link
    venv.report()
    assert "kept.py altered" in drift(venv, "--files")
    venv.envgen("create", "demo", "--no-validate")
    venv.report("demo", "--files")
    venv.envgen("create", "demo", "--prefix", "second")
    venv.report("demo", "--files", "--prefix", "second")


def test_validate_runs_the_recipes_present_checks(venv):
    venv.venv_recipe("[kept, moved==1.0, dropped]", "smoke: [{import: [absent]}]")
    assert venv.report(code=1)["checks"][-1]["name"] == "import absent"


def test_validate_says_when_the_variables_are_not_the_recipes(venv):
    assert "changed" not in venv.envgen("validate", "demo").stderr
    venv.venv_recipe("[kept, moved==1.0, dropped]", "env: {MODE: fast}")
    assert "`envgen create` applies that" in venv.envgen("validate", "demo").stderr


def test_a_dry_run_changes_nothing(project):
    project.env["ENVGEN_CACHE_DIR"] = str(project.path.parent / "empty")
    project.recipe("python: 3.12\npip: {packages: [cowsay==6.1]}")
    plan = project.envgen("create", "demo", "--dry-run").stdout
    assert ["install", "pip", "cowsay", "6.1", "26", "kB"] in [
        line.split() for line in plan.splitlines()
    ]
    assert " MB in " in plan.splitlines()[-1]
    assert [path.name for path in project.path.iterdir()] == ["recipes"]


def test_a_folder_that_envgen_did_not_make_is_refused(venv):
    precious = venv.write("work/thesis.txt", "mine")
    for command in ("create", "remove"):
        assert (
            "envgen did not make it"
            in venv.envgen(command, "demo", "--prefix", "work", code=2).stderr
        )
    assert list(precious.parent.iterdir()) == [precious]
    venv.envgen("remove", "demo")
    assert not venv.prefix().exists()
    assert "there is no environment" in venv.envgen("validate", "demo", code=2).stderr


def test_a_failed_hook_leaves_it_incomplete_until_the_next_create(venv):
    venv.venv_recipe("[kept]", """hooks: {post-create: ['test -e "${prefix}/../../go"']}""")
    assert "post-create hook" in venv.envgen("create", "demo", code=1).stderr
    for command in (["validate", "demo"], ["run", "demo", "--", "true"]):
        assert "incomplete" in venv.envgen(*command, code=1).stderr
    venv.write("go", "")
    venv.envgen("create", "demo")


def test_what_a_hook_installs_is_no_drift(venv, server):
    venv.venv_recipe(
        "[kept]",
        f"hooks: {{post-create: ['{find_uv_bin()} pip install --index-url {server.index.url} new']}}",
    )
    for _ in range(2):
        venv.envgen("create", "demo")
    assert venv.python("import new; print(new.VERSION)") == "1.0"


def test_a_moved_project_gets_a_new_environment(venv):
    venv.path = venv.path.rename(venv.path.with_name("moved"))
    assert "Installed" in venv.envgen("create", "demo", "--no-validate").stderr
    assert str(venv.prefix()) in (venv.prefix() / "bin/activate").read_text()


def test_conda_packages_link_scripts_drift_and_repair(project):
    unique = f"lib{hashlib.md5(bytes(project.path)).hexdigest()[:8]}"  # the cache is shared
    channel = Channel(project.path / "channel")
    channel.add_python_package(unique, "1.0")
    channel.add("scripted", "1.0", files={"bin/.scripted-post-link.sh": 'touch "$PREFIX/linked"\n'})
    channel.add("broken", "1.0", files={"bin/.broken-post-link.sh": "exit 1\n"})

    def recipe(packages):
        project.recipe(
            f"python: 3.12\nconda: {{channels: [../channel, conda-forge], packages: [{packages}]}}"
        )

    recipe(f"{unique}, scripted")
    project.envgen("create", "demo")
    assert (project.prefix() / "linked").exists()
    module = project.prefix() / f"lib/python3.12/site-packages/{unique}.py"

    for version in ("2.0", "1.0"):
        uv_pip(
            project, "install", "--reinstall", wheel(project.path, unique, version, code="PIP = 1")
        )
        assert f"conda's {unique} was removed or replaced" in drift(project)
        project.envgen("create", "demo")
        assert module.read_text() == "VERSION = '1.0'\n"

    module.write_text("VERSION = 'bad'\n")
    (project.prefix() / "conda-meta/scripted-1.0-0.json").unlink()
    cause = drift(project, "--files")
    assert f"{unique}.py altered" in cause
    assert "scripted is missing" in cause
    project.envgen("create", "demo")
    project.report("demo", "--files")

    python = (project.prefix() / "bin/python3.12").stat().st_ino
    recipe("scripted")
    project.envgen("create", "demo")
    assert not module.exists()
    assert (project.prefix() / "bin/python3.12").stat().st_ino == python
    recipe("broken")
    assert "post-link script of broken failed" in project.envgen("create", "demo", code=1).stderr


def test_a_venv_gets_its_python_from_conda_forge_past_a_dead_shim(project):
    project.write("shims/python3.9", "#!/bin/sh\nexit 127\n").chmod(0o755)
    project.recipe("{kind: venv, python: 3.9}")
    project.envgen("create", "demo", env={"PATH": f"{project.path}/shims:/usr/bin:/bin"})
    assert project.python("import sys; print(sys.version_info[:2])") == "(3, 9)"


def test_nothing_is_written_beside_the_recipe(venv, tmp_path):
    """So a recipe may lie in a read-only folder."""
    venv.venv_recipe("[kept]")
    before = [path.stat().st_mtime_ns for path in (venv.path, venv.path / "recipes")]
    venv.envgen("create", "demo", "--out", tmp_path / "out", "--prefix", tmp_path / "my env")
    assert [path.stat().st_mtime_ns for path in (venv.path, venv.path / "recipes")] == before
