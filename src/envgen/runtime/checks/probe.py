"""The inside of a check's process. It records what it learns as it goes, in case it then dies."""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
import re
import runpy
import sys
import traceback
from typing import Any, Callable

Record = Callable[..., None]

_TOOLKIT = re.compile(
    r"/.*/lib(?:cudart|cublas|cudnn|cufft|curand|cusolver|cusparse|nccl|nvrtc|nvvm|nvJitLink)"
    r"[^/\n]*\.so[.\d]*$",
    re.M,
)


def main(job_file: str) -> int:
    with open(job_file, encoding="ascii") as file:
        job = json.load(file)
    known: dict[str, Any] = {}

    def record(**facts: object) -> None:
        known.update(facts)
        with open(job["record"], "w", encoding="ascii") as file:
            json.dump(known, file)

    if sys.platform != "win32":  # there it also reports exceptions that a driver handles itself
        faulthandler.enable()
    faulthandler.dump_traceback_later(max(job["timeout"] - 5, job["timeout"] / 2))  # shows a hang
    try:
        _JOBS[job["kind"]](job, record)
    except SystemExit as stop:
        if not isinstance(stop.code, (int, type(None))):
            print(stop.code, file=sys.stderr)
            return 1
        return stop.code or 0
    except BaseException as error:
        record(error=_describe(error))
        print(known["error"], file=sys.stderr)
        return 1
    finally:
        if "prefix" in job:
            record(outside=_toolkit_outside(job["prefix"]))
    record(finished=True)
    return 0


def _describe(error: BaseException) -> str:
    """The chained traceback, from the first frame that is not this module's machinery."""
    frames = error.__traceback__
    machinery = (__name__, "runpy", "importlib", "importlib._bootstrap")
    while frames and frames.tb_frame.f_globals.get("__name__") in machinery:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()[-20000:]


def _is_inside(path: str, folder: str) -> bool:
    return os.path.realpath(path).startswith(os.path.join(os.path.realpath(folder), ""))


def _toolkit_outside(prefix: str) -> list[str]:
    try:
        with open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
            loaded = set(_TOOLKIT.findall(maps.read()))
    except OSError:
        return []
    return sorted(path for path in loaded if not _is_inside(path, prefix))


def _python(job: dict[str, Any], record: Record) -> None:
    if not os.path.samefile(sys.prefix, job["prefix"]):
        raise RuntimeError(f"this Python belongs to {sys.prefix}, not to the environment")
    record(notes=["Python {}.{}.{}".format(*sys.version_info)])


def _libraries(job: dict[str, Any], record: Record) -> None:
    import ctypes

    folders = [folder for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":") if folder]
    for name in job["libraries"]:
        # Not by bare name: conda's Python would find it in lib/ where a wheel would not.
        paths = [os.path.join(folder, name) for folder in folders]
        found = next(filter(os.path.exists, paths), None)
        if found is None or not _is_inside(found, job["prefix"]):
            raise OSError(f"the loader's path does not lead to the environment's {name}")
        ctypes.CDLL(found)


def _imports(job: dict[str, Any], record: Record) -> None:
    for name in job["modules"]:
        importlib.import_module(name)


def _script(job: dict[str, Any], record: Record) -> None:
    copy = os.path.abspath(os.path.basename(job["script"]))
    sys.argv[:] = [copy]
    sys.path.insert(0, os.path.dirname(copy))
    runpy.run_path(copy, run_name="__main__")


def _kernel(job: dict[str, Any], record: Record) -> None:
    kernel = importlib.import_module(f"{__package__}.frameworks.{job['module']}")
    if job.get("call"):
        record(notes=getattr(kernel, job["call"])())
        return
    devices = kernel.find_devices(job["device"])
    fitting = [device for device in devices if job.get("fallback") or device.fits(job["device"])]
    record(found=[[device.name, device.kind] for device in devices], fitting=len(fitting))
    if fitting:
        device = fitting[job.get("index", 0)]
        record(device=device.name, device_kind=device.kind, driver=device.driver)
        record(notes=kernel.compute(device))


def _nvidia(job: dict[str, Any], record: Record) -> None:
    from ..machine import drivers

    record(facts=drivers.nvidia())


def _opencl(job: dict[str, Any], record: Record) -> None:
    from ..machine import drivers

    record(facts=drivers.opencl(job["library"]))


_JOBS = {
    "python": _python,
    "libraries": _libraries,
    "import": _imports,
    "script": _script,
    "kernel": _kernel,
    "nvidia": _nvidia,
    "opencl": _opencl,
}
