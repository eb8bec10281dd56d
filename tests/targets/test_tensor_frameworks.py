"""The jax, tensorflow and onnxruntime kernels, on their CPU builds."""

import contextlib
import json
import shutil

import pytest
from harness.foreign import warning_about
from harness.native import check_named, need_no_nvidia_driver, sabotaged, stand_in_driver, statuses
from harness.project import Project

pytestmark = pytest.mark.long

PACKAGES = "[jax, tensorflow-cpu, onnxruntime]"
KERNELS = ("jax", "tensorflow", "onnxruntime")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("tensors"))
    yield project
    shutil.rmtree(project.path)


def create(project, checks, *flags, **options):
    project.venv_recipe(PACKAGES, f"outputs: []\nsmoke: {json.dumps(checks)}")
    return json.loads(project.envgen("create", "demo", "--json", *flags, **options).stdout)


def test_each_is_proven_and_says_why_not_on_the_gpu(made, tmp_path):
    report = create(made, [{"kernel": name} for name in KERNELS], env=stand_in_driver(tmp_path))
    assert statuses(report) == dict.fromkeys(("packages", "python", *KERNELS), "passed")
    for kernel, fix in (
        ("jax", "add `jax[cuda12]` to pip.packages"),
        ("tensorflow", "`tensorflow[and-cuda]` to pip.packages, in place of `tensorflow-cpu`"),
        ("onnxruntime", "`onnxruntime-gpu[cuda,cudnn]<1.27`"),
    ):
        assert fix in warning_about(report, f"{kernel} ran on the CPU")


def test_each_fails_with_a_wrong_answer(made):
    faults = {
        "jax/lax/__init__.py": "_dot = dot; dot = lambda a, b: _dot(a, b) + 1",
        "tensorflow/__init__.py": "sin = cos",
        "onnxruntime/__init__.py": "_run = InferenceSession.run\n"
        "InferenceSession.run = lambda *all: [x * (x.ndim < 4) for x in _run(*all)]",
    }
    with contextlib.ExitStack() as stack:
        create(made, [], code=None)
        for module, line in faults.items():
            stack.enter_context(sabotaged(made, "demo", module, line))
        made.venv_recipe(PACKAGES, f"smoke: {json.dumps([{'kernel': k} for k in KERNELS])}")
        report = made.report(code=1)
    for kernel, part in zip(KERNELS, ("matmul", "elementwise result", "convolution"), strict=True):
        assert f"the {part} is wrong" in check_named(report, kernel)["diagnosis"]["cause"]


def test_the_cpu_does_not_prove_a_gpu_check(made):
    need_no_nvidia_driver()
    report = create(made, [{"kernel": "jax", "device": "gpu"}], code=3)
    assert (statuses(report)["jax"], statuses(report)["jax (fall-back)"]) == ("skipped", "passed")


def test_an_all_reduce_over_two_cpu_devices_with_no_warning_where_the_cpu_is_asked_for(
    made, tmp_path
):
    env = {"XLA_FLAGS": "--xla_force_host_platform_device_count=2", **stand_in_driver(tmp_path)}
    report = create(made, [{"kernel": "jax", "device": "cpu"}], "--all-devices", env=env)
    assert [row["name"] for row in report["checks"][2:]] == ["jax", "jax", "jax (all-reduce)"]
    assert (report["verdict"], report["warnings"]) == ("proven", [])


def test_with_no_kernel_the_last_line_names_those_to_add(made):
    made.venv_recipe(PACKAGES, "outputs: []")
    last = made.envgen("create", "demo").stdout.splitlines()[-1]
    assert last.startswith("demo: proven; no kernel ran")
    assert all(f"`- kernel: {kernel}`" in last for kernel in KERNELS)
