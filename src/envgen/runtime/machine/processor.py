"""This machine's processor, and the emulator that may stand in for it."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

_FEATURES = re.compile(r"sse4_\d|avx\w*|fma|f16c|amx_\w+|asimd|sve2?|altivec|rv64\w+")


def cpu_name() -> str:
    if sys.platform == "darwin":
        return _sysctl(b"machdep.cpu.brand_string") or "CPU"
    else:  # noqa: RET505
        return _cpu_info("model name") or os.environ.get("PROCESSOR_IDENTIFIER") or "CPU"


def cpu_features() -> tuple[str, ...]:
    return tuple(sorted(filter(_FEATURES.fullmatch, _cpu_info("flags|Features|isa").split())))


def system_text(path: str | Path) -> str:
    """The start of a file that the system may not have."""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(1 << 14).strip()
    except OSError:
        return ""


def _cpu_info(key: str) -> str:
    if emulator():  # the file describes the real processor
        return ""
    found = re.search(rf"^(?:{key})\s*: (.*)", system_text("/proc/cpuinfo"), re.M)
    return found.group(1).strip() if found else ""


def _sysctl(name: bytes) -> str:
    import ctypes

    value = ctypes.create_string_buffer(256)
    size = ctypes.c_size_t(len(value))
    ctypes.CDLL(None).sysctlbyname(name, value, ctypes.byref(size), None, ctypes.c_size_t(0))
    return value.value.decode()


def emulator() -> str | None:
    if sys.platform == "win32":
        system = Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "system32")
        return "Wine" if (system / "wineboot.exe").exists() else None
    else:  # noqa: RET505
        # qemu-user answers `uname` itself, but these files still come from the real kernel.
        machine, real = os.uname().machine, system_text("/proc/sys/kernel/arch")
        on_x86 = os.path.isdir("/sys/devices/system/machinecheck")
        differs = real != machine if real else on_x86 and machine != "x86_64"
        return "qemu-user" if differs else None
