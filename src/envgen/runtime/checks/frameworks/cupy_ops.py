"""CuPy's precompiled code, its run-time compiler, its BLAS, and its FFT in place of a DNN library."""

from __future__ import annotations

import os
import traceback
from typing import Any

import cupy

from ...model.host import AMD, NVIDIA
from . import workload
from .devices import Device, require_place

_SOURCE = """
extern "C" __global__ void combine(const float *left, const float *other, float *out)
{
    int item = blockIdx.x * blockDim.x + threadIdx.x;
    out[item] = left[item] * other[item] + sinf(left[item]);
}
"""


def built_for() -> str:
    return AMD if cupy.cuda.runtime.is_hip else NVIDIA


def find_devices(wanted: str) -> list[Device]:
    runtime = cupy.cuda.runtime
    try:
        count = runtime.getDeviceCount()
    except runtime.CUDARuntimeError:
        traceback.print_exc()
        return []
    names = [runtime.getDeviceProperties(number)["name"].decode() for number in range(count)]
    return [Device(name, "gpu", f"CuPy {cupy.__version__}", n) for n, name in enumerate(names)]


def compute(device: Device) -> list[str]:
    def fetched(what: str, result: Any) -> Any:
        require_place(what, f"GPU {result.device.id}", f"GPU {device.handle}")
        return result.tolist()

    os.environ["CUPY_CACHE_IN_MEMORY"] = "1"  # code from an earlier run would hide a lost compiler
    cupy.cuda.Device(device.handle).use()
    left, other, right, images, filters = (
        cupy.asarray(values, cupy.float32)
        for values in (
            *(workload.LEFT, workload.OTHER, workload.RIGHT),
            *(workload.IMAGES, workload.FILTERS),
        )
    )
    what = "the sorted row"
    workload.compare(what, fetched(what, cupy.sort(left[0])), sorted(workload.LEFT[0]))

    out = cupy.full_like(left, cupy.nan)
    cupy.RawKernel(_SOURCE, "combine")(left.shape[:1], left.shape[1:], (left, other, out))
    workload.check_elementwise(fetched(workload.ELEMENTWISE, out))
    workload.check_matmul(fetched(workload.MATMUL, left @ right))

    size = images.shape[2:]
    spectra = cupy.fft.rfft2(images) * cupy.fft.rfft2(filters, size).conj()
    circular = cupy.fft.irfft2(spectra.sum(axis=1), size)
    height, width = (whole - part + 1 for whole, part in zip(size, filters.shape[2:]))
    workload.check_convolution(fetched(workload.CONVOLUTION, circular[None, :, :height, :width]))
    return []
