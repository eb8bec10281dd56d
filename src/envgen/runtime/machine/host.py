"""This machine's facts, as JSON values."""

from __future__ import annotations

import contextlib
import os
import platform
import re
import sys
import sysconfig
from pathlib import Path
from typing import Any, Mapping

DRIVER_SECONDS = 30  # a cold machine with several GPUs can need half of this
_CPU_FEATURES = re.compile(r"sse4_\d|avx\w*|fma|f16c|amx_\w+|asimd|sve2?|altivec|rv64\w+")


def host_platform() -> str:
    """The conda subdir that this Python runs as."""
    if sys.platform == "win32":
        return "win-arm64" if "arm64" in sysconfig.get_platform() else "win-64"
    else:  # noqa: RET505 (type checkers follow only this form)
        system = "osx" if sys.platform == "darwin" else sys.platform
        machine = os.uname().machine
        return f"{system}-{'64' if machine == 'x86_64' else machine}"


def basic_facts() -> dict[str, Any]:
    """What is known without starting a process."""
    listed = _cpu_info("flags|Features|isa").split()
    features = sorted(name for name in listed if _CPU_FEATURES.fullmatch(name))
    facts = {
        "platform": host_platform(),
        "glibc": _glibc(),
        "cpu": {"name": cpu_name(), "count": os.cpu_count(), "features": features},
    }
    if sys.platform == "darwin":
        facts["macos"] = platform.mac_ver()[0]
    emulator = _emulator()
    return {**facts, "emulated": emulator} if emulator else facts


def host_facts() -> dict[str, Any]:
    env = os.environ
    return {**basic_facts(), "nvidia": nvidia_facts(env), "opencl": opencl_facts(env)}


def cpu_name() -> str:
    return _cpu_info("model name") or os.environ.get("PROCESSOR_IDENTIFIER") or "CPU"


def _read(path: str | Path) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(1 << 14).strip()
    except OSError:
        return ""


def _cpu_info(key: str) -> str:
    if _emulator():  # the file describes the real processor
        return ""
    found = re.search(rf"^(?:{key})\s*: (.*)", _read("/proc/cpuinfo"), re.M)
    return found.group(1).strip() if found else ""


def _glibc() -> str | None:
    if sys.platform == "linux":
        with contextlib.suppress(OSError, ValueError):  # musl has no such name
            return (os.confstr("CS_GNU_LIBC_VERSION") or "").partition(" ")[2] or None
    return None


def _emulator() -> str | None:
    if sys.platform == "win32":
        system = Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "system32")
        return "Wine" if (system / "wineboot.exe").exists() else None
    else:  # noqa: RET505
        # qemu-user answers `uname` itself, but these files still come from the real kernel.
        machine, real = os.uname().machine, _read("/proc/sys/kernel/arch")
        on_x86 = os.path.isdir("/sys/devices/system/machinecheck")
        differs = real != machine if real else on_x86 and machine != "x86_64"
        return "qemu-user" if differs else None


def _ask(job: dict[str, str], env: Mapping[str, str]) -> tuple[Any, str | None]:
    """A driver's answer, or why there was none."""
    from ..base.child import clean_environ, run_job

    done = run_job(sys.executable, job, clean_environ(env), DRIVER_SECONDS)
    if "facts" in done:
        return done["facts"], None
    if done["timed_out"]:
        return None, f"the driver gave no answer in {DRIVER_SECONDS} s"
    if "error" in done:
        return None, done["error"].splitlines()[-1]
    return None, f"the driver crashed (exit code {done['code']})"


def nvidia_facts(env: Mapping[str, str]) -> Any:
    facts, error = _ask({"kind": "nvidia"}, env)
    return {"driver": None, "cuda": None, "gpus": [], "error": error} if error else facts


def opencl_facts(env: Mapping[str, str]) -> list[dict[str, Any]]:
    drivers = []
    for library in dict.fromkeys(filter(None, _registered_opencl(env))):
        devices, error = _ask({"kind": "opencl", "library": library}, env)
        driver = {"library": library, "devices": devices or []}
        drivers.append({**driver, "error": error} if error else driver)
    return drivers


def _registered_opencl(env: Mapping[str, str]) -> list[str]:
    named = env.get("OCL_ICD_FILENAMES", "").split(os.pathsep)
    if sys.platform == "win32":
        return named + _opencl_in_registry()
    else:  # noqa: RET505
        system = Path("/etc/OpenCL/vendors")
        chosen = env.get("OCL_ICD_VENDORS") or env.get("OPENCL_VENDOR_PATH") or str(system)
        if os.path.isdir(chosen):
            return named + [_read(file) for file in sorted(Path(chosen).glob("*.icd"))]
        if chosen.endswith(".icd"):
            return [*named, _read(system / chosen) or _read(chosen)]
        return named if chosen == str(system) else [*named, chosen]


if sys.platform == "win32":
    import winreg

    _DISPLAY_ADAPTERS = (
        r"SYSTEM\CurrentControlSet\Control\Class\{4d36e968-e325-11ce-bfc1-08002be10318}"
    )

    def _values(path: str) -> dict[str, Any]:
        try:
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
                return dict(
                    winreg.EnumValue(key, n)[:2] for n in range(winreg.QueryInfoKey(key)[1])
                )
        except OSError:
            return {}

    def _opencl_in_registry() -> list[str]:
        vendors = _values(r"SOFTWARE\Khronos\OpenCL\Vendors")
        libraries = [library for library, disabled in vendors.items() if not disabled]
        for number in range(16):  # current graphics drivers register under their adapter
            value = _values(rf"{_DISPLAY_ADAPTERS}\{number:04}").get("OpenCLDriverName", [])
            libraries += [value] if isinstance(value, str) else value
        return libraries
