"""Asks GPU drivers about themselves. A broken one can crash or hang, so call these in a child."""

from __future__ import annotations

import contextlib
import ctypes
import re
import sys
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from typing import Callable

from ..model.host import Gpu, Nvidia, OpenclDevice

_CUDA, _NVML = (
    ("nvcuda.dll", "nvml.dll") if sys.platform == "win32" else ("libcuda.so.1", "libnvidia-ml.so.1")
)
_CUDA_ERROR_NO_DEVICE = 100
_CAPABILITY_MAJOR, _CAPABILITY_MINOR, _COMPUTE_MODE = 75, 76, 20
_CL_PLATFORM_NAME, _CL_DEVICE_NAME, _CL_DEVICE_TYPE = 0x902, 0x102B, 0x1000
_CL_ALL_DEVICES = 0xFFFFFFFF
_CL_TYPES = {2: "cpu", 4: "gpu", 8: "accelerator"}
_MOST = 64


def nvidia() -> Nvidia | None:
    """The driver's version and the GPUs that this process may use; None with no driver."""
    driver = _driver_version()
    try:
        cuda = ctypes.CDLL(_CUDA)
    except OSError as error:
        absent = sys.platform == "win32" or str(error).startswith(f"{_CUDA}: cannot open")
        return None if absent or sys.platform == "darwin" else Nvidia(driver, None, (), str(error))

    def call(name: str, *arguments: object) -> None:
        code = getattr(cuda, name)(*arguments)
        if code not in (0, _CUDA_ERROR_NO_DEVICE):
            raise OSError(f"{name} returned error {code}")

    def number(name: str, *arguments: object) -> int:
        value = c_int()
        call(name, byref(value), *arguments)
        return value.value

    supported, gpus, exclusive = None, [], False
    try:
        version = number("cuDriverGetVersion")
        supported = f"{version // 1000}.{version % 1000 // 10}"
        if cuda.cuInit(0) != _CUDA_ERROR_NO_DEVICE:
            call("cuInit", 0)
            for ordinal in range(number("cuDeviceGetCount")):
                device, name = number("cuDeviceGet", ordinal), ctypes.create_string_buffer(256)
                call("cuDeviceGetName", name, len(name), device)
                major = number("cuDeviceGetAttribute", _CAPABILITY_MAJOR, device)
                minor = number("cuDeviceGetAttribute", _CAPABILITY_MINOR, device)
                gpus.append(Gpu(_text(name), f"{major}.{minor}"))
                exclusive |= number("cuDeviceGetAttribute", _COMPUTE_MODE, device) > 0
    except (OSError, AttributeError) as error:
        return Nvidia(driver, supported, tuple(gpus), str(error))
    hidden = 0 if gpus else _gpus_by_nvml()
    return Nvidia(driver, supported, tuple(gpus), hidden=hidden, exclusive=exclusive)


def _text(buffer: ctypes.Array[ctypes.c_char]) -> str:
    return buffer.value.decode("utf-8", "replace").strip()


def _gpus_by_nvml() -> int:
    """It ignores CUDA_VISIBLE_DEVICES, but not a scheduler's or a container's limits."""
    count = c_uint()
    with contextlib.suppress(OSError, AttributeError):
        nvml = ctypes.CDLL(_NVML)
        if nvml.nvmlInit_v2() == 0:
            nvml.nvmlDeviceGetCount_v2(byref(count))
    return count.value


def _driver_version() -> str | None:
    with contextlib.suppress(OSError, AttributeError):
        nvml, version = ctypes.CDLL(_NVML), ctypes.create_string_buffer(96)
        if nvml.nvmlInit_v2() == 0 and nvml.nvmlSystemGetDriverVersion(version, len(version)) == 0:
            return _text(version)
    with contextlib.suppress(OSError), open("/proc/driver/nvidia/version") as file:
        found = re.search(r"\s(\d{3,}(\.\d+)+)\s", file.readline())
        return found.group(1) if found else None
    return None


def opencl(library: str) -> tuple[OpenclDevice, ...]:
    """One driver's devices. It is called directly, since a host may have a driver and no loader."""
    find = ctypes.CDLL(library).clGetExtensionFunctionAddress
    find.restype, find.argtypes = c_void_p, [c_char_p]
    address = find(b"clIcdGetPlatformIDsKHR")
    if not address:
        raise OSError(f"{library} is not an OpenCL driver")
    list_platforms = ctypes.CFUNCTYPE(c_int, c_uint, c_void_p, c_void_p)(address)
    get_info = ctypes.CFUNCTYPE(c_int, c_void_p, c_uint, c_size_t, c_void_p, c_void_p)
    get_devices = ctypes.CFUNCTYPE(c_int, c_void_p, c_uint64, c_uint, c_void_p, c_void_p)

    def handles(fill: Callable[..., int], *arguments: object) -> list[int]:
        found, count = (c_void_p * _MOST)(), c_uint()
        failed = fill(*arguments, _MOST, found, byref(count))
        return [] if failed else list(filter(None, found[: count.value]))

    devices = []
    for platform in handles(list_platforms):
        # Every handle starts with the driver's table of functions, in the order of cl_khr_icd.
        table = ctypes.cast(platform, POINTER(POINTER(c_void_p)))[0]
        owner, name = ctypes.create_string_buffer(512), ctypes.create_string_buffer(512)
        get_info(table[1])(platform, _CL_PLATFORM_NAME, len(owner), owner, None)
        for device in handles(get_devices(table[2]), platform, _CL_ALL_DEVICES):
            bits = c_uint64()
            get_info(table[3])(device, _CL_DEVICE_NAME, len(name), name, None)
            get_info(table[3])(device, _CL_DEVICE_TYPE, ctypes.sizeof(bits), byref(bits), None)
            kind = next((kind for bit, kind in _CL_TYPES.items() if bits.value & bit), "other")
            devices.append(OpenclDevice(_text(name), kind, _text(owner)))
    return tuple(devices)
