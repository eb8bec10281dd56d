"""Each example's committed output is what envgen renders today, and its environment is proven."""

import shutil

import pytest
from harness.tools import ROOT


@pytest.mark.parametrize(
    "recipe", sorted(ROOT.glob("examples/*/recipes/*.yaml")), ids=lambda path: path.stem
)
def test_example(project, recipe):
    ignore = shutil.ignore_patterns(".envgen", "__pycache__")
    shutil.copytree(recipe.parents[1], project.path, ignore=ignore, dirs_exist_ok=True)
    committed = project.snapshot()
    assert f"{recipe.stem}: proven" in project.envgen("create", recipe.stem, "--locked").stdout
    project.envgen("render", recipe.stem)
    assert project.snapshot() == committed, f"run `envgen render --all` in {recipe.parents[1]}"
