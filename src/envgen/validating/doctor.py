"""Judges a lock against a machine's facts, before anything is downloaded."""

import dataclasses
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import Version

from envgen.locking.model import PlatformLock
from envgen.locking.staleness import platform_reasons
from envgen.locking.target import LEGACY_MANYLINUX
from envgen.recipe.model import Variant
from envgen.runtime.base.records import UNKNOWN
from envgen.runtime.building.tools import missing_tools
from envgen.runtime.checks.frameworks import FRAMEWORKS, OPENCL, Framework
from envgen.runtime.machine import host as this_host
from envgen.runtime.machine.platform import host_platform
from envgen.runtime.model.host import AMD, APPLE, Disk, Host
from envgen.runtime.model.key import VariantKey
from envgen.support.text import shown, size_text
from envgen.validating import cuda
from envgen.validating.findings import Finding, Level
from envgen.workspace import Workspace

_OPENCL_LOADERS = {"ocl-icd", "khronos-opencl-icd-loader"}
_OPENCL_CPU_DRIVERS = {"pocl", "pocl-cpu", "intel-opencl-rt", "pocl-binary-distribution"}
_OPENCL_GPU_DRIVERS = {"pocl-cuda", "intel-compute-runtime", "beignet"}
_ELSEWHERE = "the environment can be installed here, and proven on a machine with a GPU"
_UNPACKED_RATIO = 3  # about what conda packages grow by


def examine_target(workspace: Workspace, host: Host | None, offline: bool) -> list[Finding]:
    """Judge the lock that `create` would install. A missing or stale one is solved, not written."""
    recipe = workspace.recipe
    key = VariantKey(host.platform if host else host_platform())
    if key not in recipe.variants:
        return [_wrong_platform(list(recipe.platforms), key.platform)]
    variant, lock = recipe.variants[key], workspace.existing_lock()
    if lock is None or platform_reasons(variant, lock.variants.get(key)):
        from envgen.locking.solve import updated_lock
        from envgen.sources.network import Network

        alone = dataclasses.replace(recipe, variants={key: variant})
        lock = updated_lock(alone, lock, Network(offline))
    findings = examine(variant, lock.variants[key], host, workspace.prefix.path)
    if workspace.prefix.is_foreign:
        place = shown(workspace.prefix.path)
        text = f"envgen did not make {place}, and this judges the lock alone"
        findings.append(Finding("warning", "prefix", text, f"`envgen check {place}` examines it"))
    return findings


def examine(
    variant: Variant, lock: PlatformLock, host: Host | None = None, prefix: Path | None = None
) -> list[Finding]:
    """With no `host`, this machine is asked, and only for what the lock needs."""
    facts = host or this_host.basic_facts()
    if facts.platform != variant.platform:
        return [_wrong_platform([variant.platform], facts.platform)]
    toolkit = cuda.locked_toolkit(lock)
    on_gpu = [framework for framework, device in _kernels(variant) if framework.needs_gpu(device)]
    findings = [Finding("ok", "platform", variant.platform), *_system(lock, facts)]
    other = None if toolkit else _other_vendor(on_gpu, facts)
    needs_nvidia = bool(on_gpu) and not other
    if other:
        text = f"only the checks can tell whether the locked build uses this {other.upper()} GPU"
        findings.append(Finding("warning", "gpu", text))
    elif not on_gpu and any(check.device == "gpu" and not check.kernel for check in variant.smoke):
        findings.append(_any_gpu(host or this_host.host_facts()))
    if toolkit or needs_nvidia or variant.system.cuda:
        if host is None:
            facts = dataclasses.replace(facts, nvidia=this_host.nvidia_facts(os.environ))
        findings += _nvidia(variant, toolkit, needs_nvidia, facts)
    findings += _opencl(variant, lock, host)
    findings += _tools(variant, lock, host)
    findings += _disk(lock, host, prefix)
    return findings


def _kernels(variant: Variant) -> list[tuple[Framework, str]]:
    """Each kernel's framework, with the device that the recipe asks for."""
    return [(FRAMEWORKS[check.kernel], check.device) for check in variant.smoke if check.kernel]


