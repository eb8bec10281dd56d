"""The inside of a check's process."""

import importlib
import os
import re
import runpy
import sys
from dataclasses import dataclass, replace
from typing import Iterator, Optional, Tuple

from ..base.serving import Answer, serve
from .frameworks import FRAMEWORKS

_TOOLKIT = re.compile(
    r"/.*/lib(?:cudart|cublas|cudnn|cufft|curand|cusolver|cusparse|nccl|nvrtc|nvvm|nvJitLink)"
    r"[^/\n]*\.so[.\d]*$",
    re.M,
)


@dataclass(frozen=True)
class Job:
    kind: str  # a key of _WORK
    prefix: str
    names: Tuple[str, ...] = ()  # of libraries or modules
    script: str = ""
    kernel: str = ""
    device: str = "any"
    number: int = 0  # which of the fitting devices
    fallback: bool = False  # any device will do
    call: Optional[str] = None


@dataclass(frozen=True)
class SeenDevice:
    name: str
    kind: str
    driver: str


@dataclass(frozen=True)
class Observed:
    notes: Tuple[str, ...] = ()
    found: Tuple[SeenDevice, ...] = ()
    fitting: Optional[int] = None  # how many of them the job could use
    used: Optional[SeenDevice] = None
    outside: Tuple[str, ...] = ()  # CUDA libraries that were loaded from outside the prefix


def main(job_file: str) -> int:
    return serve(job_file, Job, _observe)


def _observe(job: Job, answer: Answer) -> None:
    observed = Observed()
    try:
        for observed in _WORK[job.kind](job) or ():
            answer(observed)
    finally:
        answer(replace(observed, outside=_toolkit_outside(job.prefix)))


def _is_inside(path: str, folder: str) -> bool:
    """Not the one in base/files.py, which imports hashlib."""
    return os.path.realpath(path).startswith(os.path.join(os.path.realpath(folder), ""))


def _toolkit_outside(prefix: str) -> Tuple[str, ...]:
    try:
        with open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
            loaded = set(_TOOLKIT.findall(maps.read()))
    except OSError:
        return ()
    return tuple(sorted(path for path in loaded if not _is_inside(path, prefix)))


def _python(job: Job) -> Iterator[Observed]:
    if not os.path.samefile(sys.prefix, job.prefix):
        raise RuntimeError(f"this Python belongs to {sys.prefix}, not to the environment")
    yield Observed(notes=("Python {}.{}.{}".format(*sys.version_info),))


def _libraries(job: Job) -> None:
    import ctypes

    folders = [folder for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]
    for name in job.names:
        # Not by bare name: conda's Python would find it in lib/ where a wheel would not.
        paths = [os.path.join(folder, name) for folder in folders]
        found = next(filter(os.path.exists, paths), None)
        if found is None or not _is_inside(found, job.prefix):
            raise OSError(f"the loader's path does not lead to the environment's {name}")
        ctypes.CDLL(found)


def _imports(job: Job) -> None:
    for name in job.names:
        importlib.import_module(name)


def _script(job: Job) -> None:
    copy = os.path.abspath(os.path.basename(job.script))
    sys.argv[:] = [copy]
    sys.path.insert(0, os.path.dirname(copy))
    runpy.run_path(copy, run_name="__main__")


def _kernel(job: Job) -> Iterator[Observed]:
    kernel = importlib.import_module(f".frameworks.{FRAMEWORKS[job.kernel].module}", __package__)
    if job.call:
        yield Observed(notes=tuple(getattr(kernel, job.call)()))
        return
    devices = kernel.find_devices(job.device)
    seen = tuple(SeenDevice(device.name, device.kind, device.driver) for device in devices)
    fitting = [n for n, device in enumerate(devices) if job.fallback or device.fits(job.device)]
    observed = Observed(found=seen, fitting=len(fitting))
    if fitting:
        observed = replace(observed, used=seen[fitting[job.number]])
        yield observed
        observed = replace(observed, notes=tuple(kernel.compute(devices[fitting[job.number]])))
    yield observed


_WORK = {
    "python": _python,
    "libraries": _libraries,
    "import": _imports,
    "script": _script,
    "kernel": _kernel,
}
