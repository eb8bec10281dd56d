"""Provokes each sample of `uv_samples/` from the real uv, so that a reworded message fails here.

After an upgrade of uv, run this file with ENVGEN_RECORD_UV=1 to record the samples again, then
make test_uv_messages.py pass.
"""

import dataclasses
import os
import re
import sys
from pathlib import Path

import pytest
from harness.packages import Index, sha256, wheel

from envgen.sources import uv_messages
from envgen.sources.network import Network
from envgen.sources.uv import run_uv

SAMPLES = Path(__file__).with_name("uv_samples")
SCENARIOS = {}


class Uv:
    """The real uv in a folder of its own, with the loopback server as its only index."""

    def __init__(self, server, folder):
        self.server, self.index, self.folder = server, server.index, folder

    def resolve(self, *requirements, constraints=(), flags=(), offline=False):
        (self.folder / "requirements.in").write_text("\n".join(requirements))
        (self.folder / "constraints.in").write_text("\n".join(constraints))
        arguments = ["compile", "requirements.in", "-c", "constraints.in", "--no-header"]
        target = ["--python-version=3.11", "--python-platform=x86_64-manylinux_2_28"]
        return self._pip(*arguments, *target, *flags, offline=offline)

    def install(self, file, digest=None):
        url = f"{self.index.url}/{file.parent.name}/{file.name}"
        source = f'{{url = "{url}", hashes = {{sha256 = "{digest or sha256(file.read_bytes())}"}}}}'
        (self.folder / "pylock.toml").write_text(
            'lock-version = "1.0"\ncreated-by = "test"\n'
            f'[[packages]]\nname = "{file.parent.name}"\nversion = "1.0"\n'
            + (f"wheels = [{source}]" if file.suffix == ".whl" else f"sdist = {source}")
        )
        flags = ["--no-deps", "--preview-features=pylock", "--target=site"]
        return self._pip("install", "-r", "pylock.toml", *flags)

    def stub(self, name, version):
        """A constraint such as envgen gives for a package that conda provides."""
        return f"{name} @ {wheel(self.folder / 'stubs', name, version).as_uri()}"

    def _pip(self, *arguments, offline=False):
        env = {"UV_DEFAULT_INDEX": self.index.url, "UV_HTTP_RETRIES": "0"}
        command = ["pip", *arguments, "--python", sys.executable]
        output = run_uv(Network(), command, cwd=self.folder, env=env, offline=offline).output
        return self._portable(output)

    def _portable(self, output):
        """Without what differs between machines and runs."""
        output = output.replace(self.server.host, "127.0.0.1:8000")
        output = output.replace(str(self.folder), "/project").replace(sys.executable, "python")
        output = re.sub(
            r"(?m)^Using C?Python .*", "Using CPython 3.11.0 interpreter at: python", output
        )
        output = re.sub(r"(?m)^warning: The requested Python version .*\n", "", output)
        return re.sub(r" in [\d.]+m?s\b", " in 1ms", output) + "\n"


def scenario(provoke):
    SCENARIOS[provoke.__name__] = provoke
    return provoke


@scenario
def bounds(uv):
    uv.index.add("app", "1.0", ["numpy>=2.1,<3"])
    return uv.resolve("app", constraints=[uv.stub("numpy", "1.26.4")])


@scenario
def bounds_of_several_versions(uv):
    uv.index.add("app", "1.0", ["numpy<1.20"])
    uv.index.add("app", "2.0", ["numpy~=2.1.0"])
    return uv.resolve("app", constraints=[uv.stub("numpy", "1.26.4")])


@scenario
def bounds_with_extra_and_marker(uv):
    uv.index.add("app", "1.0", ["dask-core[array]>=2025.1; sys_platform == 'linux'"])
    return uv.resolve("app", constraints=[uv.stub("dask-core", "2024.1")])


@scenario
def not_found(uv):
    return uv.resolve("reqeusts")


@scenario
def no_wheel_for_glibc(uv):
    uv.index.add("lib", "1.0", tag="py3-none-manylinux_2_34_x86_64")
    return uv.resolve("lib==1.0")


@scenario
def no_wheel_for_platform(uv):
    uv.index.add("lib", "1.0+cpu", tag="py3-none-win_amd64")
    return uv.resolve("lib==1.0+cpu")


@scenario
def no_wheel_for_python(uv):
    uv.index.add("lib", "1.0", tag="cp38-cp38-manylinux_2_17_x86_64")
    return uv.resolve("lib==1.0")


