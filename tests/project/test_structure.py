"""The rules that docs/architecture.md states."""

import ast
import re
import sys
from importlib.util import resolve_name

import pytest
from harness.tools import ROOT

from envgen.runtime.checks.frameworks import FRAMEWORKS

pytestmark = pytest.mark.quick

PACKAGE = ROOT / "src" / "envgen"


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def order_under(title):
    """The names in the first column of that section's table."""
    section = (ROOT / "docs/architecture.md").read_text().partition(f"## {title}\n")[2]
    cells = re.findall(r"^\| (`.*?) \|", section.partition("\n## ")[0], re.M)
    return [name for cell in cells for name in re.findall(r"\w+", cell)]


@pytest.mark.parametrize(
    ("title", "top"), [("Packages", "envgen"), ("The runtime", "envgen.runtime")]
)
def test_no_import_goes_backwards(title, top):
    order, folder = order_under(title), PACKAGE.parent.joinpath(*top.split("."))
    for path in folder.rglob("*.py"):
        own = path.relative_to(folder).parts[0].removesuffix(".py")
        inside = [
            name.removeprefix(f"{top}.") for name in imports(path) if name.startswith(f"{top}.")
        ]
        if not own.startswith("__"):
            used = {name.split(".")[0] for name in inside} - {"__version__"}
            assert used <= set(order[: order.index(own) + 1]), path


def test_only_its_description_names_a_kernel():
    for path in PACKAGE.rglob("*.py"):
        if path.parent.name != "frameworks":
            assert not any(f'"{kernel}"' in path.read_text() for kernel in FRAMEWORKS), path


def test_the_runtime_needs_only_the_standard_library_of_python_3_7():
    for path in (PACKAGE / "runtime").rglob("*.py"):
        ast.parse(path.read_text(), feature_version=(3, 7))
        assert "from envgen" not in path.read_text(), path  # in the zip it has another name
        if path.parent.name != "frameworks" or path.name == "__init__.py":
            used = {name.split(".")[0] for name in imports(path)}
            assert used <= {*sys.stdlib_module_names, "envgen"}, path


def test_one_module_starts_processes():
    users = [
        path.name
        for path in PACKAGE.rglob("*.py")
        if any(name.startswith("subprocess") for name in imports(path))
    ]
    assert users == ["process.py"]
