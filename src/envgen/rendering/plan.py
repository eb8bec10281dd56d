"""plan.json: what the code in a rendered folder needs to know, and the files that go with it."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from envgen.locking.formats import rebased, requirement_line, source_options
from envgen.locking.model import LockedBuild, PipPackage, PlatformLock
from envgen.recipe.model import Build, Check, Variant
from envgen.runtime.base.errors import InputError
from envgen.runtime.checks.frameworks import KERNELS
from envgen.support import bundled
from envgen.support.text import relative, shown

RUNTIME = "envgen_runtime"


def plan_of(variant: Variant, locked: PlatformLock, digest: str, start: Path) -> dict[str, Any]:
    """`start` is the platform's rendered folder, from which every path here is relative."""
    builds = {build.name: build for build in locked.builds}
    asked = {spec.name for spec in variant.conda.packages} | {
        spec.name for spec in variant.pip.packages if spec.name
    }
    return {
        "name": variant.name,
        "platform": variant.platform,
        "kind": variant.kind,
        "python": locked.python,
        "lock": digest,
        "requested": sorted(asked | builds.keys()),
        "conda": {p.name: {"version": p.version, "build": p.build} for p in locked.conda},
        "pip_options": source_options(
            locked.every_pip_package(), variant.pip.index, variant.folder, start
        ),
        "pip": [pip_entry(package, variant.folder, start) for package in locked.pip],
        "builds": [
            _build(build, builds[build.name], locked, variant.folder, start)
            for build in variant.builds
        ],
        "libraries": list(variant.libraries),
        "fixups": [
            {"file": fixup.file, "add_needed": list(fixup.add_needed), "rpath": list(fixup.rpath)}
            for fixup in variant.fixups
        ],
        "hooks": list(variant.post_create),
        "checks": [_check(check, number) for number, check in enumerate(variant.smoke, 1)],
    }


def pip_entry(package: PipPackage, folder: Path, start: Path) -> dict[str, Any]:
    return {
        "name": package.name,
        "version": package.version if package.file else None,
        "commit": package.commit,
        "wheel": package.is_wheel,
        "requirement": requirement_line(package, folder, start),
        "build_requires": [requirement_line(p, folder, start) for p in package.build_requires],
    }


def _build(
    build: Build, locked: LockedBuild, platform: PlatformLock, folder: Path, start: Path
) -> dict[str, Any]:
    source = dict(platform.inputs["builds"][build.name]["source"])
    if "git" in source:
        source["submodules"] = build.source.submodules
    if "path" in source:
        source["path"] = rebased(source["path"], folder, start)
    if locked.sdist:
        source |= {"file": locked.sdist.file, "sha256": locked.sdist.sha256}
    return {
        "name": build.name,
        "source": source,
        "tools": list(build.tools),
        "packages": [requirement_line(package, folder, start) for package in locked.packages],
        "patches": list(_patch_copies(build)),
        "edits": [dataclasses.asdict(edit) for edit in build.edits],
        "env": dict(build.env),
        "steps": [dataclasses.asdict(step) for step in build.steps],
        "wheel": build.wheel,
        "memory_per_job": build.memory_per_job,
    }


def _check(check: Check, number: int) -> dict[str, Any]:
    return {
        "name": check.name,
        "timeout": check.timeout,
        "device": check.device,
        "kernel": check.kernel,
        "modules": list(check.modules),
        "script": f"files/check{number}/{check.script.name}" if check.script else None,
    }


def _patch_copies(build: Build) -> dict[str, Path]:
    return {
        f"files/{build.name}/{number}-{path.name}": path
        for number, path in enumerate(build.patches, 1)
    }


def copied_files(variant: Variant) -> dict[str, Path]:
    """The files that go into the rendered folder unchanged, by their name there."""
    copies = dict(_runtime_files(variant))
    for build in variant.builds:
        copies |= _patch_copies(build)
    for number, check in enumerate(variant.smoke, 1):
        for path in (check.script, *check.files) if check.script else ():
            if not path.is_file():
                raise InputError(
                    f"{variant.name}: smoke: there is no file {shown(path)}",
                    "paths start from the recipe's folder",
                )
            beside = check.script and path.is_relative_to(check.script.parent)
            name = relative(path, check.script.parent) if check.script and beside else path.name
            copies[f"files/check{number}/{name}"] = path
    return copies


def _runtime_files(variant: Variant) -> Iterator[tuple[str, Path]]:
    source = bundled.PACKAGE / "runtime"
    used = {check.kernel for check in variant.smoke}
    unused = {
        f"checks/frameworks/{module}.py"
        for kernel, (module, _) in KERNELS.items()
        if kernel not in used
    }
    for path in sorted([*source.rglob("*.py"), *source.rglob("*.json")]):
        name = path.relative_to(source).as_posix()
        if name.startswith("scripts/"):
            yield path.name, path
        elif name not in unused and (variant.builds or not name.startswith("building/")):
            yield f"{RUNTIME}/{name}", path
