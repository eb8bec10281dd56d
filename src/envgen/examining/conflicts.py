"""Warns of packages that are in each other's way."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from envgen.examining.packages import Contents, Package
from envgen.runtime.checks.frameworks import FRAMEWORKS
from envgen.runtime.checks.reporting import some
from envgen.runtime.model.own_tools import OwnTools

_MAJOR_IN_NAME = re.compile(r"-cu(?:da)?(1\d)(?:\d|x)?(?:-|$)")
_MAJOR_IN_VERSION = re.compile(r"\+\w*cu(1\d)")
# These have the toolkit's own version.
_TOOLKIT_PARTS = {"nvidia-cuda-runtime", "nvidia-cuda-nvrtc", "nvidia-cublas"}
_CONDA_TOOLKITS = ("cudatoolkit", "cuda-cudart", "pytorch-cuda")


def conflicts(contents: Contents, tools: OwnTools) -> Iterator[str]:
    yield from _two_copies(contents, tools)
    yield from _shared_files(contents, tools)
    yield from _cuda_majors(contents, tools)


def _two_copies(contents: Contents, tools: OwnTools) -> Iterator[str]:
    for name, record in contents.conda_providers.items():
        package = contents.packages.get(name)
        if package is None and name in contents.gone:
            fix = tools.instruction("restore", [name])
            yield f"conda lists {record.name} {record.version}, but pip has removed it; fix: {fix}"
        elif package and package.from_pip and package.is_in_prefix:
            yield (
                f"{name} was installed by both conda ({record.version}) and pip ({package.version}), "
                f"into one folder; fix: {tools.instruction('restore', [name])}"
            )


def _shared_files(contents: Contents, tools: OwnTools) -> Iterator[str]:
    owners = defaultdict(list)
    for package in contents.every:
        site = str(package.site)
        for path in package.files:
            owners[site, path].append(package)
    shared: dict[tuple[int, int], tuple[Package, Package, list[str]]] = {}
    for (_, path), packages in owners.items():
        for one, other in itertools.combinations(packages, 2):
            if _is_clash(path, one, other):
                shared.setdefault((id(one), id(other)), (one, other, []))[2].append(path)
    for one, other, paths in shared.values():
        count = f" and {len(paths) - 1} more files" if len(paths) > 1 else ""
        example = min(paths, key=lambda path: (path.count("/"), not path.endswith((".so", ".pyd"))))
        fix = _keep_one(one, other, paths, contents, tools)
        yield f"{one} and {other} both own {example}{count}; fix: {fix}"


def _is_clash(path: str, one: Package, other: Package) -> bool:
    if (one.conda and other.conda) or (one.name == other.name and (one.conda or other.conda)):
        return False
    # The parts of a namespace package each ship the same mark.
    is_mark = path.endswith("__init__.py") and one.files[path] in ("", other.files[path])
    is_written_by_installer = path.endswith(".pyc") or path.startswith(("__pycache__", ".."))
    return not is_mark and not is_written_by_installer


def _keep_one(
    one: Package, other: Package, paths: Sequence[str], contents: Contents, tools: OwnTools
) -> str:
    def own_files(package: Package) -> int:
        return sum(path.split("/")[0] in package.top_names for path in package.files)

    def claim(package: Package) -> tuple[bool, ...]:
        return (
            bool(package.conda),
            any(each.has_gpu_build_among([package.name]) for each in FRAMEWORKS.values()),
            any(r.name == package.name for each in contents.every for r in each.requires),
            "contrib" in package.name,  # OpenCV's larger build
            "headless" in package.name,  # it needs no libGL
        )

    if 2 * len(paths) < min(own_files(one), own_files(other)):  # not two builds of one thing
        return "none is needed while both work, but removing either one deletes the other's copy"
    kept, dropped = sorted((one, other), key=lambda p: (claim(p), p.info.stat().st_mtime))[::-1]
    return tools.instruction("reinstall", [kept.name], [dropped.name])


def _cuda_majors(contents: Contents, tools: OwnTools) -> Iterator[str]:
    majors = defaultdict(list)
    for package in contents.packages.values():
        found = _MAJOR_IN_NAME.search(package.name) or _MAJOR_IN_VERSION.search(package.version)
        if found or package.name in _TOOLKIT_PARTS:
            majors[found[1] if found else package.version.partition(".")[0]].append(package.name)
    for name in _CONDA_TOOLKITS:
        if name in contents.conda:
            majors[contents.conda[name].version.partition(".")[0]].append(name)
    if len(majors) < 2:
        return
    listed = " and ".join(f"CUDA {n} ({some(names, 2)})" for n, names in sorted(majors.items()))
    fix = "install each framework's build for one of them, or give each its own environment"
    users = [each for each in contents.every if not each.name.startswith("nvidia-")]
    wanted = {name for each in users for name in (each.name, *each.mentions)} | {*contents.conda}
    unused = [names for names in majors.values() if wanted.isdisjoint(names)]
    if len(unused) == len(majors) - 1:  # left over from before an upgrade
        fix = _dropping([name for names in unused for name in names], contents, tools)
    yield f"there are packages for {listed}; fix: {fix}"


def _dropping(names: Sequence[str], contents: Contents, tools: OwnTools) -> str:
    """What shares their files is installed again."""
    files = {path for name in names for path in contents.packages[name].files}
    harmed = [p.name for p in contents.every if p.name not in names and files & p.files.keys()]
    return tools.instruction("reinstall", harmed, names)
