"""`--offline` and `envgen cache`."""

import json
import os

import pytest


def age_the_indexes(project):
    """Recent ones spare the server even without `--offline`."""
    marks = list(project.path.parent.glob("cache/indexes/fresh/*"))
    assert marks
    for mark in marks:
        os.utime(mark, (0, 0))


def test_offline_works_from_the_caches_alone(local, server):
    server.channel.add_stand_in_python()
    server.index.add_backend()
    server.index.add("tool", "1.0")
    server.index.add_sdist("source", "1.0")
    local.recipe("conda: {channels: [channel]}\npip: {packages: [tool]}", "conda")
    local.venv_recipe("[tool, source]")
    assert "not in the cache" in local.envgen("render", "conda", "--offline", code=1).stderr
    assert "not in the cache" in local.envgen("render", "demo", "--offline", code=1).stderr
    local.envgen("render", "conda")
    local.envgen("create", "demo")
    first = local.snapshot()
    (local.path / "envs").rename(local.path / "first")
    local.envgen("remove", "demo")
    age_the_indexes(local)
    server.requests.clear()
    local.envgen("render", "conda", "--offline")
    local.envgen("create", "demo", "--offline")
    assert (local.snapshot(), server.requests) == (first, [])


@pytest.mark.quick
def test_offline_lists_all_that_is_missing(local, server):
    server.channel.add_stand_in_python()
    for name in ("one", "two"):
        server.index.add(name, "1.0")
    local.recipe("conda: {channels: [channel]}\npip: {packages: [one, two]}")
    local.envgen("render", "demo")
    local.envgen("cache", "clean", "pip")
    server.requests.clear()
    said = local.envgen("create", "demo", "--offline", code=1).stderr
    for file in (
        "python-3.11.9-0.tar.bz2",
        "pip-25.0-0.tar.bz2",
        "one-1.0-py3-none-any.whl",
        "two-1.0-py3-none-any.whl",
    ):
        assert file in said
    assert not local.prefix().exists()
    assert server.requests == []


def test_checking_a_folder_needs_neither_network_nor_cache(local, server):
    server.channel.add_stand_in_python()
    server.index.add("tool", "1.0")
    local.recipe("conda: {channels: [channel]}\npip: {packages: [tool]}", "conda")
    local.envgen("render", "conda")
    local.envgen("cache", "clean")
    server.requests.clear()
    local.envgen("render", "conda", "--check")
    assert server.requests == []


def test_cache_shows_and_cleans_only_its_own(local, server):
    server.index.add("tool", "1.0")
    local.venv_recipe("[tool]")
    local.envgen("create", "demo")
    mine = local.write("../cache/notes.txt", "mine")
    shown = json.loads(local.envgen("cache", "--json").stdout)
    assert shown["path"] == local.env["ENVGEN_CACHE_DIR"]
    assert shown["parts"]["pip"] > 0
    assert shown["path"] in local.envgen("cache").stdout
    assert "did you mean 'wheels'" in local.envgen("cache", "clean", "weels", code=2).stderr
    local.envgen("cache", "clean")
    assert json.loads(local.envgen("cache", "--json").stdout)["bytes"] == 0
    assert mine.exists()
    local.envgen("validate", "demo", "--files")
