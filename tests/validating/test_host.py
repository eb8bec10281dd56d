"""`envgen host`, with real OpenCL drivers and stand-ins for NVIDIA's."""

import json
import os
import shutil

import pytest
from harness.native import library, need_host_opencl, need_no_nvidia_driver, stand_in_driver

from envgen.runtime.machine import host


def facts(project, **env):
    return json.loads(project.envgen("host", env=env).stdout)


def test_the_facts_agree_with_the_systems_own_tools(project):
    found = facts(project)
    assert found["platform"] == "linux-64"
    assert f"glibc {found['glibc']}" == project.run("getconf", "GNU_LIBC_VERSION").stdout.strip()
    assert "sse4_2" in found["cpu"]["features"]
    assert found["tools"]["git"] in project.run("git", "--version").stdout
    assert "emulated" not in found


def test_no_driver_is_null(project):
    need_no_nvidia_driver()
    assert facts(project)["nvidia"] is None


def test_the_gpus_of_a_stand_in_driver(project, tmp_path):
    nvidia = facts(project, **stand_in_driver(tmp_path))["nvidia"]
    assert nvidia["cuda"] == "12.4"
    assert nvidia["gpus"] == [
        {"name": "Stand-in 0", "capability": "7.5"},
        {"name": "Stand-in 1", "capability": "8.5"},
    ]


@pytest.mark.parametrize(
    ("init", "error"),
    [("return 100", None), ("return 803", "803"), ("*(volatile int *)0 = 1", "crashed")],
)
def test_a_driver_with_no_gpu_or_a_broken_one(project, tmp_path, init, error):
    nvidia = facts(project, **stand_in_driver(tmp_path, init))["nvidia"]
    assert nvidia["gpus"] == []
    assert error in nvidia["error"] if error else "error" not in nvidia


def test_an_empty_driver_file(project, tmp_path):
    (tmp_path / "libcuda.so.1").write_bytes(b"")
    assert "too short" in facts(project, LD_LIBRARY_PATH=str(tmp_path))["nvidia"]["error"]


def test_a_driver_that_hangs(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "DRIVER_SECONDS", 1)
    env = {**os.environ, **stand_in_driver(tmp_path, 'system("sleep 600")')}
    assert "no answer" in host.nvidia_facts(env).error


def test_broken_opencl_drivers_do_not_hide_a_good_one(project, tmp_path):
    need_host_opencl()
    crash = "void *clGetExtensionFunctionAddress() { return *(void *volatile *)0; }"
    project.write("vendors/a.icd", str(library(tmp_path / "libcrash.so", crash)))
    project.write("vendors/b.icd", "libgone.so.1\n")
    shutil.copy("/etc/OpenCL/vendors/pocl.icd", project.path / "vendors")
    crashing, gone, good = facts(project, OCL_ICD_VENDORS=str(project.path / "vendors"))["opencl"]
    assert "crashed" in crashing["error"]
    assert "libgone.so.1" in gone["error"]
    assert [(device["type"], device["platform"]) for device in good["devices"]] == [
        ("cpu", "Portable Computing Language")
    ]
