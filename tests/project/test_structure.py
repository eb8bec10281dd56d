"""The rules that docs/architecture.md states."""

import ast
import re
import sys

from harness.tools import ROOT

PACKAGE = ROOT / "src" / "envgen"
FRAMEWORKS = {"numpy", "pyopencl", "numba", "mindspore", "paddle"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_import_goes_backwards():
    table = (ROOT / "docs/architecture.md").read_text().partition("## Decisions")[0]
    order = [
        name
        for cell in re.findall(r"^\| (`.*?) \|", table, re.M)
        for name in re.findall(r"\w+", cell)
    ]
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        used = {name.split(".")[1] for name in imports(path) if name.startswith("envgen.")}
        if not own.startswith("__"):
            assert used - {"__version__"} <= set(order[: order.index(own) + 1]), path


def test_the_runtime_needs_only_the_standard_library_of_python_3_7():
    for path in (PACKAGE / "runtime").rglob("*.py"):
        ast.parse(path.read_text(), feature_version=(3, 7))
        is_kernel = path.parent.name == "frameworks"
        allowed = sys.stdlib_module_names | (FRAMEWORKS if is_kernel else set())
        assert {name.split(".")[0] for name in imports(path)} <= allowed, path


def test_one_module_starts_processes():
    users = [
        path.name
        for path in PACKAGE.rglob("*.py")
        if any(name.startswith("subprocess") for name in imports(path))
    ]
    assert users == ["process.py"]
