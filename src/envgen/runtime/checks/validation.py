"""Checks an environment and builds the report."""

from __future__ import annotations

import contextlib
import os
import time
from pathlib import Path
from typing import Any, Mapping

from ..activation.environ import activated_environ
from ..base.child import clean_environ
from ..base.files import write_json
from ..base.secrets import redact, register_environment
from ..diagnosis.matching import diagnose, explain
from ..install.inventory import find_drift
from ..machine.host import basic_facts, host_platform
from ..model.prefix import Prefix
from .judging import judge, row
from .launcher import launch
from .node import run_node


def validate(
    prefix: Prefix,
    folder: Path,
    plan: Mapping[str, Any],
    *,
    launcher: str | None = None,
    all_devices: bool = False,
    files: bool = False,
) -> dict[str, Any]:
    register_environment()
    started = time.monotonic()
    drift = find_drift(prefix, plan, files=files)
    problem = explain("drift", plan, problems=_some(drift.problems)) if drift.problems else None
    seconds = round(time.monotonic() - started, 3)
    rows = [row("packages", "failed" if problem else "passed", problem, seconds=seconds)]
    warnings = list(drift.notes)

    nodes, trouble = _run(prefix, folder, plan, launcher, all_devices)
    for node in nodes:
        place = {"node": node["name"]} if launcher is not None else {}
        if node["activation_fault"]:
            rows.append(row("activation", "failed", node["activation_fault"], **place))
        rows += [{**judge(done, plan, node["host"]), **place} for done in node["outcomes"]]
        warnings += node["warnings"]
        warnings += [
            f"{path} was loaded from outside the environment"
            for done in node["outcomes"]
            for path in done.get("outside", [])
        ]
    rows += trouble
    if not any(check["kernel"] for check in plan["checks"]):
        warnings.append("no kernel ran: the recipe's `smoke` names none")

    statuses = {check["status"] for check in rows}
    verdict = (
        "failed" if "failed" in statuses else "unproven" if "skipped" in statuses else "proven"
    )
    host = nodes[0]["host"] if nodes else basic_facts()
    report = {
        "verdict": verdict,
        "target": plan["name"],
        "lock": plan["lock"],
        "host": host,
        "emulated": host.get("emulated"),
        "checks": rows,
        "warnings": [redact(warning) for warning in dict.fromkeys(warnings)],
        "altered": list(drift.altered),
        "seconds": round(time.monotonic() - started, 3),
    }
    if launcher is not None:
        report["nodes"] = [{"name": node["name"], "host": node["host"]} for node in nodes]
    with contextlib.suppress(OSError):  # a shared environment may be read-only
        write_json(prefix.report_file, report)
    return report


def _some(problems: list[str], most: int = 8) -> str:
    rest = [f"and {len(problems) - most} more"] if len(problems) > most else []
    return "; ".join(problems[:most] + rest)


def _run(
    prefix: Prefix, folder: Path, plan: Mapping[str, Any], launcher: str | None, all_devices: bool
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The nodes that answered, and a row for each thing that kept one from answering."""
    names = [*plan["conda"], *(package["name"] for package in plan["pip"])]
    order = {
        "prefix": os.path.abspath(prefix.path),
        "folder": os.path.abspath(folder),
        "libraries": plan["libraries"],
        "checks": plan["checks"],
        "all_devices": all_devices,
        "opencl": any("opencl" in name or "ocl-icd" in name for name in names),
    }
    foreign = plan["platform"] != host_platform()
    if launcher is None:
        if not foreign:
            return [run_node(order)], []
        why = explain("foreign-platform", plan, platform=plan["platform"], here=host_platform())
        return [], [row("python", "skipped", why)]

    env = clean_environ(os.environ)
    if foreign and not prefix.is_windows:
        # An emulated Python may have to fork its checks, and a fork keeps the loader's old path.
        env = activated_environ(prefix, env)
    tasks, result = launch(launcher, prefix.python.absolute(), order, env)
    nodes = [task for task in tasks if "outcomes" in task]
    trouble = [
        row("launcher", "failed", explain("task-lost", plan), result.output, node=task["name"])
        for task in tasks
        if "outcomes" not in task
    ]
    if not trouble and (result.code or not tasks):
        why = diagnose(result.output, plan) or explain(
            "launcher-failed", plan, code=str(result.code), answered=str(len(nodes))
        )
        trouble.append(row("launcher", "failed", why, result.output))
    return nodes, trouble
