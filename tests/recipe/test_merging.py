import pytest

from envgen.recipe.load import MAX_EXTENDS_DEPTH
from envgen.runtime.model.key import VariantKey

pytestmark = pytest.mark.quick

BASE = """
    platforms: [linux-64, win-64]
    conda: {channels: [conda-forge], packages: [numpy=1, zlib]}
    pip: {packages: [Some_Name==1, six]}
    env: {A: base, B: base}
    paths: {PATH: [/base]}
    smoke: [{kernel: opencl-add}]
    hooks: {post-create: [first]}
    per-platform:
      win-64: {env: {A: windows, B: windows}}
"""


def conda(variant):
    return [str(spec) for spec in variant.conda.packages]


def test_a_child_is_laid_over_its_parent(load):
    child = """
        extends: [base]
        conda: {channels: [lab], packages: [numpy=2]}
        pip: {packages: [some-name==2]}
        env: {A: child}
        paths: {PATH: [/child]}
        smoke: [{kernel: opencl-add, device: gpu}, {import: [six]}]
        hooks: {post-create: [second]}
    """
    linux, windows = load(child, base=BASE).variants.values()
    assert conda(linux) == ["zlib", "numpy 2.*", "python", "pip"]
    assert [spec.line() for spec in linux.pip.packages] == ["six", "some-name==2"]
    assert linux.conda.channels == ("lab", "conda-forge")
    assert [value.pieces for value in linux.paths["PATH"]] == [("/child",), ("/base",)]
    assert [(c.name, c.device) for c in linux.smoke] == [
        ("opencl-add", "gpu"),
        ("import six", "any"),
    ]
    assert linux.post_create == ("first", "second")
    assert [value.pieces[0] for value in linux.env.values()] == ["child", "base"]
    assert [value.pieces[0] for value in windows.env.values()] == ["child", "windows"]


def test_platforms_are_replaced_and_not_added_to(load):
    assert load("{extends: base, platforms: [osx-64]}", base=BASE).platforms == ("osx-64",)


@pytest.mark.parametrize("parent", ["python: 3.9", "conda: {packages: [python=3.9]}"])
@pytest.mark.parametrize("child", ["python: 3.11", "conda: {packages: [python=3.11]}"])
def test_python_is_one_package_however_it_is_written(variant, parent, child):
    assert conda(variant(f"extends: base\n{child}", base=parent)) == ["python 3.11.*"]


def test_a_shared_parent_counts_once_and_later_parents_win(variant):
    merged = variant(
        "extends: [left, right]",
        root="env: {A: root, B: root}",
        left="{extends: root, env: {A: left, B: left}}",
        right="{extends: root, env: {B: right}}",
    )
    assert [value.pieces[0] for value in merged.env.values()] == ["left", "right"]


def test_paths_start_from_the_file_that_names_them(variant, project):
    project.write("shared/base.yaml", "{smoke: [{script: check.py}], pip: {find-links: [wheels]}}")
    merged = variant("extends: ../shared/base.yaml")
    assert merged.smoke[0].script == project.path / "shared" / "check.py"
    assert merged.pip.find_links == ("../shared/wheels",)


def test_a_parents_fault_names_the_parent(error):
    assert error("extends: base", base="\nenv: {}\nknid: venv").startswith("recipes/base.yaml:2: ")


def test_a_cycle_and_a_missing_parent(error):
    assert "a cycle: demo -> base -> demo" in error("extends: base", base="extends: demo")
    assert "did you mean 'base'?" in error("extends: bsae")


def test_the_depth_limit(load, error):
    # Read once for each mention, these would be 2**32 files.
    chain = {f"r{n}": f"extends: [r{n + 1}, r{n + 1}]" for n in range(MAX_EXTENDS_DEPTH)}
    chain[f"r{MAX_EXTENDS_DEPTH}"] = "python: 3.9"
    assert load("extends: r1", **chain).variants[VariantKey("linux-64")].python == "3.9"
    assert f"limit of {MAX_EXTENDS_DEPTH}" in error("extends: r0")
