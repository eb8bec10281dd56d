import dataclasses

import pytest

from envgen.recipe.find import find_recipe
from envgen.recipe.load import load_recipe
from envgen.runtime.base.errors import InputError
from envgen.runtime.model.key import VariantKey
from envgen.support import bundled

pytestmark = pytest.mark.quick


def test_an_empty_recipe_is_python_from_conda_forge_on_linux(load):
    recipe = load("")
    variant = recipe.variants[VariantKey("linux-64")]
    assert (recipe.name, recipe.platforms, variant.kind) == ("demo", ("linux-64",), "conda")
    assert variant.conda.channels == ("conda-forge",)
    assert [str(spec) for spec in variant.conda.packages] == ["python"]
    assert (variant.system.glibc, variant.system.cuda) == ("2.28", None)


def test_a_loaded_recipe_is_frozen(variant):
    loaded = variant("env: {A: b}")
    with pytest.raises(dataclasses.FrozenInstanceError):
        loaded.python = "3.9"
    with pytest.raises(TypeError):
        loaded.env["A"] = "c"


def test_the_placeholder_and_its_escape(variant):
    env = variant('env: {A: "${prefix}/x:${prefix}", B: "$${prefix} $HOME"}').env
    assert (env["A"].pieces, env["B"].pieces) == (("", "/x:", ""), ("${prefix} $HOME",))


def test_all_problems_come_at_once_with_file_line_key_and_nearest_name(error):
    message = error("""
        pyhton: 3.10
        platforms: [linux64]
        conda:
          packages:
            - numpy >=1 <2
        smoke:
          - kernel: opencl-ad
    """)
    lines = [line.strip() for line in message.splitlines()]
    assert lines[0] == "4 problems"
    assert lines[1] == "recipes/demo.yaml:1: unknown key 'pyhton'; did you mean 'python'?"
    assert lines[2].startswith("recipes/demo.yaml:2: platforms: ") and "'linux-64'?" in lines[2]
    assert lines[3].startswith("recipes/demo.yaml:5: conda.packages: 'numpy >=1 <2'")
    assert (
        lines[4].startswith("recipes/demo.yaml:7: smoke.kernel: ") and "'opencl-add'?" in lines[4]
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dependencies: [numpy]", "envgen import"),
        ("schema: 2", "upgrade envgen"),
        ("python: 3.6", "3.7 or newer"),
        ("{kind: venv, python: '>=3.9'}", "one version"),
        ("{kind: venv, conda: {packages: [zlib]}}", "a venv has no conda packages"),
        ("per-platform: {win-64: {}}", "add win-64 to `platforms`"),
        ("{platforms: [win-64], libraries: [libz.so]}", "Linux only"),
        ("pip: {as-of: 01/02/2024}", "YYYY-MM-DD"),
        ("pip: {packages: [six=1.16]}", "pip pins with '=='"),
        ("pip: {packages: [--pre]}", "pip.pre: true"),
        ("pip: {index: 'https://'}", "is not a URL"),
        ("pip: {packages: ['./a ; os_name']}", "not an environment marker"),
        ("pip: {packages: ['six --hash=sha256:12']}", "64 hex digits"),
        ("pip: {packages: ['-e git+https://example.org/a']}", "only a local folder"),
        ("pip: {constraints: [./app]}", "a name and a version range"),
        ("conda: {packages: ['https://example.org/noarch/a-1-0.conda']}", "not a spec"),
        ("env: {'A\"': b}", "a variable name"),
        ("smoke: [{kernel: opencl-add, script: a.py}]", "exactly one of"),
        ("smoke: [{import: [a], files: [b]}]", "only to a `script` check"),
        ("smoke: [{script: a.py, timeout: 0}]", "more than 0"),
        ("builds: [{name: a, source: {git: 'https://example.org/a'}}]", "go together"),
        ("builds: [{name: a, source: {path: .}, wheel: ../a.whl}]", "outside its folder"),
        ("builds: [{name: a, source: {path: .}, steps: [cmake -WITH_X=ON]}]", "-DWITH_X=ON"),
        ("fixups: [{file: a.so}]", "`add-needed` or `rpath`"),
    ],
)
def test_a_fault_is_explained(error, text, cause):
    message = error(text)
    assert message.startswith("recipes/demo.yaml:1: ") and cause in message


def test_a_literal_credential_is_refused_and_not_repeated(error):
    message = error("pip: {index: 'https://tok3n-abc@example.org/simple'}")
    assert "${VAR}" in message and "tok3n" not in message


@pytest.mark.parametrize(
    ("typed", "meaning"),
    [
        ("pytorch =*=cuda*", "pytorch * cuda*"),
        ("pyopencl=2022.1.1=py39hac2352c_0", "pyopencl ==2022.1.1 py39hac2352c_0"),
        ("scipy  >= 1.5, < 2", "scipy >=1.5,<2"),
        ("lab/linux-64::NumPy", "lab::numpy"),
        ("a[channel=lab, build=b]", 'lab::a[build="b"]'),
    ],
)
def test_conda_specs(variant, typed, meaning):
    assert str(variant(f"conda:\n  packages:\n    - {typed}").conda.packages[0]) == meaning


def test_a_target_is_a_path_then_the_projects_then_a_bundled_one(project, monkeypatch):
    monkeypatch.chdir(project.path)
    assert find_recipe("pyopencl-cpu").parent == bundled.RECIPES
    own = project.write("recipes/pyopencl-cpu.yml", "extends: pyopencl-cpu\npython: 3.11")
    assert find_recipe("pyopencl-cpu") == own
    assert load_recipe("pyopencl-cpu").sources == (own, bundled.RECIPES / "pyopencl-cpu.yaml")
    elsewhere = project.write("other/a.yaml", "")
    assert find_recipe("other/a.yaml") == elsewhere
    with pytest.raises(InputError, match="did you mean 'pyopencl-cpu'"):
        find_recipe("pyopencl-cpuu")
