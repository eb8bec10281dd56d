"""Holds a test marked `quick` to its promise: no system tool, and no network beyond loopback."""

import contextlib
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import pytest

from harness.servers import Server

LOOPBACK = "127.0.0.1"
# What the quick tests use of the programs that POSIX puts on every machine.
PROGRAMS = ("sh", "cat", "dirname", "env", "mkdir", "printenv", "touch", "true", "uname")
_PROXIES = ("http_proxy", "https_proxy", "all_proxy")
_standing = []


def forbid(what):
    """Fail the test if it is a quick one, even where something catches the failure."""
    for fence in _standing:
        fence.breaches.append(what)
        pytest.fail(f"a quick test may not use {what}")


def _audit(event, arguments):
    """For this process. A child's requests end at the fence's proxy."""
    if not _standing:
        return
    if event == "socket.getaddrinfo" and arguments[0] not in (None, LOOPBACK):
        forbid(f"the host {arguments[0]}")
    is_internet = event == "socket.connect" and arguments[0].family != socket.AF_UNIX
    if is_internet and arguments[1][0] != LOOPBACK:
        forbid(f"the host {arguments[1][0]}")


class Fence:
    """One for each worker. Its cache starts empty, so no earlier download can hide a need."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="envgen-quick-"))
        self.proxy = Server(self.folder / "proxy")
        self.breaches = self.proxy.requests
        (self.folder / "bin").mkdir()
        for name in PROGRAMS:
            (self.folder / "bin" / name).symlink_to(shutil.which(name))
        sys.addaudithook(_audit)

    def close(self):
        self.proxy.stop()
        shutil.rmtree(self.folder)

    @contextlib.contextmanager
    def standing(self):
        self.breaches.clear()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PATH", str(self.folder / "bin"))
            patch.setenv("ENVGEN_CACHE_DIR", str(self.folder / "cache"))
            for name, value in {
                **dict.fromkeys(_PROXIES, self.proxy.url),
                "no_proxy": LOOPBACK,
            }.items():
                patch.setenv(name, value)
                patch.setenv(name.upper(), value)
            _standing.append(self)
            try:
                yield
            finally:
                _standing.pop()


_FENCE = pytest.StashKey()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Around the fixtures too, of whatever scope."""
    if not item.get_closest_marker("quick"):
        return (yield)
    stash = item.config.stash
    if _FENCE not in stash:
        stash[_FENCE] = Fence()
        item.config.add_cleanup(stash[_FENCE].close)
    with stash[_FENCE].standing():
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    finally:
        if _standing and (used := _standing[-1].breaches):
            pytest.fail(f"a quick test may not use {', '.join(dict.fromkeys(used))}")
