"""The output folder: what is in it, that it is stable, and that only envgen's own files are touched."""

import json
import os
import tomllib

import pytest
import yaml
from harness.packages import source_folder
from harness.tools import need
from hypothesis import given, strategies
from packaging.pylock import Pylock

from envgen.rendering.templating import quoted

RECIPE = """
platforms: [linux-64, win-64]
conda: {channels: [channel], packages: [lib=1.0]}
pip: {packages: [tool]}
env: {GREETING: "grüß dich"}
smoke: [{script: check.py}]
"""


@pytest.fixture
def rendered(local, server):
    server.channel.add_stand_in_python()
    server.channel.add("base", "1.0")
    server.channel.add("lib", "1.0", ["zlib-like >=1", "base"])
    server.channel.add("zlib-like", "1.10")
    server.index.add("tool", "1.0")
    local.recipe(RECIPE)
    local.write("recipes/check.py", "print('checked')\n")
    local.envgen("render", "demo")
    return local


def test_the_layout_and_each_format(rendered):
    unix, windows = rendered.output(), rendered.output(platform="win-64")
    for name in (
        "environment.yml",
        "explicit.txt",
        "requirements.txt",
        "pylock.toml",
        "post_create.py",
    ):
        assert (unix / name).is_file()
        assert (windows / name).is_file()
    assert os.access(unix / "install.sh", os.X_OK)
    rendered.run(need("shellcheck"), unix / "install.sh")
    batch = (windows / "install.bat").read_bytes()
    assert batch.count(b"\n") == batch.count(b"\r\n")

    environment = yaml.safe_load((unix / "environment.yml").read_text())
    assert environment["channels"] == ["channel", "nodefaults"]
    assert environment["dependencies"] == ["lib=1.0", "python", "pip", {"pip": ["tool"]}]
    order = [
        line.split("/")[-1].split("-")[0]
        for line in (unix / "explicit.txt").read_text().splitlines()
        if "://" in line
    ]
    assert order.index("zlib") < order.index("lib")
    Pylock.from_dict(tomllib.loads((unix / "pylock.toml").read_text()))
    packages = yaml.safe_load((unix.parent / "conda-lock.yml").read_text())["package"]
    assert {package["optional"] for package in packages} == {False}
    assert "1.10" in {package["version"] for package in packages}


@pytest.mark.quick
def test_the_same_bytes_from_another_folder_locale_time_zone_and_cache(rendered, tmp_path):
    first = rendered.snapshot()
    times = [path.stat().st_mtime_ns for path in rendered.output().iterdir()]
    rendered.envgen("render", "demo")
    assert [path.stat().st_mtime_ns for path in rendered.output().iterdir()] == times
    (rendered.path / "envs").rename(rendered.path / "first")
    elsewhere = {
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
        "TZ": "Pacific/Kiritimati",
        "ENVGEN_CACHE_DIR": str(tmp_path / "other"),
    }
    rendered.envgen(
        "render",
        rendered.path / "recipes/demo.yaml",
        "--out",
        rendered.path / "envs",
        cwd=tmp_path,
        env=elsewhere,
    )
    assert rendered.snapshot() == first
    for name, data in first.items():
        assert str(tmp_path).encode() not in data, name


@pytest.mark.quick
def test_check_names_each_file_with_no_network_and_no_write(rendered, server):
    server.requests.clear()
    rendered.envgen("render", "demo", "--check")
    rendered.recipe(RECIPE.replace("grüß dich", "hello"))
    (rendered.output() / "requirements.txt").unlink()
    explicit = rendered.output() / "explicit.txt"
    explicit.write_text(explicit.read_text().replace("lib-1.0", "lib-6.6"))
    before = rendered.snapshot()
    said = rendered.envgen("render", "demo", "--check", code=1).stderr
    assert "linux-64/activate.d/env_vars.sh is out of date" in said
    assert "linux-64/requirements.txt is missing" in said
    assert "linux-64/explicit.txt was edited by hand" in said
    assert (rendered.snapshot(), server.requests) == (before, [])


