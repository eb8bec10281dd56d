"""Each example's committed output is what envgen renders today, and its environment is proven."""

import shutil
from pathlib import Path

import pytest
from harness.tools import ROOT

WITH_ADDRESSES = ("conda-lock.yml", "explicit.txt", "pylock.toml")


@pytest.mark.parametrize(
    "recipe", sorted(ROOT.glob("examples/*/recipes/*.yaml")), ids=lambda path: path.stem
)
def test_example(project, recipe):
    ignore = shutil.ignore_patterns(".envgen", "__pycache__", *WITH_ADDRESSES)
    shutil.copytree(recipe.parents[1], project.path, ignore=ignore, dirs_exist_ok=True)
    committed = project.snapshot()
    assert f"{recipe.stem}: proven" in project.envgen("create", recipe.stem, "--locked").stdout
    rendered = {
        name: data
        for name, data in project.snapshot().items()
        if Path(name).name not in WITH_ADDRESSES
    }
    changed = [
        name for name in {*committed, *rendered} if committed.get(name) != rendered.get(name)
    ]
    assert not changed, f"run `envgen render --all` in {recipe.parents[1]}"
