import base64
import functools
import http.server
import io
import os
import shutil
import tarfile
import threading
import zipfile

import pytest
from harness.builds import PACK, commit_all, git

from envgen.runtime.base.errors import EnvgenError
from envgen.runtime.base.files import file_digest
from envgen.runtime.building.sources import fetch_git, tree_digest, unpack


def make_tar(path, *members):
    """Each member is a name, a tar type, and a file's text or a link's target."""
    with tarfile.open(path, "w:gz") as tar:
        for name, kind, text in members:
            info = tarfile.TarInfo(name)
            info.type, info.mode, info.mtime = kind, 0o4755, 1_000_000_000
            info.size, info.linkname = (len(text), "") if info.isfile() else (0, text)
            tar.addfile(info, io.BytesIO(text.encode()))
    return path


FILE, SYMLINK, HARDLINK = tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE


@pytest.mark.quick
def test_unpacking_drops_the_top_folder_and_keeps_links_times_and_the_executable_bit(tmp_path):
    members = [("p/configure", FILE, "x"), ("p/a/soft", SYMLINK, "../configure")]
    unpack(
        make_tar(tmp_path / "p.tgz", *members, ("p/hard", HARDLINK, "p/configure")),
        tmp_path / "out",
    )
    found = (tmp_path / "out/configure").stat()
    assert (found.st_mode & 0o7777, found.st_mtime) == (0o755, 1_000_000_000)
    assert os.readlink(tmp_path / "out/a/soft") == "../configure"
    assert (tmp_path / "out/hard").read_text() == "x"


@pytest.mark.quick
@pytest.mark.parametrize(
    "members",
    [
        [("../precious", FILE, "lost")],
        [("p/../../precious", FILE, "lost")],
        [("{outside}/precious", FILE, "lost")],
        [("up", SYMLINK, ".."), ("up/precious", FILE, "lost")],
        [("link", SYMLINK, "{outside}/precious"), ("link", FILE, "lost")],
        [("link", HARDLINK, "../precious")],
        [("p/link", SYMLINK, "../precious")],
        [("p/link", SYMLINK, "later/../precious"), ("p/later", SYMLINK, ".")],
        [("p/pipe", tarfile.FIFOTYPE, "")],
    ],
)
def test_an_archive_cannot_reach_outside_its_folder(tmp_path, members):
    (tmp_path / "precious").write_text("kept")
    members = [(n.format(outside=tmp_path), k, t.format(outside=tmp_path)) for n, k, t in members]
    with pytest.raises(EnvgenError, match=r"outside the source|not an ordinary file"):
        unpack(make_tar(tmp_path / "p.tgz", *members), tmp_path / "out")
    assert (tmp_path / "precious").read_text() == "kept"
    assert sorted(os.listdir(tmp_path)) == ["p.tgz", "precious"]


@pytest.mark.quick
def test_a_zip_cannot_reach_outside_either(tmp_path):
    with zipfile.ZipFile(tmp_path / "p.zip", "w") as archive:
        archive.writestr("../escaped", "x")
    with pytest.raises(EnvgenError, match="outside the source"):
        unpack(tmp_path / "p.zip", tmp_path / "out")
    assert os.listdir(tmp_path) == ["p.zip"]


@pytest.mark.quick
@pytest.mark.parametrize("kept", [0, 20, 3000])
def test_a_cut_archive_is_an_error(tmp_path, kept):
    archive = make_tar(tmp_path / "p.tgz", ("p/big", FILE, " ".join(map(str, range(9000)))))
    archive.write_bytes(archive.read_bytes()[:kept])
    with pytest.raises(EnvgenError, match="not a whole tar or zip"):
        unpack(archive, tmp_path / "out")


@pytest.mark.quick
@pytest.mark.parametrize("kind", ["zip", "gztar", "bztar", "xztar"])
def test_an_archive_is_downloaded_once_and_checked(bench, kind):
    archive = bench.path / shutil.make_archive(bench.path / "demo", kind, bench.path, "src")
    source = {"url": archive.as_uri(), "sha256": file_digest(archive)}
    assert bench.build(PACK, source=source) != bench.build("true", PACK, source=source)
    assert bench.downloads == 1
    assert "has sha256" in bench.failure(PACK, source={**source, "sha256": "0" * 64})


def test_a_packed_source_needs_no_download(bench):
    packed = bench.path / "sources" / "demo" / "demo"
    archive = shutil.make_archive(packed, "gztar", bench.path, "src")
    source = {"url": (bench.path / "absent").as_uri(), "sha256": file_digest(archive)}
    assert bench.build(PACK, source=source).is_file()