def test_check_sees_an_address_file_that_lags_behind_the_lock(rendered, server):
    old = yaml.safe_load((rendered.output().parent / "conda-lock.yml").read_text())
    server.index.add("tool", "2.0")
    rendered.recipe(RECIPE.replace("[tool]", "[tool>=2]"))
    rendered.envgen("lock", "demo")
    assert (
        "pylock.toml is out of date" in rendered.envgen("render", "demo", "--check", code=1).stderr
    )
    rendered.envgen("render", "demo")
    new = yaml.safe_load((rendered.output().parent / "conda-lock.yml").read_text())
    assert new["metadata"]["content_hash"] != old["metadata"]["content_hash"]


def test_a_checkout_that_changed_the_line_ends_is_no_hand_edit(rendered):
    for path in rendered.output().parent.rglob("*.*"):
        if path.is_file() and path.suffix != ".zip":  # git leaves a binary file alone
            path.write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    rendered.envgen("render", "demo", "--check")
    rendered.envgen("render", "demo")
    assert b"\r" not in (rendered.output() / "install.sh").read_bytes()


@pytest.mark.parametrize(
    "name", ["activate.d/env_vars.sh", "post_create.py", "files/check1/check.py"]
)
def test_a_hand_edit_needs_force(rendered, name):
    path = rendered.output() / name
    original = path.read_text()
    path.write_text(original + "# mine\n")
    before = rendered.snapshot()
    assert name in rendered.envgen("render", "demo", code=2).stderr
    assert rendered.snapshot() == before
    rendered.envgen("render", "demo", "--force")
    assert path.read_text() == original


def test_only_its_own_outdated_files_are_removed(rendered):
    windows = rendered.output(platform="win-64")
    (windows / "notes.txt").write_text("mine")
    (windows / "copy.yml").write_bytes((windows / "environment.yml").read_bytes())
    (windows / "requirements.txt").write_text("edited")
    rendered.recipe(RECIPE.replace(", win-64", "").replace("smoke: [{script: check.py}]", ""))
    rendered.envgen("render", "demo")
    assert sorted(path.name for path in windows.iterdir()) == [
        "copy.yml",
        "notes.txt",
        "requirements.txt",
    ]
    assert not (rendered.output() / "files").exists()
    assert list(json.loads(rendered.lock_file().read_text())["platforms"]) == ["linux-64"]


def test_no_lock_solves_nothing(local, server):
    local.recipe("conda: {packages: [anything]}")
    local.envgen("render", "demo", "--no-lock")
    assert (local.output() / "environment.yml").is_file()
    assert not local.lock_file().exists()
    assert server.requests == []


def test_what_a_format_cannot_carry_is_said(rendered, server):
    server.index.add_backend()
    source_folder(rendered.path / "mine", "mine", "1.0")
    rendered.recipe(RECIPE.replace("[tool]", "[tool, -e ../mine]"))
    assert "conda-lock.yml cannot carry mine" in rendered.envgen("render", "demo").stderr
    assert "-e ../../../mine" in (rendered.output() / "requirements-source.txt").read_text()


def test_a_template_can_be_replaced_and_can_include_the_original(rendered):
    rendered.write(
        "templates/environment.yml.j2",
        '# for {{ name }}\n{% include "envgen/environment.yml.j2" %}',
    )
    assert (
        "environment.yml is out of date"
        in rendered.envgen("render", "demo", "--check", code=1).stderr
    )
    rendered.envgen("render", "demo")
    text = (rendered.output() / "environment.yml").read_text()
    assert text.startswith("# for demo\n")
    assert "nodefaults" in text


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ nmae }}", "'nmae' is undefined"),
        ("{% if %}", "Expected an expression"),
        ("{{ name.__class__ }}", "unsafe"),
    ],
)
def test_a_bad_template_names_its_line_and_changes_nothing(rendered, template, cause):
    before = rendered.snapshot()
    rendered.write("templates/requirements.txt.j2", f"# first\n{template}\n")
    said = rendered.envgen("render", "demo", code=2).stderr
    assert "templates/requirements.txt.j2:2" in said
    assert cause in said
    assert rendered.snapshot() == before


@pytest.mark.quick
@given(strategies.text())
def test_quoted_text_reads_back_exactly(text):
    assert yaml.safe_load(quoted(text)) == text
    assert tomllib.loads(f"key = {quoted(text)}")["key"] == text
