"""`lock --prove` keeps only a lock that computes, and else names what to blame."""

import re
from pathlib import Path

import pytest
from harness.packages import Channel
from harness.tools import missing
from hypothesis import given, strategies

from envgen.proving.bisection import smallest_part

pytestmark = pytest.mark.long

NAMES = ["aa", "bb", "cc", "dd", "ee"]


@pytest.fixture
def upgradable(local, server):
    def prepare(check):
        for name in NAMES:
            server.index.add(name, "1.0")
        local.write("recipes/check.py", f"import {', '.join(NAMES)}\nassert {check}\n")
        local.venv_recipe(str(NAMES), "smoke: [{script: check.py}]")
        local.envgen("create", "demo")
        for name in NAMES:
            server.index.add(name, "2.0")
        return local

    return prepare


def refused(project, *flags, code=1):
    before = project.snapshot(), project.snapshot(".envgen")
    said = project.envgen("lock", "demo", "--prove", *flags, code=code).stderr
    assert (project.snapshot(), project.snapshot(".envgen")) == before
    return said


def blamed(said):
    return re.findall(r"^  (\S+) \(\w+\): good (.+), bad (.+)$", said, re.M)


def test_a_proven_upgrade_is_kept(upgradable):
    project = upgradable("aa.VERSION")
    project.envgen("lock", "demo", "--update", "--prove")
    assert set(project.versions("pip").values()) == {"2.0"}
    assert project.python("import aa; print(aa.VERSION)") == "1.0"


def test_two_independent_culprits_are_both_named(upgradable):
    said = refused(upgradable("bb.VERSION == ee.VERSION == '1.0'"), "--update")
    assert blamed(said) == [("bb", "1.0", "2.0"), ("ee", "1.0", "2.0")]
    assert 'put "bb<2" in pip.packages' in said


def test_a_package_that_only_follows_the_culprit_is_not_blamed(upgradable, server):
    project = upgradable("dd.VERSION == '1.0'")
    server.index.add("aa", "3.0", ["dd>=2"])
    assert blamed(refused(project, "--update")) == [("dd", "1.0", "2.0")]


def test_after_an_edit_the_added_package_is_blamed(upgradable, server):
    project = upgradable("not __import__('importlib.util').util.find_spec('intruder')")
    server.index.add("intruder", "1.0")
    project.venv_recipe(str([*NAMES, "intruder"]), "smoke: [{script: check.py}]")
    assert "remove intruder from pip.packages" in refused(project)


def test_no_package_is_blamed_if_the_old_lock_fails_too(upgradable):
    project = upgradable("True")
    project.write("recipes/check.py", "raise SystemExit(1)\n")
    assert "The old lock does not pass these checks either" in refused(project, "--update")


def test_a_conda_package_is_blamed_too(project):
    channel = Channel(project.path / "channel")
    for name in ("proveone", "provetwo"):
        channel.add_python_package(name, "1.0")
    project.write("recipes/check.py", "import provetwo\nassert provetwo.VERSION == '1.0'\n")
    project.recipe(
        "python: 3.12\nconda: "
        "{channels: [../channel, conda-forge], packages: [proveone, provetwo]}\nsmoke: [{script: check.py}]"
    )
    project.envgen("lock", "demo")
    for name in ("proveone", "provetwo"):
        channel.add_python_package(name, "1.1")
    said = refused(project, "--update")
    assert blamed(said) == [("provetwo", "1.0", "1.1")]
    assert 'put "provetwo<1.1" in conda.packages' in said


def test_numpy_alone_is_blamed_for_pyopencl_2022_and_the_printed_constraint_is_proven(project):
    if not Path("/etc/OpenCL/vendors/pocl.icd").exists():
        missing("Debian's pocl-opencl-icd")

    def recipe(more="", as_of=""):
        project.recipe(f"""
            kind: venv
            python: 3.9
            smoke: [{{kernel: opencl-add}}]
            pip:
              packages: [pyopencl==2022.1.6{more}]
              as-of: {as_of}
        """)

    recipe(as_of="2022-07-01")
    project.envgen("create", "demo")
    recipe()
    said = refused(project, "--update")
    assert [name for name, _, _ in blamed(said)] == ["numpy"]
    (constraint,) = re.findall(r'put "(.*)" in pip.packages', said)
    assert constraint == "numpy<2"
    recipe(f", {constraint}")
    project.envgen("lock", "demo", "--update")
    assert "demo: proven" in project.envgen("create", "demo", "--locked").stdout


@pytest.mark.quick
@given(
    strategies.integers(1, 40).flatmap(
        lambda n: strategies.tuples(
            strategies.just(n), strategies.sets(strategies.integers(0, n - 1), min_size=1)
        )
    )
)
def test_bisection_finds_exactly_the_culprits(case):
    count, culprits = case
    assert set(smallest_part(range(count), lambda held: culprits <= set(held))) == culprits
