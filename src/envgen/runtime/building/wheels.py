"""Finds the wheel that a build made, and checks it against the lock."""

from __future__ import annotations

import email
import re
import zipfile
from pathlib import Path

from ..base.errors import EnvgenError
from ..base.names import requirement_name
from ..model.plan import Build, Plan
from ..model.prefix import Prefix

_PLATFORM_TAGS = {
    "linux-64": r".*linux.*_x86_64",
    "linux-aarch64": r".*linux.*_aarch64",
    "linux-ppc64le": r".*linux.*_ppc64le",
    "linux-riscv64": r".*linux.*_riscv64",
    "osx-64": r"macosx_.*_(x86_64|universal2)",
    "osx-arm64": r"macosx_.*_(arm64|universal2)",
    "win-64": r"win_amd64",
    "win-arm64": r"win_arm64",
}


def find_wheel(build: Build, plan: Plan, tree: Path) -> Path:
    name, pattern = build.name, build.wheel
    matches = [path for path in tree.glob(pattern) if path.suffix == ".whl" and path.is_file()]
    if not matches:
        others = sorted(path.relative_to(tree).as_posix() for path in tree.rglob("*.whl"))
        raise EnvgenError(
            f"the steps of {name} finished, but no wheel matches '{pattern}' in {tree}",
            f"set `wheel` to find {others[0]}" if others else "add a step that makes the wheel",
        )
    named = [path for path in matches if requirement_name(path.name.split("-")[0]) == name]
    if not named:
        raise EnvgenError(
            f"the build {name} made {matches[0].name}, which is another distribution",
            "a build's `name` must be the name of its wheel",
        )
    wheel = max(named, key=lambda path: path.stat().st_mtime)  # an earlier attempt may leave one
    if not _fits(wheel, plan.platform, plan.python):
        raise EnvgenError(
            f"{wheel.name} does not fit Python {plan.python} on {plan.platform}",
            "build on that platform with that Python, or give `steps` that cross-compile",
        )
    _requirements(wheel)
    return wheel


def require_locked_needs(wheel: Path, plan: Plan, prefix: Path | None) -> None:
    """The wheel is installed without its dependencies, so the lock must already hold them."""
    names = [*plan.conda, *plan.origins]
    if plan.conda:
        if prefix is None:
            return  # only the installed files say what conda's packages are called on the pip side
        names += [path.name.split("-")[0] for path in Prefix(prefix).site_packages.glob("*-info")]
    locked = set(map(requirement_name, names))
    missing = [
        line
        for line in _requirements(wheel)
        if ";" not in line and requirement_name(line) not in locked
    ]
    if missing:
        raise EnvgenError(
            f"{wheel.name} needs {', '.join(missing)}, which the lock does not hold",
            "add them to the build's `requires` and lock again; the wheel is kept",
        )


def _fits(wheel: Path, platform: str, python: str) -> bool:
    parts = wheel.stem.split("-")
    if len(parts) < 5:
        return False
    pythons, abi, platforms = parts[-3:]
    minor = int(python.split(".")[1])
    built_for = [int(number) for number in re.findall(r"cp3(\d+)", pythons)]
    if built_for and not (min(built_for) <= minor if abi == "abi3" else minor in built_for):
        return False
    return any(re.fullmatch(f"any|{_PLATFORM_TAGS[platform]}", tag) for tag in platforms.split("."))


def _requirements(wheel: Path) -> list[str]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                if re.fullmatch(r"[^/]+\.dist-info/METADATA", name):
                    metadata = email.message_from_bytes(archive.read(name))
                    return [str(line) for line in metadata.get_all("Requires-Dist", [])]
    except zipfile.BadZipFile:
        pass
    raise EnvgenError(
        f"{wheel} is not a wheel: its METADATA cannot be read",
        "delete it, and check the step that makes it",
    )
