"""Runs every check on the machine that this process is on, and returns the raw outcomes."""

from __future__ import annotations

import os
import platform
from dataclasses import replace
from pathlib import Path
from typing import Iterator, Mapping

from ..activation.environ import activated_environ
from ..base.child import clean_environ, run_child
from ..base.errors import EnvgenError
from ..machine import host
from ..model.plan import Check
from ..model.prefix import Prefix
from ..model.report import Diagnosis
from .frameworks import FRAMEWORKS, Fallback
from .jobs import NodeResult, Order, Outcome
from .probe import Job, Observed

_START_SECONDS = 120


def node_name() -> str:
    return os.environ.get("SLURMD_NODENAME") or platform.node()


def run_node(order: Order) -> NodeResult:
    prefix = Prefix(Path(os.path.abspath(order.prefix)))
    base = clean_environ(os.environ)
    if order.leave_no_trace:
        base["PYTHONDONTWRITEBYTECODE"] = "1"
    fault = None
    try:
        env = activated_environ(prefix, base)
    except EnvgenError as error:
        env, fault = base, Diagnosis("activation-failed", error.message, error.hint or "")
    facts = replace(host.basic_facts(), nvidia=host.nvidia_facts(env))
    if order.opencl:
        facts = replace(facts, opencl=host.opencl_facts(base))
    outcomes = () if fault else tuple(_outcomes(order, prefix, env))
    return NodeResult(node_name(), facts, _path_warnings(env), fault, outcomes)


def _outcomes(order: Order, prefix: Prefix, env: Mapping[str, str]) -> Iterator[Outcome]:
    def run(name: str, job: Job, timeout: float, **variables: str) -> Outcome:
        home = Path(job.script).parent if job.script else None
        done = run_child(
            prefix.python, "checks.probe", job, Observed, {**env, **variables}, timeout, home
        )
        return Outcome(name, job, timeout, *done)

    place = str(prefix.path)
    python = run("python", Job("python", place), _START_SECONDS)
    yield python
    if not python.ending.finished:
        return
    if order.libraries:
        yield run("libraries", Job("libraries", place, order.libraries), _START_SECONDS)
    for check in order.checks:
        job = _job(check, place, order.folder)
        first = run(check.name, job, check.timeout)
        yield first
        if first.observed.fitting == 0:
            on_another_device = [Fallback("fall-back")] if first.observed.found else []
            for way in FRAMEWORKS[job.kernel].fallbacks or on_another_device:
                lesser = replace(job, fallback=True, call=way.call)
                yield run(f"{check.name} ({way.label})", lesser, check.timeout, **way.variables)
        elif order.all_devices:
            for number in range(1, first.observed.fitting or 0):
                yield run(check.name, replace(job, number=number), check.timeout)


def _job(check: Check, prefix: str, folder: str) -> Job:
    if check.kernel:
        return Job("kernel", prefix, kernel=check.kernel, device=check.device)
    if check.script:
        return Job("script", prefix, script=os.path.abspath(os.path.join(folder, check.script)))
    return Job("import", prefix, check.modules)


def _path_warnings(env: Mapping[str, str]) -> tuple[str, ...]:
    value = env.get("LD_LIBRARY_PATH")
    return tuple(
        f"LD_LIBRARY_PATH names {entry}, which is not a folder"
        if entry
        else "LD_LIBRARY_PATH has an empty entry, which loads libraries from the current folder"
        for entry in dict.fromkeys(value.split(":") if value else [])
        if not os.path.isdir(entry) and "$" not in entry  # the loader expands $ORIGIN and $LIB
    )
