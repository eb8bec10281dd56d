"""Paddle's own source is never built here: small_paddle/ stands in for it."""

import dataclasses
import json
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from harness.builds import commit_all, dynamic_entries
from harness.project import THIS_PYTHON
from harness.tools import ROOT, TOOLS, need
from harness.venvs import python_with_pip_at_hand
from uv import find_uv_bin

from envgen.recipe.load import load_recipe
from envgen.runtime.building.edits import apply_edit
from envgen.runtime.model.key import VariantKey

RECIPE = ROOT / "recipes" / "paddle-riscv.yaml"
SMALL_PADDLE = Path(__file__).with_name("small_paddle")
(BUILD,) = load_recipe(RECIPE).variants[VariantKey("linux-riscv64")].builds
EDITS = BUILD.edits


def test_it_locks_and_renders_without_its_source_and_the_scripts_pass_shellcheck(project):
    project.env["GIT_ALLOW_PROTOCOL"] = "none"
    shutil.copy(RECIPE, project.recipe("", "fresh"))
    project.envgen("render", "fresh")
    locked = project.locked("fresh", "linux-riscv64")["pip"]
    assert {"httpx", "pillow", "decorator", "astor", "opt-einsum", "protobuf"} < set(locked)
    assert locked["numpy"]["file"].endswith(".tar.gz")
    assert BUILD.source.commit in project.lock_file("fresh").read_text()
    folder = project.output("fresh", "linux-riscv64")
    project.run(need("shellcheck"), folder / "build.sh", folder / "install.sh")


def test_the_bundled_lock_is_current(project):
    project.envgen("lock", "paddle-riscv", "--offline")
    assert (
        project.lock_file("paddle-riscv").read_bytes() == RECIPE.with_suffix(".lock").read_bytes()
    )


def test_its_edit_makes_the_real_header_compile_for_riscv64(project):
    compiler = need("riscv64-linux-gnu-g++")
    release = (
        "--python-version=3.11",
        "--python-platform=x86_64-manylinux_2_28",
        "paddlepaddle==2.6.2",
    )
    options = (
        "--no-deps",
        "--target=wheel",
        f"--cache-dir={TOOLS / 'uv'}",
        f"--python={sys.executable}",
    )
    project.run(find_uv_bin(), "pip", "install", *options, *release)
    headers = project.path / "wheel" / "paddle" / "include"
    (edit,) = (edit for edit in EDITS if edit.file.endswith("cpu_info.h"))
    source = project.write("use.cc", f'#include "{edit.file}"\n')
    command = (compiler, "-DPADDLE_WITH_RISCV", "-I", headers, "-c", source)
    assert "cpuid.h: No such file" in project.run(*command, code=1).stderr
    apply_edit(edit, headers)
    project.run(*command)


@pytest.mark.parametrize("left_out", [None, *range(len(EDITS))])
def test_the_stand_in_compiles_for_riscv64_only_with_every_edit(bench, left_out):
    need("cmake")
    shutil.copytree(SMALL_PADDLE, bench.source, dirs_exist_ok=True)
    steps = map(dataclasses.asdict, BUILD.steps)
    keys = {
        "name": BUILD.name,
        "edits": [edit for index, edit in enumerate(EDITS) if index != left_out],
        "env": {**BUILD.env, "CXX": need("riscv64-linux-gnu-g++")},
        "wheel": BUILD.wheel,
    }
    if left_out is None:
        bench.lock(*(spec.name for spec in BUILD.requires))
        library = zipfile.Path(bench.build(*steps, **keys), "paddle/base/libpaddle.so")
        assert library.read_bytes()[18] == 243  # EM_RISCV
    else:
        symptoms = ["still on", "-m64", "uninitialized", "immintrin.h", "lanes", "pmmintrin.h"]
        assert [*symptoms, "xmmintrin.h", "cpuid.h"][left_out] in bench.failure(*steps, **keys)


def test_its_whole_script_runs_on_this_machine_against_the_stand_in(project, patchelf):
    need("cmake")
    source = shutil.copytree(SMALL_PADDLE, project.path / "paddle")
    commit_all(project.write("third/README", "a submodule").parent)
    commit = commit_all(source, third_party="../third")
    recipe = yaml.safe_load(RECIPE.read_text())
    recipe.update(platforms=["linux-64"], python=THIS_PYTHON)
    recipe["builds"][0]["source"] = {"git": source.as_uri(), "commit": commit}
    project.recipe(yaml.safe_dump(recipe))
    project.envgen("render", "demo")
    prefix = project.path / "env"
    project.run(project.output() / "install.sh", prefix, env={"PYTHON": python_with_pip_at_hand()})
    report = json.loads((prefix / "envgen-meta" / "report.json").read_text())
    assert {check["name"]: check["status"] for check in report["checks"]}["paddle-add"] == "passed"
    (library,) = prefix.glob("lib/*/site-packages/paddle/base/libpaddle.so")
    assert dynamic_entries(library, "needed").count("libatomic.so.1") == 1
