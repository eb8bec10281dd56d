"""Which NVIDIA drivers and GPUs a CUDA toolkit works with."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from envgen.locking.model import PlatformLock
from envgen.runtime.model.host import Gpu, Nvidia
from envgen.validating.findings import Finding

Release = tuple[int, int]  # a toolkit's major and minor version


class Toolkit(NamedTuple):
    linux_driver: str  # the driver that came with it, which can compile its PTX
    windows_driver: str
    oldest_gpu: str
    newest_gpu: str


# Drivers: NVIDIA's CUDA 13.1 release notes. Capabilities: Spack's and numba-cuda's tables.
TOOLKITS: dict[Release, Toolkit] = {
    (9, 2): Toolkit("396.26", "397.44", "3.0", "7.2"),
    (10, 0): Toolkit("410.48", "411.31", "3.0", "7.5"),
    (10, 1): Toolkit("418.39", "418.96", "3.0", "7.5"),
    (10, 2): Toolkit("440.33", "441.22", "3.0", "7.5"),
    (11, 0): Toolkit("450.51.05", "451.48", "3.5", "8.0"),
    (11, 1): Toolkit("455.23", "456.38", "3.5", "8.6"),
    (11, 2): Toolkit("460.27.03", "460.82", "3.5", "8.6"),
    (11, 3): Toolkit("465.19.01", "465.89", "3.5", "8.6"),
    (11, 4): Toolkit("470.42.01", "471.11", "3.5", "8.7"),
    (11, 5): Toolkit("495.29.05", "496.04", "3.5", "8.7"),
    (11, 6): Toolkit("510.39.01", "511.23", "3.5", "8.7"),
    (11, 7): Toolkit("515.43.04", "516.01", "3.5", "8.7"),
    (11, 8): Toolkit("520.61.05", "520.06", "3.5", "9.0"),
    (12, 0): Toolkit("525.60.13", "527.41", "5.0", "9.0"),
    (12, 1): Toolkit("530.30.02", "531.14", "5.0", "9.0"),
    (12, 2): Toolkit("535.54.03", "536.25", "5.0", "9.0"),
    (12, 3): Toolkit("545.23.06", "545.84", "5.0", "9.0"),
    (12, 4): Toolkit("550.54.14", "551.61", "5.0", "9.0"),
    (12, 5): Toolkit("555.42.02", "555.85", "5.0", "9.0"),
    (12, 6): Toolkit("560.28.03", "560.76", "5.0", "9.0"),
    (12, 8): Toolkit("570.26", "570.65", "5.0", "12.0"),
    (12, 9): Toolkit("575.51.03", "576.02", "5.0", "12.1"),
    (13, 0): Toolkit("580.65.06", "580", "7.5", "12.1"),
    (13, 1): Toolkit("590.44.01", "590", "7.5", "12.1"),
}
# Under minor-version compatibility, compiled code runs on these drivers (Linux, Windows).
_FLOORS = {11: ("450.80.02", "452.39"), 12: ("525.60.13", "527.41"), 13: ("580", "580")}

# Not `cuda-version` alone: CPU packages such as pocl bring that one.
_CONDA_PARTS = ("cudatoolkit", "cuda-cudart", "cuda-nvrtc", "cuda-nvvm-impl", "cuda-nvcc-tools")
_PIP_PARTS = re.compile(r"nvidia-(cuda-(runtime|nvrtc|nvcc)|nvvm)(-cu\d+)?")


def locked_toolkit(lock: PlatformLock) -> Release | None:
    """The newest toolkit of which the lock holds the run-time library or a compiler."""
    versions = [package.version for package in lock.conda if package.name in _CONDA_PARTS]
    versions += [p.version for p in lock.pip if p.version and _PIP_PARTS.fullmatch(p.name)]
    releases = []
    for version in versions:
        with contextlib.suppress(InvalidVersion):  # conda allows more than PEP 440 does
            releases.append(release_of(version))
    return max(releases, default=None)


def release_of(version: str) -> Release:
    return Version(version).major, Version(version).minor


def _text(version: Release) -> str:
    return ".".join(map(str, version))


def judge_driver(toolkit: Release, nvidia: Nvidia, windows: bool) -> Finding:
    driver, cuda, name = nvidia.driver, nvidia.cuda, f"CUDA {_text(toolkit)}"
    paired = TOOLKITS[toolkit][windows] if toolkit in TOOLKITS else None
    floor = _FLOORS[toolkit[0]][windows] if toolkit[0] in _FLOORS else paired
    if floor and paired:
        floor = min(floor, paired, key=Version)
    supports = release_of(cuda) if cuda else None
    found = " ".join(filter(None, [driver, cuda and f"(CUDA {cuda})"]))
    minor_compatible = toolkit[0] >= min(_FLOORS)
    too_old = supports and supports < ((toolkit[0], 0) if minor_compatible else toolkit)
    if too_old or (driver and floor and Version(driver) < Version(floor)):
        needed = f"{floor} or newer" if floor else "a newer one"
        return Finding(
            "problem",
            "driver",
            f"{found} is too old for {name}, which needs {needed}",
            "update the driver, or lock an older toolkit",
        )
    if supports:
        compiles_ptx = supports >= toolkit
    elif driver and paired:
        compiles_ptx = Version(driver) >= Version(paired)
    else:
        return Finding("warning", "driver", f"cannot tell whether {found or 'it'} supports {name}")
    if compiles_ptx:
        return Finding("ok", "driver", f"{found} supports {name}")
    return Finding(
        "warning",
        "driver",
        f"{found} runs {name} only through minor-version compatibility: "
        "compiled code works, but the driver cannot compile this toolkit's PTX",
        f"if a kernel fails on its PTX version, update the driver{f' to {paired}' * bool(paired)}",
    )


def judge_gpus(toolkit: Release, gpus: Sequence[Gpu]) -> Iterator[Finding]:
    """A GPU that does not fit is a problem only where no other does."""
    findings = list(dict.fromkeys(_judge_gpu(toolkit, gpu) for gpu in gpus))
    usable = any(finding.level != "problem" for finding in findings)
    for finding in findings:
        yield finding._replace(level="warning") if usable and finding.level != "ok" else finding


def _judge_gpu(toolkit: Release, gpu: Gpu) -> Finding:
    name, cuda = gpu.name or "the GPU", f"CUDA {_text(toolkit)}"
    nearest = max((v for v in TOOLKITS if v[0] == toolkit[0] and v <= toolkit), default=None)
    if not gpu.capability or nearest is None:
        return Finding("warning", "gpu", f"cannot tell whether {cuda} covers {name}")
    oldest, newest = TOOLKITS[nearest][2:]
    capability = Version(gpu.capability)
    has = f"{name} has compute capability {gpu.capability}"
    covers = f"{cuda} covers {oldest} to {newest}"
    if capability < Version(oldest):
        return Finding("problem", "gpu", f"{has}, too old: {covers}", "lock an older toolkit")
    # Compiled code runs on later GPUs of the same major capability.
    if capability.major <= Version(newest).major:
        return Finding("ok", "gpu", f"{has}, and {covers}")
    if nearest != toolkit:
        return Finding("warning", "gpu", f"{has}; cannot tell whether {cuda} covers it")
    first = next((v for v, t in TOOLKITS.items() if Version(t.newest_gpu) >= capability), None)
    wanted = f"CUDA {_text(first)} or newer" if first else "a newer toolkit"
    return Finding(
        "problem", "gpu", f"{has}, too new: {covers}", f"use packages built for {wanted}"
    )
