"""Versions that are PEP 440, conda's own, or no version at all."""

import json

import pytest
from hypothesis import given, strategies

from envgen.locking.model import CondaPackage, PipPackage
from envgen.locking.target import minor_version
from envgen.locking.versions import is_newer, release
from envgen.proving.suspects import Suspect
from envgen.recipe.load import parse_recipe


@pytest.mark.quick
@pytest.mark.parametrize(
    ("version", "numbers"),
    [
        ("3.12", (3, 12)),
        ("3.14.0rc1", (3, 14, 0)),
        ("2.0+cu117", (2, 0)),
        ("1.1.1w", (1, 1, 1)),
        ("9e", (9,)),
        ("2.1x.7", (2, 1)),
        ("3.x", (3,)),
        ("1.0_1", (1, 0, 1)),
        ("", ()),
        ("banana", ()),
        ("1..2", ()),
        pytest.param("9" * 5000, (), id="too long for int"),
    ],
)
def test_the_leading_numbers(version, numbers):
    assert release(version) == numbers


@pytest.mark.quick
@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("1.9", "1.10"),
        ("2.0rc1", "2.0"),
        ("2.0", "2.0.post1"),
        ("2024.1", "1!1.0"),
        ("1.1.1", "1.1.1w"),
        ("1.1.1v", "1.1.1w"),
        ("1.1.1w", "3.0.0"),
        ("9e", "10"),
        ("2023c", "2023d"),
        ("1.0_9", "1.0_10"),
        ("../a folder", "1.0"),
    ],
)
def test_which_is_newer(older, newer):
    assert is_newer(newer, older)
    assert not is_newer(older, newer)


VERSION_LIKE = strategies.text("019._-+!aw *٣²", max_size=8)


@pytest.mark.quick
@given(VERSION_LIKE, VERSION_LIKE)
def test_any_two_texts_can_be_read_and_compared(one, other):
    assert all(number >= 0 for number in release(one))
    assert not (is_newer(one, other) and is_newer(other, one))


@pytest.mark.quick
def test_the_minor_version_of_a_pre_release():
    assert minor_version("3.15.0a7") == "3.15"


def conda(version):
    place = {"channel": "here", "subdir": "noarch", "file": "lib.conda", "sha256": "0" * 64}
    return CondaPackage(name="lib", version=version, build="0", **place)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("good", "bad", "lines"),
    [
        ("1.26.4", "2.1.0", ["lib<2", "lib==1.26.4"]),
        ("1.0", "1.0.1", ["lib<1.0.1", "lib==1.0"]),
        ("1.1.1w", "3.0.0", ["lib<3", "lib==1.1.1w"]),
        ("9d", "9e", ["lib==9d"]),
        ("2.0", "1.0", ["lib==2.0"]),
    ],
)
def test_the_lines_that_hold_a_package_back(tmp_path, good, bad, lines):
    (variant,) = parse_recipe("{}", tmp_path / "demo.yaml").variants.values()
    assert list(Suspect("conda", "lib", conda(good), conda(bad)).limits(variant)) == lines


@pytest.mark.quick
def test_a_package_from_a_url_gets_no_upper_bound(tmp_path):
    (variant,) = parse_recipe("{}", tmp_path / "demo.yaml").variants.values()
    good, bad = (PipPackage(name="lib", version=v, url=f"https://example.org/{v}") for v in "12")
    assert list(Suspect("pip", "lib", good, bad).limits(variant)) == ["lib @ https://example.org/1"]


@pytest.fixture
def damage(local, server):
    server.index.add("lib", "1.0")
    local.venv_recipe("""['lib>=1; os_name == "posix"']""")
    local.envgen("lock", "demo")

    def apply(change):
        lock = json.loads(local.lock_file().read_text())
        change(lock["platforms"]["linux-64"])
        local.lock_file().write_text(json.dumps(lock))

    return apply


@pytest.mark.parametrize("python", ["banana", "3"])
@pytest.mark.parametrize("command", ["render", "create", "pack -o demo.tar"])
def test_a_lock_whose_python_is_no_version(local, damage, python, command):
    damage(lambda locked: locked.update(python=python))
    said = local.envgen(*command.split(), "demo", code=2).stderr
    assert f"'{python}' is not a version of Python" in said
    assert "delete it and run `envgen lock`" in said


def test_a_lock_whose_package_has_no_version_is_stale_and_can_be_compared(local, damage):
    whole = local.write("whole.lock", local.lock_file().read_text())
    damage(lambda locked: locked["pip"][0].update(version="one..two"))
    assert "the lock does not hold" in local.envgen("lock", "demo", "--check", code=1).stderr
    assert "one..two" in local.envgen("diff", whole, local.lock_file()).stdout
