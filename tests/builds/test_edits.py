import zipfile

import pytest
from harness.builds import PACK, edit
from harness.tools import need

from envgen.runtime.base.errors import EnvgenError
from envgen.runtime.building.edits import apply_edit, apply_patch

PATCH = "--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-VALUE = 'original'\n+VALUE = 'patched'\n"


@pytest.mark.quick
@pytest.mark.parametrize(
    ("content", "change", "expected"),
    [
        (b"a.b axb a.b", ("a.b", r"\1$x", "replace", 2), rb"\1$x axb \1$x"),
        (b"\xff anchor", ("anchor", "é", "before"), b"\xff \xc3\xa9anchor"),
        (b"one\r\ntwo\r\n", ("one\ntwo", "\nthree", "after"), b"one\r\ntwo\r\nthree\r\n"),
    ],
)
def test_an_edit_is_literal_and_leaves_the_other_bytes_alone(tmp_path, content, change, expected):
    file = tmp_path / "script"
    file.write_bytes(content)
    file.chmod(0o755)
    apply_edit(edit("script", *change), tmp_path)
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (expected, 0o755)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (edit("demo.py", "absent", ""), "expected 1 of 'absent', found 0"),
        (edit("demo.py", "'", ""), "found 2 (line 1, 1)"),
        (edit("moved.py", "x", ""), "no such file"),
    ],
)
def test_an_edit_that_does_not_fit_stops_the_build_before_any_step(bench, change, message):
    assert message in bench.failure('echo ran >"$TRACE"', edits=[change])
    assert bench.trace() == []


def test_patches_come_before_edits_and_their_contents_key_the_cache(bench):
    need("patch")
    keys = {"patches": ["fix.patch"], "edits": [edit("demo.py", "patched", "!", "after")]}
    for word in ("patched", "repatched"):
        bench.write("fix.patch", PATCH.format("demo.py").replace("patched", word))
        assert (
            zipfile.Path(bench.build(PACK, **keys), "demo.py").read_text() == f"VALUE = '{word}!'\n"
        )
    assert (bench.source / "demo.py").read_text() == "VALUE = 'original'\n"


def test_a_patch_that_does_not_apply_is_named(bench):
    need("patch")
    bench.write("fix.patch", PATCH.format("pack.py"))
    assert "fix.patch does not apply" in bench.failure(PACK, patches=["fix.patch"])


@pytest.mark.parametrize("name", ["../outside/demo.py", "folder/demo.py", "file.py"])
def test_neither_edits_nor_patches_write_outside_the_source(bench, name):
    outside = bench.write("outside/demo.py", "VALUE = 'original'\n")
    (bench.source / "folder").symlink_to(outside.parent)
    (bench.source / "file.py").symlink_to(outside)
    with pytest.raises(EnvgenError, match="outside the source"):
        apply_edit(edit(name, "original", "lost"), bench.source)
    with pytest.raises(EnvgenError, match="outside the source"):
        apply_patch(bench.write("fix.patch", PATCH.format(name)), bench.source)
    assert outside.read_text() == "VALUE = 'original'\n"
