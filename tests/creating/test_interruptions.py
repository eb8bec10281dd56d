"""Kills, a full disk and rival commands leave nothing that a plain rerun cannot mend."""

import contextlib
import itertools
import os
import random
import shlex
import signal
import time

import pytest
from harness.project import ENVGEN
from harness.tools import missing, need

from envgen.locking.file import read_lock
from envgen.runtime.model.prefix import Prefix
from envgen.runtime.model.state import READY

pytestmark = pytest.mark.long

RECIPE = (
    "python: 3.12\nconda: {{packages: [{}]}}\npip: "
    "{{packages: [cowsay=={}]}}\nsmoke: [{{import: [cowsay]}}]\n"
)


def start(project, kind):
    """Returns once a `create` has begun to change the prefix: it spends most of its time before."""
    if kind == "render":
        return project.start("render", "demo")
    prefix, running = Prefix(project.prefix()), project.start("create", "demo", "--no-validate")
    while running.poll() is None and (
        not prefix.owner_file.exists() or prefix.state().stage == READY
    ):
        time.sleep(0.002)
    return running


def timed(project, kind):
    running = start(project, kind)
    started = time.monotonic()
    output, _ = running.communicate()
    assert running.returncode == 0, output
    return time.monotonic() - started


def test_sigkill_at_twenty_seeded_points(project, tmp_path):
    """Each point is a share of an undisturbed run, so they spread over it on any machine."""
    project.env["ENVGEN_CACHE_DIR"] = str(tmp_path / "cache")
    recipes = itertools.cycle([RECIPE.format("six", "6.0"), RECIPE.format("idna", "6.1")])
    spans = {}
    for kind in ("cold", "update", "update", "render"):  # the first update downloads
        project.recipe(next(recipes))
        spans[kind] = timed(project, kind)
    project.envgen("create", "demo", "--no-validate")
    seeded, incomplete = random.Random(4), 0
    kinds = ["render", "update", "render", "update", "cold"] * 4
    for point, kind in enumerate(kinds):
        project.recipe(next(recipes))
        if kind == "cold":
            project.envgen("remove", "demo")
            project.envgen("cache", "clean", "conda", "pip")
        running = start(project, kind)
        time.sleep(spans[kind] * seeded.uniform(0.15, 0.9))
        with contextlib.suppress(ProcessLookupError):
            # Now with its children, now alone, which leaves them running.
            (os.killpg if point % 3 else os.kill)(running.pid, signal.SIGKILL)
        running.communicate()
        if running.returncode != -signal.SIGKILL:  # too late, so this point comes again
            spans[kind] *= 0.7
            kinds.append(kind)
            assert len(kinds) < 40

        read_lock(project.lock_file())
        usable = project.envgen("run", "demo", "--", "python", "-c", "import cowsay", code=None)
        assert usable.returncode == 0 or "envgen create demo" in usable.stderr, (
            point,
            usable.output,
        )
        incomplete += "incomplete" in usable.stderr
        assert "demo: proven" in project.envgen("create", "demo").stdout, point
        if kind == "cold":
            project.envgen("validate", "demo", "--files")
    assert incomplete >= 4
    project.envgen("render", "demo", "--check")
    assert not list(project.path.glob("envs/**/*.envgen-tmp"))


def wait_for_request(server, pattern):
    deadline = time.monotonic() + 60
    while not any(pattern in path for path in server.requests):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("side", ["conda", "pip"])
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_during_a_download(local, server, side, sent):
    server.channel.add_stand_in_python()
    server.index.add("tool", "1.0")
    local.recipe("conda: {channels: [channel]}") if side == "conda" else local.venv_recipe("[tool]")
    local.envgen("render", "demo")
    local.envgen("cache", "clean", "pip")
    server.fail(r"\.(whl|bz2)$", "stall")
    server.requests.clear()
    running = local.start("create", "demo", "--no-validate")
    wait_for_request(server, "-1.0-py3" if side == "pip" else "python-3")
    running.send_signal(sent)
    output, _ = running.communicate(timeout=15)
    assert running.returncode == 130
    assert "Traceback" not in output
    server.heal()
    local.envgen("create", "demo", *["--no-validate"] * (side == "conda"))


def test_a_second_command_waits_for_the_first(local):
    local.venv_recipe(
        "[]", "hooks: {post-create: ['echo holding; while [ ! -e go ]; do sleep 0.1; done']}"
    )
    first = local.start("create", "demo")
    try:
        assert "holding\n" in iter(first.stdout.readline, "")
        second = local.start("create", "demo")
        assert "Waiting for another envgen command" in second.stdout.readline()
    finally:
        local.write("go", "")
    assert "demo: proven" in first.communicate()[0]
    assert "Nothing to change" in second.communicate()[0]


def test_a_full_disk(project, server):
    """A real file system of a few megabytes, in a mount namespace of the test's own."""
    unshare = [need("unshare"), "--map-root-user", "--mount"]
    if project.run(*unshare, "true", code=None).returncode:
        missing("permission to make a mount namespace")
    server.index.add("small", "1.0")
    server.index.add("large", "1.0", code=f"DATA = '{'x' * 3_000_000}'")
    project.venv_recipe("[small]", name="before")
    project.venv_recipe("[small, large]", name="after")
    script = f"""
        set -u
        envgen() {{ {shlex.join(ENVGEN)} "$@"; }}
        mkdir disk && mount -t tmpfs -o size=20m none disk && cd disk && mkdir recipes || exit 9
        export ENVGEN_CACHE_DIR=$PWD/cache PIP_INDEX_URL={server.index.url}
        for spare in 0 40 1500; do
            cp ../recipes/before.yaml recipes/demo.yaml
            envgen -q create demo >/dev/null && envgen -q cache clean || exit 10
            cp ../recipes/after.yaml recipes/demo.yaml
            cat /dev/zero >filler 2>/dev/null; truncate -s -${{spare}}K filler
            envgen -q create demo; echo "full: $?"
            envgen diff envs/demo envs/demo
            rm filler
            envgen -q create demo | tail -n 1 | cut -d ';' -f 1
        done
    """
    done = project.run(*unshare, "sh", "-c", script)
    assert done.stdout.splitlines() == ["full: 1", "No changes.", "demo: proven"] * 3, done.output
    assert done.stderr.count("No space left on device") >= 3
    assert "Traceback" not in done.stderr
