"""Runs every check on the machine that this process is on, and returns the raw outcomes."""

from __future__ import annotations

import os
import platform
from pathlib import Path
from typing import Any, Iterator, Mapping

from ..activation.environ import activated_environ
from ..base.child import clean_environ, run_job
from ..base.errors import EnvgenError
from ..machine import host
from ..model.prefix import Prefix
from .frameworks import KERNELS

_START_SECONDS = 120

# What a kernel can still do without its device: a label, changes to the job, and variables.
_OTHER_DEVICE: list[tuple[str, dict[str, Any], dict[str, str]]] = [("fall-back", {}, {})]
_FALLBACKS = {
    "numba-cuda": [
        ("compile to PTX", {"call": "compile_to_ptx"}, {"NUMBA_ENABLE_CUDASIM": "0"}),
        ("simulator", {}, {"NUMBA_ENABLE_CUDASIM": "1"}),
    ]
}


def node_name() -> str:
    return os.environ.get("SLURMD_NODENAME") or platform.node()


def run_node(order: Mapping[str, Any]) -> dict[str, Any]:
    """`order` has `prefix`, `folder`, `libraries`, `checks`, `all_devices` and `opencl`."""
    prefix = Prefix(Path(os.path.abspath(order["prefix"])))
    base = clean_environ(os.environ)
    fault = None
    try:
        env = activated_environ(prefix, base)
    except EnvgenError as error:
        env, fault = (
            base,
            {"id": "activation-failed", "cause": error.message, "fix": error.hint or ""},
        )
    facts = {**host.basic_facts(), "nvidia": host.nvidia_facts(env)}
    if order["opencl"]:
        facts["opencl"] = host.opencl_facts(base)
    return {
        "name": node_name(),
        "host": facts,
        "warnings": _path_warnings(env),
        "activation_fault": fault,
        "outcomes": [] if fault else list(_outcomes(order, prefix, env)),
    }


def _outcomes(
    order: Mapping[str, Any], prefix: Prefix, env: dict[str, str]
) -> Iterator[dict[str, Any]]:
    def run(name: str, job: dict[str, Any], timeout: float, **variables: str) -> dict[str, Any]:
        job = dict(job, prefix=str(prefix.path))
        done = run_job(prefix.python, job, {**env, **variables}, timeout)
        return {**done, "name": name, "job": job, "timeout": timeout}

    python = run("python", {"kind": "python"}, _START_SECONDS)
    yield python
    if not python.get("finished"):
        return
    if order["libraries"]:
        job = {"kind": "libraries", "libraries": order["libraries"]}
        yield run("libraries", job, _START_SECONDS)
    for check in order["checks"]:
        name, timeout, job = check["name"], check["timeout"], _job(check, order["folder"])
        first = run(name, job, timeout)
        yield first
        if first.get("fitting") == 0:
            default = _OTHER_DEVICE if first["found"] else []
            for label, changes, variables in _FALLBACKS.get(check["kernel"], default):
                lesser = {**job, **changes, "fallback": True}
                yield run(f"{name} ({label})", lesser, timeout, **variables)
        elif order["all_devices"]:
            for index in range(1, first.get("fitting", 0)):
                yield run(name, dict(job, index=index), timeout)


def _job(check: Mapping[str, Any], folder: str) -> dict[str, Any]:
    if check["kernel"]:
        return {"kind": "kernel", "module": KERNELS[check["kernel"]][0], "device": check["device"]}
    if check["script"]:
        return {"kind": "script", "script": os.path.abspath(os.path.join(folder, check["script"]))}
    return {"kind": "import", "modules": check["modules"]}


def _path_warnings(env: Mapping[str, str]) -> list[str]:
    value = env.get("LD_LIBRARY_PATH")
    return [
        f"LD_LIBRARY_PATH names {entry}, which is not a folder"
        if entry
        else "LD_LIBRARY_PATH has an empty entry, which loads libraries from the current folder"
        for entry in dict.fromkeys(value.split(":") if value else [])
        if not os.path.isdir(entry) and "$" not in entry  # the loader expands $ORIGIN and $LIB
    ]
