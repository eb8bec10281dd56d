"""uv's pylock.toml becomes typed values, even where it falls short of the standard."""

from hashlib import md5

import pytest
from harness.packages import sha256

from envgen.locking.resolved import File, FromArchive, FromFolder, FromGit, FromIndex, read_pylock

pytestmark = pytest.mark.quick

PYLOCK = """
[[packages]]
name = "listed"
version = "1.0+cpu"
sdist = { url = "https://example.org/7", name = "listed-1.0.tar.bz2", hashes = { md5 = "01" } }
wheels = [
  { url = "https://example.org/listed-1.0%2Bcpu-py3-none-any.whl", size = 9, hashes = { sha256 = "ab" } },
]

[[packages]]
name = "zipped"
version = "2.0"
archive = { path = "../my files/zipped.zip", subdirectory = "inner", hashes = { md5 = "cd" } }

[[packages]]
name = "tracked"
vcs = { type = "git", url = "https://example.org/r.git", requested-revision = "v1", commit-id = "ef" }

[[packages]]
name = "edited"
directory = { path = "edited", editable = true }
"""


def test_each_kind_of_source(tmp_path):
    wheel = File(
        "listed-1.0+cpu-py3-none-any.whl",
        "https://example.org/listed-1.0%2Bcpu-py3-none-any.whl",
        "ab",
        9,
    )
    archive = File("zipped.zip", (tmp_path / "my files/zipped.zip").as_uri())
    assert read_pylock(PYLOCK, tmp_path / "scratch") == (
        FromIndex(
            "listed", "1.0+cpu", (wheel,), File("listed-1.0.tar.bz2", "https://example.org/7")
        ),
        FromArchive("zipped", "2.0", archive, "inner"),
        FromGit("tracked", None, "https://example.org/r.git", "v1", "ef", None),
        FromFolder("edited", (tmp_path / "scratch/edited").as_uri(), editable=True),
    )


def test_an_old_index_with_only_md5_and_a_bz2_sdist(local, server):
    file = server.index.add("lib", "1.0")
    file.with_name("index.html").write_text(
        f'<a href="{file.name}#md5={md5(file.read_bytes()).hexdigest()}">{file.name}</a>'
        f'<a href="lib-1.0.tar.bz2#md5={"0" * 32}">lib-1.0.tar.bz2</a>'
    )
    local.venv_recipe("[lib]")
    local.envgen("lock", "demo")
    assert local.locked()["pip"]["lib"]["sha256"] == sha256(file.read_bytes())
    local.envgen("cache", "clean")
    local.envgen("create", "demo", "--locked")
    assert local.python("import lib; print(lib.VERSION)") == "1.0"
