"""Three CUDA kernels through numba, each timed against NumPy on the CPU."""

from __future__ import annotations

import time
import traceback
from typing import Any, Callable

import numba
import numpy
from numba import cuda

from .arrays import compare, operands
from .devices import Device

THRESHOLD = 50


def _squared_difference(first: Any, second: Any, out: Any) -> None:
    for item in range(cuda.grid(1), out.shape[0], cuda.gridsize(1)):
        difference = first[item] - second[item]
        out[item] = difference * difference


def _thresholded_difference(first: Any, second: Any, out: Any) -> None:
    row, column = cuda.grid(2)
    if row < out.shape[0] and column < out.shape[1]:
        out[row, column] = 255 if abs(first[row, column] - second[row, column]) > THRESHOLD else 0


def _subtract(first: Any, second: Any) -> Any:
    return first - second


def find_devices(wanted: str) -> list[Device]:
    if hasattr(cuda, "simulator") and cuda.jit is cuda.simulator.jit:
        return [Device("numba's CUDA simulator", "simulator", f"numba {numba.__version__}")]
    try:
        gpus = list(cuda.gpus)
    except cuda.CudaSupportError:
        traceback.print_exc()
        return []
    driver = "CUDA {}.{}".format(*cuda.cudadrv.driver.driver.get_version())
    names = [gpu.name.decode() if isinstance(gpu.name, bytes) else gpu.name for gpu in gpus]
    return [Device(name, "gpu", driver, number) for number, name in enumerate(names)]


def compute(device: Device) -> list[str]:
    # The simulator starts a Python thread for each CUDA thread, and has no `vectorize`.
    real = device.kind == "gpu"
    if real:
        cuda.select_device(device.handle)
    size, side, grid = (1 << 20, 128, (128, 256)) if real else (100, 8, (2, 8))
    vectors, images = operands(size), operands(side, side)
    tiles = ((side // 8, side // 8), (8, 8))
    works: list[tuple[str, Callable[..., Any], Callable[..., Any], Any]] = [
        (
            "squared difference",
            _launching(cuda.jit(_squared_difference)[grid]),
            lambda first, second: (first - second) ** 2,
            vectors,
        ),
        (
            "thresholded difference",
            _launching(cuda.jit(_thresholded_difference)[tiles]),
            lambda first, second: numpy.where(abs(first - second) > THRESHOLD, 255, 0),
            images,
        ),
    ]
    if real:
        subtract = numba.vectorize(["float32(float32, float32)"], target="cuda")(_subtract)
        works.append(("vectorized subtraction", subtract, numpy.subtract, vectors))
    notes = []
    for name, on_device, on_cpu, arrays in works:
        compare(f"the {name}", on_device(*arrays), on_cpu(*arrays))  # this call also compiles
        if real:
            gpu, cpu = _milliseconds(on_device, arrays), _milliseconds(on_cpu, arrays)
            notes.append(f"{name}: GPU {gpu:.2f} ms with copies, CPU {cpu:.2f} ms")
    return notes


def _launching(kernel: Any) -> Callable[..., Any]:
    def launch(first: Any, second: Any) -> Any:
        out = cuda.to_device(numpy.full_like(first, numpy.nan))
        kernel(cuda.to_device(first), cuda.to_device(second), out)
        return out.copy_to_host()

    return launch


def _milliseconds(work: Callable[..., Any], arrays: Any) -> float:
    started = time.perf_counter()
    work(*arrays)
    return (time.perf_counter() - started) * 1000


def compile_to_ptx() -> list[str]:
    """Exercises the toolkit where there is no GPU."""
    for function, array in (
        (_squared_difference, numba.float32[:]),
        (_thresholded_difference, numba.float32[:, :]),
    ):
        ptx, _ = cuda.compile_ptx(function, (array,) * 3, cc=(8, 0))
        if ".entry" not in ptx:
            raise RuntimeError(f"the PTX of {function.__name__} holds no kernel")
    return []