def _other_vendor(frameworks: list[Framework], facts: Host) -> str | None:
    """AMD or Apple, where the machine has such a GPU and every framework has builds for it."""
    vendor = AMD if facts.amd else APPLE if facts.apple or facts.platform == "osx-arm64" else None
    return vendor if vendor and frameworks and all(f.serves(vendor) for f in frameworks) else None


def _any_gpu(facts: Host) -> Finding:
    if facts.usable_gpus:
        return Finding("ok", "gpu", f"the machine has {facts.usable_gpus[0].name or 'one'}")
    driver = facts.nvidia_driver
    if facts.nvidia is UNKNOWN or (driver and driver.gpus is UNKNOWN):
        return _unknown("gpu")
    return Finding("problem", "gpu", "a check asks for one, and the machine shows none", _ELSEWHERE)


def _wrong_platform(locked: list[str], found: str) -> Finding:
    return Finding(
        "problem",
        "platform",
        f"the lock is for {', '.join(locked)}, and the machine is {found}",
        f"to run there, add {found} to `platforms`",
    )


def _unknown(subject: str) -> Finding:
    return Finding("warning", subject, "not checked, since the host file does not say")


def _system(lock: PlatformLock, facts: Host) -> Iterator[Finding]:
    for key, virtual, has in (("glibc", "__glibc", facts.glibc), ("macos", "__osx", facts.macos)):
        needs = [
            (found[1], package.name)
            for package in lock.conda
            for spec in package.depends
            if (found := re.match(rf"{virtual} *>=(\d+(\.\d+)*)", spec))
        ]
        needs += [(floor, p.name) for p in lock.pip if (floor := _wheel_floor(p.file or "", key))]
        if not needs:
            continue
        needed, package_name = max(needs, key=lambda need: Version(need[0]))
        if has is UNKNOWN:
            yield _unknown(key)
        elif has is None:
            yield Finding(
                "problem", key, f"the machine has none, and {package_name} needs {needed}"
            )
        elif Version(has) < Version(needed):
            text = f"{has} is too old for {package_name}, which needs {needed}"
            yield Finding("problem", key, text, f'set `system.{key}` to "{has}" and lock again')
        else:
            yield Finding("ok", key, f"{has}, and the lock needs {needed}")


def _wheel_floor(file: str, key: str) -> str | None:
    """The oldest system among a wheel's platform tags."""
    try:
        platforms = {tag.platform for tag in parse_wheel_filename(file)[3]}
    except InvalidWheelFilename:  # an sdist
        return None
    family = "manylinux" if key == "glibc" else "macosx"
    found = [re.match(rf"{family}_(\d+)_(\d+)", platform) for platform in platforms]
    versions = [".".join(match.groups()) for match in found if match]
    if key == "glibc":
        legacy = (LEGACY_MANYLINUX.get(platform.partition("_")[0]) for platform in platforms)
        versions += ["{}.{}".format(*version) for version in legacy if version]
    return min(versions, key=Version, default=None)


def _nvidia(
    variant: Variant, toolkit: cuda.Release | None, required: bool, facts: Host
) -> Iterator[Finding]:
    nvidia = facts.nvidia
    if nvidia is UNKNOWN:
        yield _unknown("driver")
        return
    # Wheels that bring a toolkit usually run on the CPU as well.
    level: Level = "problem" if required or variant.system.cuda else "warning"
    if nvidia is None:
        yield Finding(level, "driver", "there is no NVIDIA driver", _ELSEWHERE)
        return
    if nvidia.error:
        yield Finding(level, "driver", f"the NVIDIA driver does not work: {nvidia.error}")
        return
    if toolkit is None and variant.system.cuda:
        toolkit = cuda.release_of(variant.system.cuda)
    if toolkit is None:
        yield Finding("warning", "driver", "not checked, since the lock holds no CUDA toolkit")
    else:
        yield cuda.judge_driver(toolkit, nvidia, variant.is_windows)
    if nvidia.gpus is UNKNOWN:
        yield _unknown("gpu")
    elif not nvidia.gpus:
        yield Finding(level, "gpu", "the driver shows no GPU", _ELSEWHERE)
    elif toolkit:
        yield from cuda.judge_gpus(toolkit, nvidia.gpus)


