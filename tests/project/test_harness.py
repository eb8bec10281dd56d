"""The guards that keep the other tests honest, each seen to fail a test that breaks its rule."""

import re
import shutil
import sys
import urllib.request

import pytest
from harness.servers import Server
from harness.tools import ROOT

# The fence knows loopback by its number alone, so the name of our own server stands for the outside.
BREACHES = """
import contextlib, os, socket, subprocess, sys
import pytest
from harness.tools import need

pytestmark = pytest.mark.quick
FETCH = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])"

def fetch(url):
    return subprocess.run([sys.executable, "-c", FETCH, url]).returncode

def test_loopback(server):
    assert fetch(f"{server.channel.url}/noarch/repodata.json") == 0

def test_need():
    need("sh")

def test_a_program_on_path():
    subprocess.run(["tar", "--version"])

def test_a_socket_whose_failure_is_ignored(server):
    with contextlib.suppress(BaseException):
        socket.create_connection(("localhost", server.host.split(":")[1]))

@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_child_whose_failure_is_ignored(server, scheme):
    fetch(f"{scheme}://{server.host}/".replace("127.0.0.1", "localhost"))

@pytest.mark.parametrize("kind", ["conda", "venv"])
def test_envgen(local, server, kind):
    outside = server.url.replace("127.0.0.1", "localhost")
    local.env.update(PIP_INDEX_URL=outside, CONDA_CHANNEL_ALIAS=outside)
    local.venv_recipe("[tool]") if kind == "venv" else local.recipe("conda: {channels: [channel]}")
    local.envgen("lock", "demo", code=None)
"""


def test_a_quick_test_fails_if_it_uses_a_tool_or_the_network(project):
    for name in ("pyproject.toml", "tests/conftest.py"):
        project.write(name, (ROOT / name).read_text())
    shutil.copytree(ROOT / "tests/harness", project.path / "tests/harness")
    project.write("tests/test_breaches.py", BREACHES)
    command = [sys.executable, "-m", "pytest", "-rA", "--tb=no", "--basetemp=scratch"]
    said = project.run(*command, code=1, env={"COLUMNS": "200"}).stdout
    assert re.findall(r"^PASSED .*::(.*)", said, re.M) == ["test_loopback"]
    assert len(re.findall(r"^FAILED .* a quick test may not use ", said, re.M)) == 6, said
    assert "test_a_program_on_path - FileNotFoundError" in said


@pytest.mark.quick
def test_a_fault_that_no_request_met_fails_the_test(tmp_path):
    server = Server(tmp_path)
    server.fail("met$", 500)
    server.fail("missed$", 500)
    with pytest.raises(OSError, match="500"):
        urllib.request.urlopen(f"{server.url}/met")
    with pytest.raises(AssertionError, match=r"no request met \[Fault\(pattern='missed"):
        server.stop()
