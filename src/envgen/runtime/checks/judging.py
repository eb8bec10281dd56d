"""Turns a check's raw outcome into a row of the report: passed, failed or skipped, and why."""

from __future__ import annotations

import signal
from typing import Any, Mapping

from ..base.secrets import redact
from ..diagnosis.matching import Diagnosis, blames_host, diagnose, explain, relevant_end

Facts = Mapping[str, Any]

# Windows reports a crash as an NTSTATUS exit code.
_WINDOWS_CRASHES = {0xC0000005: "SIGSEGV", 0xC000001D: "SIGILL", 0xC0000409: "SIGABRT"}


def row(
    name: str, status: str, diagnosis: Diagnosis | None = None, log: str = "", **more: object
) -> dict[str, Any]:
    return {
        "name": name,
        "status": status,
        "device": None,
        "seconds": 0.0,
        "diagnosis": diagnosis and {key: redact(text) for key, text in diagnosis.items()},
        **({"log": relevant_end(redact(log))} if status != "passed" and log.strip() else {}),
        **more,
    }


def judge(outcome: Facts, plan: Facts, host: Facts) -> dict[str, Any]:
    status, diagnosis = _verdict(outcome, plan, host)
    more = {key: outcome[key] for key in ("device", "device_kind", "driver") if key in outcome}
    if outcome.get("notes"):
        more["notes"] = outcome["notes"]
    if outcome["job"].get("fallback"):
        more["fallback"] = True
    log = outcome["log"]
    return row(outcome["name"], status, diagnosis, log, seconds=outcome["seconds"], **more)


def _verdict(outcome: Facts, plan: Facts, host: Facts) -> tuple[str, Diagnosis | None]:
    code, log, kind = outcome["code"], outcome["log"], outcome["job"]["kind"]
    if outcome["timed_out"]:
        return "failed", explain("timeout", plan, host, seconds=f"{outcome['timeout']:g}")
    if code == 0 and not outcome.get("finished") and kind != "script":
        return "failed", explain("no-result", plan, host)
    if code == 0 and outcome.get("fitting") == 0:
        return "skipped", _no_device(outcome, plan, host)
    if code == 0:
        return "passed", None
    # Only the exception itself can excuse a failure: healthy runs also warn of a missing driver.
    found = diagnose(outcome.get("error", ""), plan, host)
    if found:
        return "skipped" if blames_host(found, host) else "failed", found
    crash = _signal_name(code)
    if crash and crash != "SIGABRT":  # a program that aborts says why first
        found = diagnose(f"ended by {crash}", plan, host)
    found = found or diagnose(log + (f"\nended by {crash}" if crash else ""), plan, host)
    if not found and kind == "python":
        found = explain("python-broken", plan, host)
    ending = f"was ended by {crash}" if crash else f"exited with code {code}"
    return "failed", found or explain("unknown", plan, host, ending=ending)


def _signal_name(code: int) -> str | None:
    if code >= 0:
        return _WINDOWS_CRASHES.get(code)
    return next((known.name for known in signal.Signals if known == -code), f"signal {-code}")


def _no_device(outcome: Facts, plan: Facts, host: Facts) -> Diagnosis:
    """Why a kernel found no device of the kind that the recipe asks for."""
    found, wanted, nvidia = outcome["found"], outcome["job"]["device"], host["nvidia"]
    names = ", ".join(f"{name} ({kind})" for name, kind in found) or "none"
    if found and all(kind == "simulator" for _, kind in found):
        return explain("simulator-only", plan, host, found=found[0][0])
    if outcome["job"]["module"] == "opencl_add":
        wanted = {"any": "device"}.get(wanted, wanted.upper())
        return explain("no-opencl-device", plan, host, wanted=wanted, found=names)
    if nvidia is None:
        return explain("no-nvidia-driver", plan, host)
    if nvidia.get("error"):
        return explain("nvidia-driver-broken", plan, host, error=nvidia["error"])
    if not nvidia["gpus"]:
        return explain("no-gpu-visible", plan, host)
    return diagnose(outcome["log"], plan, host) or explain("gpu-unused", plan, host, found=names)
