"""What the kernels share.

Each has `find_devices(wanted)`, best first, and `compute(device)`, which returns notes. One that can
tell has `built_for()`: the vendor whose GPUs the installed build can use, or "" for a CPU build.
"""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from ...machine.processor import cpu_name

KINDS = ("gpu", "accelerator", "cpu", "simulator")  # best first


class Device(NamedTuple):
    name: str
    kind: str
    driver: str
    handle: Any = None

    def fits(self, wanted: str) -> bool:
        return self.kind == wanted or (wanted == "any" and self.kind != "simulator")


class WrongResult(Exception):
    pass


class WrongDevice(Exception):
    pass


class TooOld(Exception):
    pass


def require_version(name: str, version: str, oldest: tuple[int, int]) -> None:
    if release_of(version) < oldest:
        raise TooOld(
            "the kernel needs {} {}.{} or newer, and this is ".format(name, *oldest) + version
        )


def release_of(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def the_cpu(driver: str, handle: Any = None) -> Device:
    return Device(cpu_name(), "cpu", driver, handle)


def require_place(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise WrongDevice(f"{what} was computed on {found}, not on {wanted}")
