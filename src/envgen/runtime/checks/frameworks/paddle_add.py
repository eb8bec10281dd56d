"""Runs Paddle's own check, which passes on GPUs that it cannot use, and then adds two tensors."""

from __future__ import annotations

import paddle

from .arrays import compare, operands
from .devices import Device, the_cpu


def find_devices(wanted: str) -> list[Device]:
    driver = f"Paddle {paddle.__version__}"
    cuda = paddle.device.cuda
    count = cuda.device_count() if wanted != "cpu" and paddle.is_compiled_with_cuda() else 0
    gpus = [Device(cuda.get_device_name(n), "gpu", driver, f"gpu:{n}") for n in range(count)]
    return gpus or [the_cpu(driver, "cpu")]


def compute(device: Device) -> list[str]:
    paddle.utils.run_check()
    paddle.disable_static()
    paddle.set_device(device.handle)
    first, second = operands(2, 3)
    total = paddle.add(paddle.to_tensor(first), paddle.to_tensor(second))
    if total.place.is_gpu_place() != (device.kind == "gpu"):
        raise RuntimeError(f"Paddle computed on {total.place}, not on {device.handle}")
    compare("the sum", total.numpy(), first + second)
    return []
