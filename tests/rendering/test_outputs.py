"""`outputs` chooses what the folder holds, and no command needs any of it."""

import json

import pytest
from harness.builds import PACK, PACK_SCRIPT

LOCK, ATTRIBUTES = "envgen.lock", ".gitattributes"
ACTIVATION = {"activate.d", "deactivate.d"}
CODE = {"install.sh", "install.py", "post_create.py", "plan.json", "envgen_runtime.zip"}


def names(project):
    top = project.lock_file().parent
    return {path.name for path in (*top.iterdir(), *top.glob("linux-64/*"))} - {"linux-64"}


@pytest.mark.parametrize(
    ("outputs", "files"),
    [
        ("environment", {"environment.yml"}),
        ("conda-lock", {"conda-lock.yml"}),
        ("explicit, pylock", {"explicit.txt", "pylock.toml"}),
        ("requirements", {"requirements.txt"}),
        ("activation", ACTIVATION),
        ("scripts", {*CODE, *ACTIVATION, "explicit.txt"}),
    ],
)
def test_each_output_comes_with_what_it_needs(local, server, outputs, files):
    server.channel.add_stand_in_python()
    local.recipe(f"conda: {{channels: [channel]}}\noutputs: [{outputs}]")
    local.envgen("render", "demo")
    assert names(local) == {LOCK, ATTRIBUTES, *files}


def test_with_none_only_the_lock_and_the_users_files_stay(local):
    local.venv_recipe("[]")
    local.envgen("render", "demo")
    local.write("envs/demo/notes.txt", "mine")
    local.venv_recipe("[]", "outputs: []")
    assert (
        "install.sh is no longer needed" in local.envgen("render", "demo", "--check", code=1).stderr
    )
    local.envgen("render", "demo")
    assert {path.name for path in local.lock_file().parent.iterdir()} == {LOCK, "notes.txt"}


def test_a_recipe_replaces_the_outputs_that_it_inherits(local):
    local.venv_recipe("[]", "outputs: [pylock]", "base")
    for own, expected in (
        ("", ["pylock"]),
        ("outputs: []", []),
        ("outputs: explicit", ["explicit"]),
    ):
        local.recipe(f"extends: base\n{own}")
        assert json.loads(local.envgen("show", "demo", "--json").stdout)["outputs"] == expected
    local.recipe("outputs: [script]")
    assert "did you mean 'scripts'" in local.envgen("show", "demo", code=2).stderr


def test_every_command_works_with_the_lock_alone(local, server):
    for name in ("tool", "pip"):
        server.index.add(name, "25.3")  # a pack takes this version of pip along
    local.write("src/demo.py", "VALUE = 'original'\n")
    local.write("src/pack.py", PACK_SCRIPT)
    patch = "--- a/demo.py\n+++ b/demo.py\n@@ -1 +1 @@\n-VALUE = 'original'\n+VALUE = '{}'\n"
    local.write("recipes/check.py", "import os, tool, demo\nassert os.environ['MODE'] == 'fast'")
    build = {"name": "demo", "source": {"path": "../src"}, "requires": [], "steps": [PACK]}
    local.venv_recipe(
        "[tool]",
        "outputs: []\nenv: {MODE: fast}\nsmoke: [{script: check.py}]\n"
        f"builds: [{json.dumps({**build, 'patches': ['fix.patch']})}]",
    )
    for value in ("patched", "patched again"):
        local.write("recipes/fix.patch", patch.format(value))
        assert "demo: proven" in local.envgen("create", "demo").stdout
        assert local.python("import demo; print(demo.VALUE)") == value
    assert local.envgen("run", "demo", "--", "printenv", "MODE").stdout == "fast\n"
    for command in (
        "lock demo --check",
        "lock demo --update --prove",
        "render demo --check",
        "render demo --no-lock",
        "create demo --dry-run",
        "validate demo --files --launcher env",
        "doctor demo",
        "activate demo --shell sh",
        "pack demo -o demo.tar",
    ):
        local.envgen(*command.split())
    assert list(local.lock_file().parent.iterdir()) == [local.lock_file()]
    packed = local.run("tar", "-tf", "demo.tar").stdout.split()
    assert {*CODE, "activate.d/env_vars.sh", "files/check1/check.py"} <= set(packed)


def test_create_has_its_activation_after_the_cache_is_cleaned(local):
    local.venv_recipe("[]", "outputs: []\nenv: {MODE: fast}")
    local.envgen("create", "demo", "--no-validate")
    local.envgen("cache", "clean")
    local.envgen("create", "demo", "--no-validate", "--prefix", "second")
    assert (
        local.envgen("run", "demo", "--prefix", "second", "--", "printenv", "MODE").stdout
        == "fast\n"
    )
