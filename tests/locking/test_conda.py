"""conda specs, channels and target machines, against a loopback channel."""

import os
import sys
from pathlib import Path

import pytest
from harness.packages import Channel, sha256
from harness.tools import need


@pytest.fixture
def lock(local, server):
    server.channel.add_stand_in_python()

    def run(packages, more="", code=0, channels="[channel]", **options):
        local.recipe(f"conda:\n  channels: {channels}\n  packages: {packages}\n{more}")
        return local.envgen("lock", "demo", code=code, **options)

    return run


@pytest.fixture
def framework(server):
    server.channel.add("deep", "2.0", build="cpu_0", subdir="linux-64")
    server.channel.add(
        "deep", "2.0", ["__cuda >=12"], build="cuda126_0", subdir="linux-64", build_number=9
    )


def test_the_target_decides_and_the_variant_is_reported(lock, local, framework):
    said = lock("[deep]", env={"CONDA_OVERRIDE_CUDA": "12.6", "CONDA_SUBDIR": "win-64"}).stderr
    assert local.locked()["conda"]["deep"]["build"] == "cpu_0"
    assert "CPU builds: deep cpu_0; set `system.cuda`" in said
    local.lock_file().unlink()
    assert (
        "CUDA builds, for a driver that supports CUDA 12.4"
        in lock("[deep]", "system: {cuda: 12.4}").stderr
    )


def test_a_cuda_build_that_nobody_declared_is_pointed_out(lock, server):
    server.channel.add("deep", "2.0", build="py3_cuda12.1_0")
    assert "though `system.cuda` is unset" in lock("[deep]").stderr


@pytest.mark.parametrize(
    "spec",
    ["deep =*=cpu*", "deep * cpu*", "deep[build=cpu_0]", "deep=2.0=cpu_0", "deep >= 1 , <3 cpu*"],
)
def test_every_spelling_of_a_build(lock, local, framework, spec):
    lock(f"['{spec}']", "system: {cuda: 12.4}")
    assert local.locked()["conda"]["deep"]["build"] == "cpu_0"


def test_a_missing_virtual_package_names_its_key(lock, framework):
    assert "`system.cuda` is unset" in lock("['deep * cuda*']", code=1).stderr


@pytest.mark.quick
def test_several_platforms_each_with_its_own_oldest_machine(lock, local, server):
    for subdir, fact in (("linux-64", "__glibc"), ("osx-arm64", "__osx"), ("win-64", "__win")):
        server.channel.add("lib", "1.0", [fact], subdir=subdir)
        server.channel.add(
            "lib", "2.0", [f"{fact} >={'2.34' if fact == '__glibc' else 14}"], subdir=subdir
        )
    lock("[lib]", "platforms: [linux-64, osx-arm64, win-64]\nsystem: {macos: 14.1}")
    found = {
        name: local.versions("conda", platform=name)["lib"]
        for name in ("linux-64", "osx-arm64", "win-64")
    }
    assert found == {"linux-64": "1.0", "osx-arm64": "2.0", "win-64": "1.0"}


def test_as_of_also_moves_a_locked_package_back(lock, local, server):
    server.channel.add("lib", "1.0", timestamp=1_640_990_000_000)  # late on 2021-12-31
    server.channel.add("lib", "2.0", timestamp=1_641_000_000_000)
    lock("[lib]")
    assert local.versions("conda")["lib"] == "2.0"
    lock("[lib]", "  as-of: 2021-12-31")
    assert local.versions("conda")["lib"] == "1.0"


@pytest.mark.parametrize("spec", ["other/label/dev::lib", "lib[channel=other/label/dev]"])
def test_a_spec_may_name_its_channel(lock, local, server, spec):
    server.channel.add("lib", "2.0")
    Channel(server.folder / "other/label/dev").add("lib", "1.0")
    lock("[lib]")
    lock(f"['{spec}']")
    entry = local.locked()["conda"]["lib"]
    assert (entry["version"], entry["channel"]) == ("1.0", "other/label/dev")


def test_a_local_channel_is_locked_by_its_relative_path(lock, local):
    Channel(local.path / "my channel").add("lib", "1.0")
    lock("[lib]", channels="[../my channel, channel]")
    assert local.locked()["conda"]["lib"]["channel"] == "../my channel"
    assert str(local.path) not in local.lock_file().read_text()


def test_an_index_without_sha256_still_gives_one(lock, local, server):
    path = server.channel.add("lib", "1.0")
    del server.channel.records["noarch"][path.name]["sha256"]
    server.channel.write_index("noarch")
    lock("[lib]")
    assert local.locked()["conda"]["lib"]["sha256"] == sha256(path.read_bytes())


@pytest.mark.quick
def test_a_conflict_shows_only_the_lines_that_cause_it(lock, server):
    for name, depends in (("left", ["base 1"]), ("right", ["base 2"]), ("bystander", [])):
        server.channel.add(name, "1", depends)
    server.channel.add("base", "1")
    server.channel.add("base", "2")
    said = lock("\n    - left\n    - bystander\n    - right", code=1).stderr
    assert "demo.yaml:4: left" in said
    assert "demo.yaml:6: right" in said
    assert "bystander" not in said
    assert "hint: loosen or remove" in said


def test_a_misspelt_name_gets_a_suggestion(lock, server):
    server.channel.add("pyopencl", "1")
    said = lock("[pyopnecl]", code=1).stderr
    assert "demo.yaml:3: no package 'pyopnecl'" in said
    assert "did you mean 'pyopencl'" in said


def test_conda_lock_gives_the_same_kind_of_lock(project):
    tools = os.pathsep.join(str(Path(need(name)).parent) for name in ("conda-lock", "micromamba"))
    project.recipe("python: 3.12\nconda: {packages: [six]}\npip: {packages: [python-dateutil]}")
    project.envgen(
        "lock", "demo", "--solver", "conda-lock", env={"PATH": f"{tools}:{project.env['PATH']}"}
    )
    assert project.locked()["conda"]["six"]["provides"][0].startswith("six==")
    assert {"python-dateutil", "six"} & set(project.versions("pip")) == {"python-dateutil"}
    project.envgen("create", "demo", "--locked")


def test_a_sharded_channel_whose_cache_lacks_a_shard(lock, local, server):
    server.channel.add("lib", "1.0")
    Channel(server.folder / "second").add("lib", "2.0")
    index = (
        "import asyncio, os, rattler.index as r; asyncio.run(r.index_fs('.', "
        "write_shards=True, force=True)); os._exit(0)"
    )
    local.run(sys.executable, "-c", index, cwd=server.channel.folder)
    lock("[]", channels="[channel, second]")
    assert any("/shards/" in path for path in server.requests)
    lock("[lib]", channels="[channel, second]")
    assert local.locked()["conda"]["lib"]["channel"] == "channel"
    assert "did you mean 'lib'" in lock("[libb]", code=1).stderr
