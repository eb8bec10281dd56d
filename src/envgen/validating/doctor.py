"""Judges a lock against a machine's facts, before anything is downloaded."""

import dataclasses
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from envgen.locking.model import PlatformLock
from envgen.locking.staleness import platform_reasons
from envgen.locking.target import LEGACY_MANYLINUX
from envgen.recipe.model import Variant
from envgen.runtime.building.tools import missing_tools
from envgen.runtime.machine import host as this_host
from envgen.runtime.model.key import VariantKey
from envgen.support.text import size_text
from envgen.validating import cuda
from envgen.validating.findings import Finding, numbers
from envgen.workspace import Workspace

Facts = Mapping[str, Any]

_OPENCL_LOADERS = {"ocl-icd", "khronos-opencl-icd-loader"}
_OPENCL_CPU_DRIVERS = {"pocl", "pocl-cpu", "intel-opencl-rt", "pocl-binary-distribution"}
_OPENCL_GPU_DRIVERS = {"pocl-cuda", "intel-compute-runtime", "beignet"}
_UNPACKED_RATIO = 3  # about what conda packages grow by


def examine_target(workspace: Workspace, host: Facts | None, offline: bool) -> list[Finding]:
    """Judge the lock that `create` would install. A missing or stale one is solved, not written."""
    recipe = workspace.recipe
    key = VariantKey(host["platform"] if host else this_host.host_platform())
    if key not in recipe.variants:
        return [_wrong_platform(list(recipe.platforms), key.platform)]
    variant, lock = recipe.variants[key], workspace.existing_lock()
    if lock is None or platform_reasons(variant, lock.variants.get(key)):
        from envgen.locking.solve import updated_lock
        from envgen.sources.network import Network

        alone = dataclasses.replace(recipe, variants={key: variant})
        lock = updated_lock(alone, lock, Network(offline))
    return examine(variant, lock.variants[key], host, workspace.prefix.path)


def examine(
    variant: Variant, lock: PlatformLock, host: Facts | None = None, prefix: Path | None = None
) -> list[Finding]:
    """With no `host`, this machine is asked, and only for what the lock needs."""
    facts = dict(this_host.basic_facts() if host is None else host)
    if facts["platform"] != variant.platform:
        return [_wrong_platform([variant.platform], facts["platform"])]
    toolkit = cuda.locked_toolkit(lock)
    on_gpu = {check.kernel for check in variant.smoke if check.device == "gpu"}
    needs_nvidia = bool(on_gpu - {"opencl-add"}) or any(
        check.kernel == "numba-cuda" for check in variant.smoke
    )
    findings = [Finding("ok", "platform", variant.platform), *_system(lock, facts)]
    if toolkit or needs_nvidia or variant.system.cuda:
        if host is None:
            facts["nvidia"] = this_host.nvidia_facts(os.environ)
        findings += _nvidia(variant, toolkit, needs_nvidia, facts)
    findings += _opencl(variant, lock, host)
    findings += _tools(variant, lock, host)
    findings += _disk(lock, host, prefix)
    return findings


def _wrong_platform(locked: list[str], found: str) -> Finding:
    return Finding(
        "problem",
        "platform",
        f"the lock is for {', '.join(locked)}, and the machine is {found}",
        f"to run there, add {found} to `platforms`",
    )


def _unknown(subject: str) -> Finding:
    return Finding("warning", subject, "not checked, since the host file does not say")


def _system(lock: PlatformLock, facts: Facts) -> Iterator[Finding]:
    for key, virtual in (("glibc", "__glibc"), ("macos", "__osx")):
        needs = [
            (found[1], package.name)
            for package in lock.conda
            for spec in package.depends
            if (found := re.match(rf"{virtual} *>=([\d.]+)", spec))
        ]
        needs += [(floor, p.name) for p in lock.pip if (floor := _wheel_floor(p.file or "", key))]
        if not needs:
            continue
        needed, package_name = max(needs, key=lambda need: numbers(need[0]))
        if key not in facts:
            yield _unknown(key)
        elif facts[key] is None:
            yield Finding(
                "problem", key, f"the machine has none, and {package_name} needs {needed}"
            )
        elif numbers(facts[key]) < numbers(needed):
            text = f"{facts[key]} is too old for {package_name}, which needs {needed}"
            yield Finding(
                "problem", key, text, f'set `system.{key}` to "{facts[key]}" and lock again'
            )
        else:
            yield Finding("ok", key, f"{facts[key]}, and the lock needs {needed}")


