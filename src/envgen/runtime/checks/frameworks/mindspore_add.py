"""Adds two tensors through MindSpore, 1.2 or 2.x."""

from __future__ import annotations

import mindspore
from mindspore import context, ops

from ...base.records import UNKNOWN
from ...machine import drivers
from .arrays import compare, operands
from .devices import Device, the_cpu


def find_devices(wanted: str) -> list[Device]:
    version = f"MindSpore {mindspore.__version__}"
    cpu = the_cpu(version)
    nvidia = None if wanted == "cpu" else drivers.nvidia()
    if not nvidia or nvidia.gpus is UNKNOWN or not nvidia.gpus:
        return [cpu]
    try:
        context.set_context(device_target="GPU")
    except (RuntimeError, ValueError) as error:  # a CPU build, or a GPU plug-in that did not load
        print(error)
        return [cpu]
    driver = f"{version}, CUDA {nvidia.cuda}"
    return [Device(str(gpu.name), "gpu", driver, number) for number, gpu in enumerate(nvidia.gpus)]


def compute(device: Device) -> list[str]:
    target = device.kind.upper()
    context.set_context(mode=context.PYNATIVE_MODE, device_target=target)
    if device.kind == "gpu":
        context.set_context(device_id=device.handle)
    first, second = operands(1, 3, 3, 4)
    total = ops.add(mindspore.Tensor(first), mindspore.Tensor(second)).asnumpy()
    used = context.get_context("device_target")
    if used != target:
        raise RuntimeError(f"MindSpore computed on the {used}, not on the {target}")
    compare("the sum", total, first + second)
    return []
