"""Any value arrives exactly in every Unix shell, and leaves no trace."""

import tempfile
from pathlib import Path

import pytest
from harness.awkward import FRAGMENTS, everything, texts
from harness.shells import LOOK, recipe_text, render_scripts, visible
from harness.tools import missing
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

NOT_IN_AN_ENTRY = ":\n\r"
# A value is its literal pieces, with the prefix between. None: unset before activation.
values = st.tuples(st.lists(texts(), min_size=1, max_size=3), st.none() | texts())
entry = st.lists(texts(NOT_IN_AN_ENTRY, min_size=1), min_size=1, max_size=2).map(tuple)
lists = st.tuples(st.lists(entry, min_size=1, max_size=3, unique=True), st.none() | texts())


@pytest.fixture
def shell(shell):
    if shell.name == "tcsh" and not shell.holds_emoji():
        missing("a tcsh that holds characters past U+FFFF, as Debian's does,")
    return shell


def written(pieces):
    # The space keeps a piece's last "$" from escaping the placeholder.
    return " ${prefix}".join(pieces)


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    values=st.lists(values, min_size=8, max_size=8),
    lists=st.lists(lists, min_size=3, max_size=3),
    prefix=texts(NOT_IN_AN_ENTRY).map("/".__add__),
)
@example(
    values=[([text], text) for text in ["", *FRAGMENTS]] + [([everything()] * 2, everything())],
    lists=[([(everything(NOT_IN_AN_ENTRY),) * 2], everything())],
    prefix="/" + everything(NOT_IN_AN_ENTRY),
)
def test_values_arrive_exactly_and_leave_no_trace(shell, values, lists, prefix):
    # fish treats a name that ends in PATH as a list, so both kinds of name are used.
    values = {f"Value{n}{'_PATH' * (n % 2)}": value for n, value in enumerate(values)}
    lists = {f"List{n}{'_PATH' * (n % 2)}": value for n, value in enumerate(lists)}
    recipe = recipe_text(
        {name: written(pieces) for name, (pieces, _) in values.items()},
        {name: list(map(written, entries)) for name, (entries, _) in lists.items()},
    )
    old = {name: was for name, (_, was) in (values | lists).items() if was is not None}
    expected = {name: f" {prefix}".join(pieces) for name, (pieces, _) in values.items()}
    for name, (entries, was) in lists.items():
        expected[name] = ":".join([*map(f" {prefix}".join, entries), *filter(None, [was])])

    with tempfile.TemporaryDirectory() as temporary:
        folder = render_scripts(Path(temporary), recipe)
        on, off = (
            shell.source(folder / stage / f"env_vars.{shell.extension}")
            for stage in ("activate.d", "deactivate.d")
        )
        before, once, twice, after, after_twice = shell.run(
            folder,
            *(LOOK, on, LOOK, on, LOOK, off, LOOK, off, LOOK),
            env={"CONDA_PREFIX": prefix, **old},
        )
        assert not (folder / "ran").exists()
    assert visible(once) == before | expected
    assert twice == once
    assert after == before
    assert after_twice == before
