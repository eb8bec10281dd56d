"""Adds two vectors through OpenCL."""

from __future__ import annotations

import os
import re
from typing import Any

import numpy
import pyopencl as cl

from .arrays import compare, operands
from .devices import KINDS, Device

SIZE = 50000
SOURCE = """
__kernel void add(__global const float *first, __global const float *second, __global float *total)
{
    size_t item = get_global_id(0);
    total[item] = first[item] + second[item];
}
"""
# Both kinds can call themselves a GPU.
_SIMULATOR = re.compile(r"oclgrind|simulat|emulat", re.I)
_SOFTWARE_RENDERER = re.compile(r"llvmpipe|swiftshader|basic render", re.I)


def find_devices(wanted: str) -> list[Device]:
    listed: dict[tuple[object, ...], Any] = {}
    for number, platform in enumerate(cl.get_platforms()):
        print(f"platform {number}: {platform.name} ({platform.version})")
        try:
            handles = platform.get_devices()
        except cl.Error as error:  # one platform with no device must not hide the others
            print(f"  {error}")
            continue
        for position, handle in enumerate(handles):
            print(f"  device {position}: {handle.name}")
            # A driver that is registered twice lists its devices twice; twin GPUs differ in position.
            listed.setdefault((platform.name, platform.version, position, handle.name), handle)
    chosen = list(listed.values())
    if os.environ.get("PYOPENCL_CTX"):
        chosen = cl.create_some_context(interactive=False).devices
    return sorted(map(_describe, chosen), key=lambda device: KINDS.index(device.kind))


def _describe(handle: Any) -> Device:
    name, platform = handle.name.strip(), handle.platform.name.strip()
    if _SIMULATOR.search(f"{name} {platform}"):
        kind = "simulator"
    elif handle.type & cl.device_type.CPU or _SOFTWARE_RENDERER.search(name):
        kind = "cpu"
    else:
        kind = "gpu" if handle.type & cl.device_type.GPU else "accelerator"
    return Device(name, kind, f"{platform} {handle.driver_version}", handle)


def compute(device: Device) -> list[str]:
    first, second = operands(SIZE)
    total = numpy.full(SIZE, numpy.nan, numpy.float32)  # so that an item left unwritten shows
    context = cl.Context([device.handle])
    queue = cl.CommandQueue(context)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(context, flags, hostbuf=array) for array in (first, second, total)]
    cl.Program(context, SOURCE).build().add(queue, (SIZE,), None, *buffers)
    cl.enqueue_copy(queue, total, buffers[-1])
    compare("the sum", total, first + second)
    return []