@pytest.mark.quick
def test_a_folder_digest_follows_the_source_and_ignores_what_tools_leave(bench):
    before = tree_digest(bench.source)
    for name in (".git/HEAD", "a/__pycache__/x.pyc", "envs/t/envgen.lock", "v/pyvenv.cfg"):
        bench.write(f"src/{name}", "x")
    assert tree_digest(bench.source) == before
    bench.write("src/demo.py", "changed")
    assert "changed since it was locked" in bench.failure(
        PACK, source={"path": "src", "sha256": before}
    )


@pytest.fixture
def repository(bench):
    """src -> lib -> deep, as submodules. The branch has moved on from the commit."""
    commit_all(bench.write("deep/deep.txt", "deep").parent)
    commit_all(bench.write("lib/lib.txt", "lib").parent, deep=bench.path / "deep")
    commit = commit_all(bench.source, lib="../lib")
    git(bench.source, "tag", "v1")
    bench.write("src/demo.py", "VALUE = 'later'")
    commit_all(bench.source)
    return {"git": bench.source.as_uri(), "commit": commit, "submodules": True}


def test_git_gives_the_commit_its_tags_and_its_submodules_and_is_fetched_once(bench, repository):
    bench.build(
        '{ cat demo.py lib/deep/deep.txt; echo; git describe --tags; } >"$TRACE"',
        PACK,
        source=repository,
    )
    assert bench.trace() == ["VALUE", "=", "'original'", "deep", "v1"]
    shutil.rmtree(bench.source / ".git")
    assert bench.build(PACK, source=repository).is_file()


def test_submodules_can_be_left_out(bench, repository):
    fetch_git(repository["git"], repository["commit"], False, bench.path / "out")
    assert os.listdir(bench.path / "out/lib") == []


def test_a_commit_on_no_branch_is_fetched(bench, repository):
    commit = git(bench.source, "commit-tree", "HEAD^{tree}", "-m", "A pull request")
    git(bench.source, "update-ref", "refs/pull/1/head", commit)
    fetch_git(repository["git"], commit, False, bench.path / "out")
    assert git(bench.path / "out", "rev-parse", "HEAD") == commit


@pytest.mark.parametrize(
    "damage",
    [
        "rm lib/lib.txt lib/deep/deep.txt",
        "rm lib/.git",
        "rm -r .git/modules/lib",
        "rm -r .git/modules/lib/objects/*",
        "rm -r .git/modules/lib/modules/deep/HEAD lib/deep/deep.txt",
        "touch .git/index.lock .git/modules/lib/index.lock",
    ],
)
def test_half_fetched_submodules_are_repaired(bench, repository, damage):
    out = bench.path / "out"
    fetch_git(repository["git"], repository["commit"], True, out)
    bench.run("sh", "-c", damage, cwd=out)
    fetch_git(repository["git"], repository["commit"], True, out)
    assert (out / "lib/lib.txt").read_text() + (out / "lib/deep/deep.txt").read_text() == "libdeep"
    assert git(out, "status", "--porcelain") == ""


def test_a_submodule_that_was_out_of_reach_is_fetched_next_time(bench, repository):
    (bench.path / "deep").rename(bench.path / "away")
    assert "`git submodule` failed" in bench.failure(PACK, source=repository)
    (bench.path / "away").rename(bench.path / "deep")
    assert bench.build("test -f lib/deep/deep.txt", PACK, source=repository).is_file()


def test_a_password_in_a_git_url_is_used_and_never_stored(bench, monkeypatch):
    class Private(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if (
                self.headers["Authorization"]
                == "Basic " + base64.b64encode(b"me:opensesame").decode()
            ):
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            return self.end_headers()

    commit_all(bench.write("lib/lib.txt", "lib").parent)
    commit = commit_all(bench.source, lib="../lib")
    for name in ("src", "lib"):
        git(bench.path, "clone", "--quiet", "--bare", name, f"served/{name}")
        git(bench.path / "served" / name, "update-server-info")
    handler = functools.partial(Private, directory=bench.path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://me:${{GIT_WORD}}@127.0.0.1:{server.server_port}/src"
        source = {"git": url, "commit": commit, "submodules": True}
        assert "export GIT_WORD" in bench.failure(PACK, source=source)
        monkeypatch.setenv("GIT_WORD", "opensesame")
        bench.build("test -f lib/lib.txt", PACK, source=source)
        server.shutdown()
    stored = b"".join(path.read_bytes() for path in bench.cache.rglob("*") if path.is_file())
    assert b"${GIT_WORD}" in stored
    assert b"opensesame" not in stored
