"""What the rendered scripts do around the values: lists, misuse, and what a recipe may not ask."""

import dataclasses
import re
import subprocess

import pytest
from harness.shells import BASE, LOOK, SHELLS, recipe_text, render_scripts, visible
from harness.tools import TOOLS, need

from envgen.recipe.load import parse_recipe
from envgen.runtime.activation.state import undone
from envgen.runtime.base.errors import InputError

RECIPE = """
env: {HELLO: 1, MixedCase: "${prefix}/share", LITERAL: "$${prefix} $CONDA_PREFIX"}
paths: {PATH: ["${prefix}/tools", /usr/bin], MANPATH: ["${prefix}/man"], Plugins: [/a, /b]}
libraries: [libz.so.1]
"""
IN_PREFIX = {"CONDA_PREFIX": "/opt/my env"}


def switches(shell, folder):
    stages = ("activate.d", "deactivate.d")
    return [shell.source(folder / stage / f"env_vars.{shell.extension}") for stage in stages]


def test_numbers_placeholders_and_lists(shell, tmp_path):
    on, off = switches(shell, render_scripts(tmp_path, RECIPE))
    before, active, after = shell.run(
        tmp_path, LOOK, on, LOOK, off, LOOK, env={**IN_PREFIX, "Plugins": ""}
    )
    assert visible(active) == before | {
        "HELLO": "1",
        "MixedCase": "/opt/my env/share",
        "LITERAL": "${prefix} $CONDA_PREFIX",
        "PATH": f"/opt/my env/tools:/usr/bin:{before['PATH']}",
        "MANPATH": "/opt/my env/man",
        "Plugins": "/a:/b",  # no empty entry, which would mean the current folder
        "LD_LIBRARY_PATH": "/opt/my env/envgen-lib",
    }
    assert after == before
    assert undone(active) == before


def test_deactivation_keeps_what_others_did_to_a_list(shell, tmp_path):
    on, off = switches(shell, render_scripts(tmp_path, RECIPE))
    before, after = shell.run(
        tmp_path,
        LOOK,
        on,
        shell.export("PATH", "/first:$PATH:/last"),
        shell.export("Plugins", "/b/sub:/b:/x  *::/b"),  # /a has gone, and /b is there twice
        shell.export("LD_LIBRARY_PATH", "$LD_LIBRARY_PATH:/mine"),
        shell.export("CONDA_PREFIX", "/elsewhere"),
        off,
        LOOK,
        env=IN_PREFIX,
    )
    assert after == before | {
        "PATH": f"/first:{before['PATH']}:/last",
        "Plugins": "/b/sub:/x  *::/b",
        "LD_LIBRARY_PATH": "/mine",
        "CONDA_PREFIX": "/elsewhere",
    }


def test_entries_that_conda_put_back_are_not_added_again(shell, tmp_path):
    on, off = switches(shell, render_scripts(tmp_path, "paths: {PATH: ['${prefix}/tools']}"))
    env = {**IN_PREFIX, "PATH": "/opt/my env/tools:/opt/my env/bin:/usr/bin"}
    steps = [LOOK, on, LOOK, off, LOOK]
    before, active, after = shell.run(tmp_path, *steps, env={**env, "CONDA_SHLVL": "1"})
    assert active["PATH"].count("env/tools") == 1
    assert "env/tools" not in after["PATH"]
    before, active, after = shell.run(tmp_path, *steps, env=env)  # with no conda, it is the user's
    assert active["PATH"].count("env/tools") == 2
    assert after == before


def test_another_shell_can_deactivate(shell, tmp_path):
    dash = SHELLS["dash"]
    render_scripts(tmp_path, RECIPE)
    old = {**IN_PREFIX, "HELLO": "", "MixedCase": "a=b"}
    (active,) = dash.run(tmp_path, switches(dash, tmp_path)[0], LOOK, env=old)
    del active["HOME"]
    (after,) = shell.run(tmp_path, switches(shell, tmp_path)[1], LOOK, env=active)
    assert after.items() >= old.items()
    assert after == visible(after)
    assert not {"LITERAL", "Plugins", "LD_LIBRARY_PATH"} & after.keys()


def test_without_a_prefix_the_shell_lives_on_unchanged(shell, tmp_path):
    on, _ = switches(shell, render_scripts(tmp_path, RECIPE))
    before, after = shell.run(tmp_path, LOOK, on, LOOK, stderr="CONDA_PREFIX is not set")
    assert after == before


def test_a_recipe_without_variables(shell, tmp_path):
    on, off = switches(shell, render_scripts(tmp_path, "{}"))
    before, active, after = shell.run(tmp_path, LOOK, on, LOOK, off, LOOK, env=IN_PREFIX)
    assert before == active == after


