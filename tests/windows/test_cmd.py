"""The batch files that activate and deactivate, in Wine's cmd."""

import json
import tempfile
from pathlib import Path

from harness.awkward import everything, texts
from harness.project import Project
from harness.shells import LOOK, recipe_text, render_scripts, visible
from harness.wine import windows_path
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

ON, OFF = r"call activate.d\env_vars.bat", r"call deactivate.d\env_vars.bat"
NOT_IN_A_VALUE = "\n\r\x1a"
# Wine, unlike Windows, expands a percent sign again after it has expanded a variable.
NOT_IN_A_FOLDER = NOT_IN_A_VALUE + ';"<>|=%'
PREFIX = r"C:\R&D (x86)\^é漢! env"


def in_ascii(text):
    """Wine reads a command's output as Latin-1, and old values and lists are read that way."""
    return text.encode("ascii", "replace").decode()


def looks(wine, folder, *steps, env):
    """The variables at each LOOK, and the output. Every step must leave error level 0."""
    dump = "import json, os; print('LOOK', json.dumps(dict(os.environ)))"
    look = f'"{windows_path(wine.python())}" -I -S -c "{dump}"'
    lines = [f"{look if step is LOOK else step}\nif errorlevel 1 exit /b 1" for step in steps]
    done = wine.cmd(Project(folder), *lines, env=env)
    rows = done.output.split("\n")
    found = [json.loads(row[5:]) for row in rows if row.startswith("LOOK ")]
    return found, "".join(row for row in rows if not row.startswith("LOOK "))


def scripts(folder, env=None, paths=None):
    return render_scripts(folder, recipe_text(env, paths, "win-64", "venv"))


text = texts(NOT_IN_A_VALUE, min_size=1)
values = st.tuples(st.lists(text, min_size=1, max_size=3), st.none() | text.map(in_ascii))
entries = st.lists(
    texts(NOT_IN_A_FOLDER, min_size=1).map(in_ascii), min_size=1, max_size=2, unique=True
)
AWKWARD = ['"', "=x", "^", " ", "%PATH%", "!PATH!", '" & echo > ran & "']


@settings(max_examples=2, phases=[Phase.explicit, Phase.generate])
@given(values=st.lists(values, min_size=3, max_size=3), entries=entries)
@example(
    values=[([t], in_ascii(t)) for t in AWKWARD]
    + [([everything(NOT_IN_A_VALUE)] * 2, in_ascii(everything(NOT_IN_A_VALUE)))],
    entries=[in_ascii(everything(NOT_IN_A_FOLDER))],
)
def test_values_arrive_exactly_and_leave_no_trace(wine, values, entries):
    values = {f"VALUE{n}": value for n, value in enumerate(values)}
    old = {name: was for name, (_, was) in values.items() if was is not None}
    old["LIST"] = 'C:\\a&b;"C:\\c;d";;50%!x!;'
    expected = {name: f" {PREFIX}".join(pieces) for name, (pieces, _) in values.items()}
    expected["LIST"] = ";".join([*entries, old["LIST"]])
    with tempfile.TemporaryDirectory() as temporary:
        env = {name: " ${prefix}".join(pieces) for name, (pieces, _) in values.items()}
        folder = scripts(Path(temporary), env, {"LIST": entries})
        (before, once, twice, after), said = looks(
            wine,
            folder,
            *(LOOK, ON, LOOK, ON, LOOK, OFF, OFF, LOOK),
            env={"VIRTUAL_ENV": PREFIX, **old},
        )
        assert not (folder / "ran").exists()
    assert not said
    assert before.items() >= old.items()
    assert visible(once) == before | expected
    assert twice == once
    assert after == before


def test_deactivation_keeps_what_others_did_to_a_list(wine, tmp_path):
    scripts(
        tmp_path,
        {"SET": "new"},
        {"PATH": [r"${prefix}\tools", r"C:\b"], "NEW": ["a"], "GONE": ["a"]},
    )
    changes = [r'set "PATH=C:\first;C:\b\sub;%PATH%;C:\b"', 'set "GONE=x;y"']
    prefix = PREFIX.replace("漢", "")
    env = {"VIRTUAL_ENV": prefix, "SET": "vieillé", **wine.plain_locale}
    steps = [LOOK, ON, LOOK, *changes, OFF, LOOK]
    (before, active, after), said = looks(wine, tmp_path, *steps, env=env)
    assert not said
    assert active["PATH"] == rf"{prefix}\tools;C:\b;{before['PATH']}"
    assert active["NEW"] == "a"
    assert after == before | {"PATH": rf"C:\first;C:\b\sub;{before['PATH']};C:\b", "GONE": "x;y"}


def test_without_a_prefix_nothing_changes(wine, tmp_path):
    scripts(tmp_path, {"A": "${prefix}"})
    (before, after), said = looks(wine, tmp_path, LOOK, ON, LOOK, env={})
    assert "VIRTUAL_ENV is not set" in said
    assert after == before


def test_a_cmd_that_would_change_a_value_says_so(wine, tmp_path):
    scripts(tmp_path, {"A": "é!"})
    env = {"VIRTUAL_ENV": PREFIX}
    assert "cannot read UTF-8" in looks(wine, tmp_path, ON, env=env | wine.plain_locale)[1]
    delayed = "setlocal EnableDelayedExpansion"
    assert "lose their exclamation marks" in looks(wine, tmp_path, delayed, ON, env=env)[1]
