"""Checks an environment and builds the report."""

from __future__ import annotations

import contextlib
import os
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable, Iterator, Sequence

from ..activation.environ import activated_environ
from ..base.child import clean_environ
from ..base.files import write_json
from ..base.records import to_json
from ..base.secrets import redact, register_environment
from ..diagnosis.matching import diagnose, explain
from ..install.drift import find_drift
from ..machine.host import basic_facts
from ..machine.platform import host_platform
from ..model.plan import RUNTIME_ARCHIVE, RUNTIME_PACKAGE, Plan
from ..model.prefix import Prefix
from ..model.report import FAILED, PASSED, PROVEN, SKIPPED, UNPROVEN, Node, Report, Row
from .jobs import NodeResult, Order
from .judging import judge, row
from .launcher import launch
from .node import run_node


@dataclass(frozen=True)
class CheckOptions:
    launcher: str | None = None
    all_devices: bool = False
    files: bool = False


def validate(
    prefix: Prefix, folder: Path, plan: Plan, options: CheckOptions, say: Callable[[str], None]
) -> Report:
    """`folder` has the checks' scripts and, for a launcher's tasks, the runtime."""
    register_environment()
    started = time.monotonic()
    drift = find_drift(prefix, plan, files=options.files)
    why = explain("drift", plan.facts, problems=_some(drift.problems)) if drift.problems else None
    rows = [row("packages", FAILED if why else PASSED, why, seconds=_since(started))]

    launched = options.launcher is not None
    nodes, trouble = _run(prefix, folder, plan, options, say)
    for node in nodes:
        rows += [replace(each, node=node.name if launched else None) for each in _rows(node, plan)]
    rows += trouble
    warnings = [*drift.notes, *(warning for node in nodes for warning in _warnings(node))]
    if not any(check.kernel for check in plan.checks):
        warnings.append("no kernel ran: the recipe's `smoke` names none")

    statuses = {each.status for each in rows}
    host = nodes[0].host if nodes else basic_facts()
    return Report(
        verdict=FAILED if FAILED in statuses else UNPROVEN if SKIPPED in statuses else PROVEN,
        target=plan.name,
        lock=plan.lock,
        host=host,
        emulated=host.emulated,
        checks=tuple(rows),
        warnings=tuple(map(redact, dict.fromkeys(warnings))),
        altered=drift.altered,
        seconds=_since(started),
        nodes=tuple(Node(node.name, node.host) for node in nodes) if launched else None,
    )


def keep_report(report: Report, prefix: Prefix, plan: Plan) -> None:
    """Only in the plan's own environment."""
    if prefix.holds(plan):
        with contextlib.suppress(OSError):  # a shared environment may be read-only
            write_json(prefix.report_file, to_json(report))


def _since(started: float) -> float:
    return round(time.monotonic() - started, 3)


def _some(problems: Sequence[str], most: int = 8) -> str:
    rest = [f"and {len(problems) - most} more"] if len(problems) > most else []
    return "; ".join([*problems[:most], *rest])


def _rows(node: NodeResult, plan: Plan) -> Iterator[Row]:
    if node.activation_fault:
        yield row("activation", FAILED, node.activation_fault)
    for outcome in node.outcomes:
        yield judge(outcome, plan.facts, node.host)


def _warnings(node: NodeResult) -> Iterator[str]:
    yield from node.warnings
    for outcome in node.outcomes:
        for path in outcome.observed.outside:
            yield f"{path} was loaded from outside the environment"


def _run(
    prefix: Prefix, folder: Path, plan: Plan, options: CheckOptions, say: Callable[[str], None]
) -> tuple[Sequence[NodeResult], list[Row]]:
    """The nodes that answered, and a row for each thing that kept one from answering."""
    names = [*plan.conda, *(package.name for package in plan.pip)]
    order = Order(
        prefix=os.path.abspath(prefix.path),
        folder=os.path.abspath(folder),
        libraries=plan.libraries,
        checks=plan.checks,
        all_devices=options.all_devices,
        opencl=any("opencl" in name or "ocl-icd" in name for name in names),
        leave_no_trace=not prefix.holds(plan),
    )
    foreign = plan.platform != host_platform()
    if options.launcher is None:
        if not foreign:
            return [run_node(order)], []
        why = explain("foreign-platform", plan.facts, platform=plan.platform, here=host_platform())
        return [], [row("python", SKIPPED, why)]

    env = clean_environ(os.environ)
    if order.leave_no_trace:
        env["PYTHONDONTWRITEBYTECODE"] = "1"
    if foreign and not prefix.is_windows:
        # An emulated Python may have to fork its checks, and a fork keeps the loader's old path.
        env = activated_environ(prefix, env)
    runtime = Path(order.folder, RUNTIME_ARCHIVE, RUNTIME_PACKAGE)
    done = launch(options.launcher, prefix.python.absolute(), runtime, order, env, say)
    trouble = [
        replace(row("launcher", FAILED, explain("task-lost", plan.facts), done.output), node=name)
        for name in done.lost
    ]
    if not trouble and (done.code or not done.nodes):
        why = diagnose(done.output, plan.facts) or explain(
            "launcher-failed", plan.facts, code=str(done.code), answered=str(len(done.nodes))
        )
        trouble.append(row("launcher", FAILED, why, done.output))
    return done.nodes, trouble