@scenario
def only_an_sdist(uv):
    uv.index.add_sdist("lib", "1.0")
    return uv.resolve("lib==1.0", flags=["--only-binary=:all:"])


@scenario
def conflicting_urls(uv):
    other = wheel(uv.server.folder / "files", "lib", "2.0")
    requirement = f"lib @ {uv.server.url}/files/{other.name}"
    return uv.resolve(requirement, constraints=[uv.stub("lib", "1.0")])


@scenario
def build_fails_in_resolving(uv):
    uv.index.add("backend", "1.0", code="raise SystemExit('no compiler')")
    (uv.folder / "lib").mkdir()
    (uv.folder / "lib/pyproject.toml").write_text(
        '[build-system]\nrequires = ["backend"]\nbuild-backend = "backend"'
    )
    return uv.resolve("lib @ ./lib")


@scenario
def build_fails_with_a_long_log(uv):
    log = "raise SystemExit('\\n'.join(f'line {n}' for n in range(1, 41)))"
    uv.index.add("backend", "1.0", code=log)
    return uv.install(uv.index.add_sdist("lib", "1.0"))


@scenario
def build_fails_in_installing(uv):
    uv.index.add("backend", "1.0", code="raise SystemExit('no compiler')")
    return uv.install(uv.index.add_sdist("lib", "1.0"))


def _index_answers(uv, status):
    uv.server.fail("/simple/", status)
    return uv.resolve("lib")


def _file_answers(uv, status):
    uv.server.fail(r"\.whl", status)
    return uv.install(uv.index.add("lib", "1.0"))


for status in (401, 403, 500):
    SCENARIOS[f"index_{status}"] = lambda uv, status=status: _index_answers(uv, status)
for status in (401, 403, 404, 410, 500):
    SCENARIOS[f"file_{status}"] = lambda uv, status=status: _file_answers(uv, status)


@scenario
def wrong_hash(uv):
    return uv.install(uv.index.add("lib", "1.0"), digest="0" * 64)


@scenario
def offline_index(uv):
    return uv.resolve("lib", offline=True)


@scenario
def offline_file(uv):
    return uv.resolve(f"lib @ {uv.server.url}/lib-1.0-py3-none-any.whl", offline=True)


@scenario
def unknown_extras(uv):
    uv.index.add("lib", "1.0")
    return uv.resolve("lib[fast]", "dask-core[array]", constraints=[uv.stub("dask-core", "1.0")])


@scenario
def yanked(uv):
    page = uv.index.add("lib", "1.0").with_name("index.html")
    page.write_text(page.read_text().replace("<a ", '<a data-yanked="it is broken" '))
    return uv.resolve("lib==1.0")


@scenario
def index_annotations(uv):
    extra = Index(uv.server.folder / "gpu", f"{uv.server.url}/gpu")
    extra.add("deep-net", "2.0+cu117")
    uv.index.add("plain", "1.0")
    flags = ["--no-annotate", "--emit-index-annotation", f"--extra-index-url={extra.url}"]
    return uv.resolve("deep-net", "plain", flags=flags)


@scenario
def large_download(uv):
    return uv.install(uv.index.add("lib", "1.0", code="#" * (2 << 20)))


def reading(output):
    """All that envgen acts on. The text that it only shows is free to change."""
    failure = uv_messages.read_failure(output)
    return (
        dataclasses.replace(failure, text="", explanation="", words=frozenset()),
        failure.explanation != failure.text,  # the heading was recognised
        "error: " in output,
        uv_messages.read_warnings(output).lacking_an_extra,
        len(uv_messages.read_warnings(output).for_the_user),
        uv_messages.read_indexes(output),
        list(filter(None, map(uv_messages.read_download, output.splitlines()))),
    )


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_real_uv_reads_as_its_sample_does(name, server, tmp_path, monkeypatch):
    monkeypatch.setenv("ENVGEN_CACHE_DIR", str(tmp_path / "cache"))
    said = SCENARIOS[name](Uv(server, tmp_path))
    sample = SAMPLES / f"{name}.txt"
    if os.environ.get("ENVGEN_RECORD_UV"):
        sample.write_text(said, "utf-8")
    assert reading(said) == reading(sample.read_text("utf-8")), said


@pytest.mark.quick
def test_every_sample_has_a_scenario():
    assert {sample.stem for sample in SAMPLES.iterdir()} == set(SCENARIOS)