@pytest.mark.parametrize("name", ["dash", "bash", "zsh"])
def test_a_variable_that_was_not_exported_stays_so(name, tmp_path):
    shell = SHELLS[name]
    on, off = switches(shell, render_scripts(tmp_path, RECIPE))
    steps = ["HELLO=mine Plugins=/mine", on, on, off, 'export SEEN="$HELLO $Plugins"', LOOK]
    (after,) = shell.run(tmp_path, *steps, env=IN_PREFIX)
    assert after["SEEN"] == "mine /mine"
    assert not {"HELLO", "Plugins"} & after.keys()


def test_libraries_go_before_a_loader_path_of_the_recipes_own(tmp_path):
    dash = SHELLS["dash"]
    render_scripts(tmp_path, "{libraries: [libz.so.1], env: {LD_LIBRARY_PATH: '${prefix}/x'}}")
    (active,) = dash.run(tmp_path, switches(dash, tmp_path)[0], LOOK, env={"CONDA_PREFIX": "/p"})
    assert active["LD_LIBRARY_PATH"] == "/p/envgen-lib:/p/x"


def test_a_tcsh_that_cuts_a_value_short_says_so(tmp_path):
    tcsh = dataclasses.replace(SHELLS["tcsh"], name=str(TOOLS / "conda" / "bin" / "tcsh"))
    on, _ = switches(tcsh, render_scripts(tmp_path, "env: {MOOD: a😀b}"))
    (active,) = tcsh.run(tmp_path, on, LOOK, env=IN_PREFIX, stderr="has cut a value short")
    assert active["MOOD"] == "a"


@pytest.mark.parametrize("platform", ["linux-64", "win-64"])
def test_scripts_are_clean(platform, tmp_path):
    env = {"A": "it's $x ‘here’ ~ \\", "B": "${prefix}/b", "C": "~/c"}
    lists = {"PATH": ["${prefix}/a", "/b", "${prefix}"], "D": ["d", "e f"]}
    files = list(render_scripts(tmp_path, recipe_text(env, lists, platform)).glob("*.d/*"))
    for file in files:
        assert not re.search(rf"\bexit\b|{tmp_path}", file.read_text("utf-8"), re.IGNORECASE)
    subprocess.run([need("shellcheck"), *(f for f in files if f.suffix == ".sh")], check=True)


def test_every_name_that_a_shell_owns_is_refused_or_works(tmp_path):
    listings = {"bash": "compgen -v", "zsh": "print -l ${(k)parameters}", "fish": "set --names"}
    for name, listing in listings.items():
        shell = SHELLS[name]
        own = subprocess.check_output(
            [need(name), *shell.flags, "-c", listing], env=BASE, text=True
        )
        accepted = {}
        for variable in set(own.split()) - {"HOME", "LANG"}:
            try:
                parse_recipe(recipe_text({variable: "a b::c"}), tmp_path / "demo.yaml")
                accepted[variable] = "a b::c"
            except InputError:
                continue
        on, _ = switches(shell, render_scripts(tmp_path, recipe_text(accepted)))
        (active,) = shell.run(tmp_path, on, LOOK, env=IN_PREFIX)
        assert accepted
        assert {variable: active.get(variable) for variable in accepted} == accepted


@pytest.mark.quick
@pytest.mark.parametrize(
    ("platform", "text", "cause"),
    [
        ("linux-64", "env: {'NAME\"': x}", "a variable name"),
        ("linux-64", "env: {NAMÉ: x}", "a variable name"),
        ("linux-64", "env: {UID: x}", "belongs to a shell"),
        ("linux-64", "paths: {fpath: [x]}", "belongs to a shell"),
        ("linux-64", "env: {_envgen_list: x}", "or to activation"),
        ("linux-64", "env: {PATH: x}", "under `paths` only"),
        ("linux-64", "env: {A: x}\npaths: {A: [y]}", "under `paths` only"),
        ("linux-64", r'env: {A: "a\0b"}', "NUL"),
        ("linux-64", r'env: {A: "\ud800"}', "surrogate|escape"),
        pytest.param("linux-64", f"env: {{A: {'x' * 140_000}}}", "longer than", id="long"),
        ("linux-64", "paths: {A: ['a:b']}", "one folder"),
        ("linux-64", "paths: {A: ['']}", "one folder"),
        ("win-64", "paths: {A: ['a;b']}", "one folder"),
        ("win-64", "paths: {A: ['\"a\"']}", "a Windows folder"),
        ("win-64", "env: {A: ''}", "empty value"),
        ("win-64", r'env: {A: "a\nb"}', "line break"),
        pytest.param("win-64", f"env: {{A: '{'%' * 5000}'}}", "longer than", id="long-for-cmd"),
        ("win-64", "env: {A: x, a: y}", "same as A"),
        ("win-64", "env: {Path: x}", "same as PATH"),
        ("win-64", "env: {ErrorLevel: x}", "belongs to cmd"),
    ],
)
def test_what_a_shell_cannot_hold_is_refused_at_load(platform, text, cause, tmp_path):
    with pytest.raises(InputError, match=rf"demo\.yaml:2.*({cause})"):
        parse_recipe(f"platforms: [{platform}]\n{text}", tmp_path / "demo.yaml")
