"""Three programs that XLA compiles: its own code, a call to the BLAS, and one to the DNN library."""

from __future__ import annotations

import os
import pkgutil
from importlib.util import find_spec
from typing import Any, Callable, Sequence

import jax
import numpy
from jax import lax

from ...model.host import AMD, APPLE, NVIDIA
from . import workload
from .devices import Device, release_of, require_place, require_version, the_cpu

_VENDORS = {"cuda": NVIDIA, "rocm": AMD, "metal": APPLE}


def built_for() -> str:
    plugins = find_spec("jax_plugins")
    folders = list(plugins.submodule_search_locations or ()) if plugins else []
    names = [module.name for module in pkgutil.iter_modules(folders)]
    names += ["cuda"] if find_spec("jaxlib.cuda") else []  # before there were plug-ins
    return next((_VENDORS[word] for word in _VENDORS if word in " ".join(names)), "")


def find_devices(wanted: str) -> list[Device]:
    require_version("JAX", jax.__version__, (0, 4))
    for name in ("JAX_PLATFORMS", "JAX_PLATFORM_NAME"):
        if os.environ.get(name, "").startswith("cpu"):
            print(f"{name}={os.environ[name]} keeps JAX on the CPU")
    if wanted == "cpu":
        jax.config.update("jax_platforms", "cpu")
    driver = f"JAX {jax.__version__}"
    return [
        the_cpu(driver, handle)
        if handle.platform == "cpu"
        else Device(handle.device_kind, _kind(handle), driver, handle)
        for handle in jax.local_devices()
    ]


def _kind(handle: Any) -> str:
    return "gpu" if handle.platform.lower() in ("gpu", *_VENDORS) else "accelerator"


def _run(what: str, function: Callable[..., Any], device: Device, *inputs: Any) -> Any:
    operands = [jax.device_put(numpy.float32(values), device.handle) for values in inputs]
    program = jax.jit(function).lower(*operands)
    if device.kind == "gpu" and built_for() != APPLE and release_of(jax.__version__) > (0, 4):
        # XLA would write small products itself, and leave the BLAS untried.
        result = program.compile({"xla_gpu_enable_triton_gemm": False})(*operands)
    else:
        result = program.compile()(*operands)
    require_place(what, set(result.devices()), {device.handle})
    return result.tolist()


def compute(device: Device) -> list[str]:
    def elementwise(left: Any, other: Any) -> Any:
        return left * other + lax.sin(left)

    def convolve(images: Any, filters: Any) -> Any:
        return lax.conv(images, filters, (1, 1), "VALID")

    left = workload.LEFT
    workload.check_elementwise(
        _run(workload.ELEMENTWISE, elementwise, device, left, workload.OTHER)
    )
    workload.check_matmul(_run(workload.MATMUL, lax.dot, device, left, workload.RIGHT))
    inputs = workload.IMAGES, workload.FILTERS
    workload.check_convolution(_run(workload.CONVOLUTION, convolve, device, *inputs))
    return []


def all_reduce(devices: Sequence[Device]) -> list[str]:
    handles = [device.handle for device in devices]
    summing = jax.pmap(lambda share: lax.psum(share, "devices"), "devices", devices=handles)
    totals = summing(numpy.float32(workload.shares(len(devices))))
    require_place("the sum", totals.devices(), set(handles))
    workload.check_all_reduce(totals.tolist())
    return []