def _opencl(variant: Variant, lock: PlatformLock, host: Host | None) -> Iterator[Finding]:
    wanted = {device for framework, device in _kernels(variant) if framework.api == OPENCL}
    conda = {package.name for package in lock.conda}
    names = conda | {package.name for package in lock.pip}
    for kind in sorted(wanted):
        own = names & (_OPENCL_CPU_DRIVERS if kind != "gpu" else set())
        own = own or names & (_OPENCL_GPU_DRIVERS if kind != "cpu" else set())
        device = "device" if kind == "any" else kind.upper()
        if own:
            yield Finding("ok", "opencl", f"the lock holds a driver ({min(own)})")
        elif conda & _OPENCL_LOADERS and "ocl-icd-system" not in conda and not variant.is_windows:
            yield Finding(
                "problem",
                "opencl",
                f"conda's loader ignores the host's drivers, and the lock holds none for a {device}",
                "add `ocl-icd-system` (the host's driver) or `pocl` (the CPU) to conda.packages",
            )
        elif host is not None and host.opencl is UNKNOWN:
            yield _unknown("opencl")
        else:
            asked = host or Host(variant.platform, opencl=this_host.opencl_facts(os.environ))
            fitting = [found for found in asked.opencl_devices if kind in ("any", found.type)]
            if fitting:
                yield Finding("ok", "opencl", f"the host has {fitting[0].name or 'a device'}")
            else:
                text = f"no driver on the host offers an OpenCL {device}"
                yield Finding("problem", "opencl", text, "install the device's OpenCL driver")


def _tools(variant: Variant, lock: PlatformLock, host: Host | None) -> Iterator[Finding]:
    tools = [tool for b in variant.builds for tool in (*b.tools, *["patch"] * bool(b.patches))]
    locked = {p.name for p in lock.conda} | {p.name for p in lock.every_pip_package()}
    oldest = {
        name.strip(): version.strip() for name, _, version in (t.partition(">=") for t in tools)
    }
    needed = {
        name: f"{name}>={version}" if version else name
        for name, version in oldest.items()
        if canonicalize_name(name) not in locked
    }
    if not needed:
        return
    unknown: list[str] = []
    if host is None:
        missing = missing_tools(needed.values())
    else:
        has = host.tools or {}
        unknown = [name for name in needed if name not in has]
        missing = [
            tool
            for name, tool in needed.items()
            if name in has and not _is_at_least(has[name], oldest[name])
        ]
    if missing:
        yield Finding("problem", "tools", f"the build needs {', '.join(missing)}", "install them")
    if unknown:
        yield Finding("warning", "tools", f"the host file does not list {', '.join(unknown)}")
    if not missing and not unknown:
        yield Finding("ok", "tools", ", ".join(needed.values()))


def _is_at_least(version: str | None, oldest: str) -> bool:
    return version is not None and Version(version) >= Version(oldest or "0")


def free_bytes(path: Path) -> int:
    existing = next(p for p in (path.absolute(), *path.absolute().parents) if os.path.exists(p))
    return shutil.disk_usage(existing).free


def _disk(lock: PlatformLock, host: Host | None, prefix: Path | None) -> Iterator[Finding]:
    download = sum(p.size or 0 for p in lock.conda)  # a lock holds no sizes for pip
    if host is None and prefix and os.path.isdir(prefix) and os.listdir(prefix):
        return  # an update needs room only for what changed
    free = free_bytes(prefix or Path()) if host is None else (host.disk or Disk(None)).free
    if free is None or not download:
        return
    unpacked = download * _UNPACKED_RATIO
    text = (
        f"{size_text(free)} free, for {size_text(download)} of conda packages "
        f"(about {size_text(unpacked)} unpacked){'; wheels not counted' * bool(lock.pip)}"
    )
    if free >= download + unpacked:
        yield Finding("ok", "disk", text)
    else:
        fix = "free some space, or use --prefix and ENVGEN_CACHE_DIR"
        yield Finding("problem" if free < download else "warning", "disk", text, fix)
