"""All that envgen knows about each framework, apart from its kernel.

A kernel is the module here that the description names. It imports its framework, so only a check's
own process imports it. `devices` says what it must define.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping

CUDA, OPENCL = "cuda", "opencl"


@dataclass(frozen=True)
class Fallback:
    """What a kernel can still do without its device."""

    label: str
    call: str | None = None  # a function of the kernel's module; by default the kernel itself
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Framework:
    kernel: str  # as a recipe names it
    module: str
    api: str  # how it reaches a GPU
    packages: tuple[str, ...]  # pip's names for it
    gpu_packages: tuple[str, ...] = ()  # the names of builds that are made for a GPU
    runs_on_cpu: bool = True
    fallbacks: tuple[Fallback, ...] = ()  # by default, it runs on whatever other device there is

    @property
    def all_packages(self) -> tuple[str, ...]:
        return (*self.packages, *self.gpu_packages)

    @property
    def default_device(self) -> str:
        return "any" if self.runs_on_cpu else "gpu"

    def needs_nvidia(self, device: str) -> bool:
        return self.api == CUDA and (device == "gpu" or not self.runs_on_cpu)


FRAMEWORKS = {
    framework.kernel: framework
    for framework in (
        Framework("opencl-add", "opencl_add", OPENCL, ("pyopencl",)),
        Framework(
            "numba-cuda",
            "numba_cuda",
            CUDA,
            ("numba-cuda",),
            runs_on_cpu=False,
            fallbacks=(
                Fallback("compile to PTX", "compile_to_ptx", {"NUMBA_ENABLE_CUDASIM": "0"}),
                Fallback("simulator", variables={"NUMBA_ENABLE_CUDASIM": "1"}),
            ),
        ),
        Framework("mindspore-add", "mindspore_add", CUDA, ("mindspore",), ("mindspore-gpu",)),
        Framework("paddle-add", "paddle_add", CUDA, ("paddlepaddle",), ("paddlepaddle-gpu",)),
    )
}
