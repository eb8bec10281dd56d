"""Runs one job of `probe` in a process of its own, so that a crash or a hang is a result."""

from __future__ import annotations

import contextlib
import errno
import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Mapping

from . import process
from .files import read_json, remove_path

ENTRY = Path(os.path.abspath(__file__)).parents[1]
_KEPT_CHARACTERS = 40000


def clean_environ(inherited: Mapping[str, str]) -> dict[str, str]:
    """Without what would let another Python's packages in, and with untranslated messages."""
    dropped = ("PYTHONPATH", "PYTHONHOME", "PYTHONINSPECT", "PYTHONOPTIMIZE", "LANGUAGE", "LC_ALL")
    env = {name: value for name, value in inherited.items() if name not in dropped}
    if inherited.get("LC_ALL"):
        env["LC_CTYPE"] = inherited["LC_ALL"]
    env.update(LC_MESSAGES="C", PYTHONNOUSERSITE="1", PYTHONUNBUFFERED="1")
    env.update(PYTHONIOENCODING="utf-8:backslashreplace")
    return env


def run_job(
    python: Path | str, job: Mapping[str, Any], env: Mapping[str, str], timeout: float
) -> dict[str, Any]:
    """What the job recorded, with its `code`, `timed_out`, `seconds` and `log`."""
    scratch = Path(tempfile.mkdtemp(prefix="envgen-check-"))
    try:
        # Frameworks and scripts write into the current folder, so each job gets its own.
        work = scratch / "work"
        job = dict(job, timeout=timeout, record=str(scratch / "record.json"))
        home = Path(job["script"]).parent if job.get("script") else None
        if home and home.is_dir():
            shutil.copytree(home, work)
        else:
            work.mkdir()
        job_file = scratch / "job.json"
        job_file.write_text(json.dumps(job), "ascii")
        started = time.monotonic()
        result = _start(python, job_file, work, env, timeout)
        log = result.output.replace(str(work), str(home)) if home else result.output
        return {
            **(read_json(Path(job["record"])) or {}),
            "code": result.code,
            "timed_out": result.timed_out,
            "seconds": round(time.monotonic() - started, 3),
            "log": _shortened(log),
        }
    finally:
        with contextlib.suppress(OSError):  # Windows holds on to the folder of a killed process
            remove_path(scratch)


def _start(
    python: Path | str, job_file: Path, work: Path, env: Mapping[str, str], timeout: float
) -> process.Result:
    def in_fork() -> None:
        from ..checks import probe

        os.chdir(work)
        code = probe.main(str(job_file))
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)

    try:
        return process.run(
            [python, ENTRY, "checks.probe", job_file], env=env, cwd=work, timeout=timeout
        )
    except process.CannotStart as error:
        if error.errno != errno.ENOEXEC or not os.path.samefile(python, sys.executable):
            return process.Result(127, error.message)
    # Under qemu-user with no binfmt entry, the kernel cannot start this very Python again.
    return process.run_forked(in_fork, env, timeout, job_file.with_name("log"))


def _shortened(log: str) -> str:
    half = _KEPT_CHARACTERS // 2
    return log if len(log) <= _KEPT_CHARACTERS else f"{log[:half]}\n[...]\n{log[-half:]}"