def _wheel_floor(file: str, key: str) -> str | None:
    """The oldest system among a wheel's platform tags."""
    tags = file.rpartition("-")[2] if file.endswith(".whl") else ""
    family = "manylinux" if key == "glibc" else "macosx"
    versions = [".".join(pair) for pair in re.findall(rf"{family}_(\d+)_(\d+)", tags)]
    if key == "glibc":
        versions += ["{}.{}".format(*v) for tag, v in LEGACY_MANYLINUX.items() if f"{tag}_" in tags]
    return min(versions, key=numbers, default=None)


def _nvidia(
    variant: Variant, toolkit: cuda.Version | None, required: bool, facts: Facts
) -> Iterator[Finding]:
    if "nvidia" not in facts:
        yield _unknown("driver")
        return
    nvidia = facts["nvidia"]
    # Wheels that bring a toolkit usually run on the CPU as well.
    level: Any = "problem" if required or variant.system.cuda else "warning"
    elsewhere = "the environment can be installed here, and proven on a machine with a GPU"
    if nvidia is None:
        yield Finding(level, "driver", "there is no NVIDIA driver", elsewhere)
        return
    if nvidia.get("error"):
        yield Finding(level, "driver", f"the NVIDIA driver does not work: {nvidia['error']}")
        return
    if toolkit is None and variant.system.cuda:
        toolkit = numbers(variant.system.cuda)[:2]
    if toolkit is None:
        yield Finding("warning", "driver", "not checked, since the lock holds no CUDA toolkit")
    else:
        yield cuda.judge_driver(toolkit, nvidia, variant.is_windows)
    if "gpus" not in nvidia:
        yield _unknown("gpu")
    elif not nvidia["gpus"]:
        yield Finding(level, "gpu", "the driver shows no GPU", elsewhere)
    elif toolkit:
        yield from cuda.judge_gpus(toolkit, nvidia["gpus"])


def _opencl(variant: Variant, lock: PlatformLock, host: Facts | None) -> Iterator[Finding]:
    wanted = {check.device for check in variant.smoke if check.kernel == "opencl-add"}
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
        elif host is not None and "opencl" not in host:
            yield _unknown("opencl")
        else:
            drivers = this_host.opencl_facts(os.environ) if host is None else host["opencl"] or []
            devices = [found for driver in drivers for found in driver.get("devices") or []]
            fitting = [found for found in devices if kind in ("any", found.get("type"))]
            if fitting:
                yield Finding("ok", "opencl", f"the host has {fitting[0].get('name', 'a device')}")
            else:
                text = f"no driver on the host offers an OpenCL {device}"
                yield Finding("problem", "opencl", text, "install the device's OpenCL driver")


def _tools(variant: Variant, lock: PlatformLock, host: Facts | None) -> Iterator[Finding]:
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
        has = host.get("tools") or {}
        unknown = [name for name in needed if name not in has]
        missing = [
            tool
            for name, tool in needed.items()
            if name in has and (has[name] is None or numbers(has[name]) < numbers(oldest[name]))
        ]
    if missing:
        yield Finding("problem", "tools", f"the build needs {', '.join(missing)}", "install them")
    if unknown:
        yield Finding("warning", "tools", f"the host file does not list {', '.join(unknown)}")
    if not missing and not unknown:
        yield Finding("ok", "tools", ", ".join(needed.values()))


def free_bytes(path: Path) -> int:
    existing = next(p for p in (path.absolute(), *path.absolute().parents) if os.path.exists(p))
    return shutil.disk_usage(existing).free


def _disk(lock: PlatformLock, host: Facts | None, prefix: Path | None) -> Iterator[Finding]:
    download = sum(p.size or 0 for p in lock.conda)  # a lock holds no sizes for pip
    if host is None and prefix and os.path.isdir(prefix) and os.listdir(prefix):
        return  # an update needs room only for what changed
    free = free_bytes(prefix or Path()) if host is None else (host.get("disk") or {}).get("free")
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
