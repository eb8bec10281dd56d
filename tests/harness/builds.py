"""Small real sources, and a bench on which the builder runs without a lock."""

import dataclasses
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from envgen.runtime.base.errors import EnvgenError
from envgen.runtime.base.records import from_json, to_json
from envgen.runtime.building.builder import Toolbox, build_wheel
from envgen.runtime.building.sources import tree_digest
from envgen.runtime.model.actions import Edit
from envgen.runtime.model.plan import Build, PipEntry, Plan
from harness.project import THIS_PYTHON, Project
from harness.tools import need

# pack.py NAME TAG FILE...: a wheel of the files, in dist/, which requires what $NEEDS lists.
PACK_SCRIPT = """
import os, sys, zipfile

name, tag, *files = sys.argv[1:]
info = f"{name}-1.0.dist-info"
needs = "".join(f"Requires-Dist: {need}\\n" for need in os.environ.get("NEEDS", "").split(",") if need)
os.makedirs("dist", exist_ok=True)
with zipfile.ZipFile(f"dist/{name}-1.0-{tag}.whl", "w") as wheel:
    for file in files:
        wheel.write(file)
    wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\\nName: {name}\\nVersion: 1.0\\n{needs}")
    wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\\nRoot-Is-Purelib: false\\nTag: {tag}\\n")
    listed = [*wheel.namelist(), f"{info}/RECORD"]
    wheel.writestr(f"{info}/RECORD", "".join(f"{entry},,\\n" for entry in listed))
"""
PACK = '"${python}" "${source}/pack.py" demo py3-none-any demo.py'


def planned_build(**keys):
    build = {"name": "demo", "origin": "", "source": {}, "env": {}, "wheel": "dist/*.whl"}
    build |= {key: [] for key in ("tools", "packages", "patches", "edits", "steps")}
    return from_json(Build, to_json({**build, "memory_per_job": 0.01, **keys}))


class Bench(Project):
    """src/ is the source. Steps can append to $TRACE to show that they ran."""

    def __init__(self, path, monkeypatch):
        super().__init__(path)
        self.cache = path / "the cache"
        self.trace_file = self.write("trace", "")
        self.source = self.write("src/demo.py", "VALUE = 'original'\n").parent
        self.write("src/pack.py", PACK_SCRIPT)
        self.said, self.progress, self.downloads = [], [], 0
        self.plan = Plan("demo", "linux-64", "venv", THIS_PYTHON, "", (), {}, *[()] * 7)
        self.toolbox = Toolbox(
            python=Path(sys.executable),
            prefix=path / "the prefix",
            install=lambda lines, target: pytest.fail("a bench build has no packages"),
            download=self._download,
            say=self.said.append,
            advance=lambda *reached: self.progress.append(reached),
        )
        monkeypatch.setenv("ENVGEN_CACHE_DIR", str(self.cache))
        monkeypatch.setenv("TRACE", str(self.trace_file))

    def _download(self, source, file):
        self.downloads += 1
        urllib.request.urlretrieve(source.url, file)

    def build(self, *steps, **keys):
        source = {"path": "src", "sha256": tree_digest(self.source)}
        steps = [{"run": step, "folder": "."} if isinstance(step, str) else step for step in steps]
        build = planned_build(**{"source": source, "steps": steps, **keys})
        return build_wheel(build, self.plan, self.path, self.toolbox)

    def lock(self, *names):
        """Let the plan hold these pip packages."""
        pip = tuple(PipEntry(name, "1.0", None, True, "", (), "") for name in names)
        self.plan = dataclasses.replace(self.plan, pip=pip)

    def failure(self, *steps, **keys):
        with pytest.raises(EnvgenError) as caught:
            self.build(*steps, **keys)
        return str(caught.value)

    def trace(self):
        return self.trace_file.read_text().split()

    def log(self):
        (log,) = self.cache.glob("builds/*/build.log")
        return log.read_text()


def edit(file, anchor, text, action="replace", count=1):
    return Edit(file, anchor, count, action, text)


def git(folder, *arguments):
    settings = ("user.name=test", "user.email=test@example.org", "protocol.file.allow=always")
    command = [need("git"), *(part for setting in settings for part in ("-c", setting))]
    return subprocess.check_output([*command, *arguments], cwd=folder, text=True).strip()


def commit_all(folder, **submodules):
    """Commit the folder, with each keyword as a submodule, and return the commit's id."""
    git(folder, "init", "--quiet", "--initial-branch=main")
    for name, url in submodules.items():
        git(folder, "submodule", "--quiet", "add", str(url), name)
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message=Add files")
    return git(folder, "rev-parse", "HEAD")


def dynamic_entries(path, kind):
    """The values of an ELF file's `needed`, `rpath` or `runpath` entries."""
    with open(path, "rb") as file:
        section = ELFFile(file).get_section_by_name(".dynamic")
        return [getattr(tag, kind) for tag in section.iter_tags(f"DT_{kind.upper()}")]


def wait_for(condition, child):
    """Wait until `condition()` holds, while `child` is still running."""
    deadline = time.monotonic() + 300
    while not condition():
        assert child.poll() is None, child.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)
