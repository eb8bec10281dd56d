"""Locking Windows wheels from another host, and what is rendered from the lock."""

import pytest
from harness.packages import sha256, wheel

WINDOWS = "kind: venv\nplatforms: [win-64]\npython: '3.10'\n"
TAG = "cp310-cp310-win_amd64"


def test_a_version_without_a_wheel_names_the_nearest_with_one(project):
    project.recipe(WINDOWS + "pip: {only-binary: true, packages: [pyopencl==2022.1.3]}")
    said = project.envgen("lock", "demo", code=1).stderr
    assert "wheel" in said
    assert "2022.1.4" in said
    assert not project.lock_file().exists()


def test_local_wheels_are_locked_by_hash(isolated, server):
    by_path = wheel(isolated.path / "downloads", "one", "1.0", tag=TAG)
    by_folder = wheel(isolated.path / "links", "two", "312", tag=TAG)
    wheel(isolated.path / "links", "two", "313", tag="cp310-cp310-manylinux_2_17_x86_64")
    isolated.recipe(
        f"{WINDOWS}pip:\n  index: {server.index.url}\n  find-links: [../links]\n"
        f"  packages: [../downloads/{by_path.name}, two]"
    )
    isolated.envgen("render", "demo")
    lock = isolated.lock_file().read_text()
    requirements = (isolated.output(platform="win-64") / "requirements.txt").read_text()
    for file in (by_path, by_folder):
        assert sha256(file.read_bytes()) in lock
        assert sha256(file.read_bytes()) in requirements
    assert str(isolated.path) not in lock + requirements

    wheel(isolated.path / "downloads", "one", "1.0", tag=TAG, code="# another build")
    isolated.envgen("lock", "demo", "--check", code=1)


@pytest.mark.quick
def test_line_ends_and_encodings(project):
    project.recipe(WINDOWS + "env: {GREETING: héllo}")
    project.envgen("render", "demo")
    folder = project.output(platform="win-64")
    for stem in ("install", "activate.d/env_vars", "deactivate.d/env_vars"):
        bat, ps1 = ((folder / f"{stem}.{end}").read_bytes() for end in ("bat", "ps1"))
        assert bat.startswith(b"@")  # cmd would take a byte order mark for a command
        assert ps1.startswith(b"\xef\xbb\xbf")  # Windows PowerShell needs one
        for data in (bat, ps1):
            assert data.count(b"\n") == data.count(b"\r\n")
    assert b"\r" not in (folder / "activate.d" / "env_vars.sh").read_bytes()
    project.envgen("render", "demo", "--check")
