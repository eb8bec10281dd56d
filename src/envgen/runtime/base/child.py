"""Runs a module of the runtime in a process of its own, so that a crash or a hang is a result.

The module's `main` hands its work to `serving.serve`.
"""

import contextlib
import errno
import importlib
import json
import os
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Dict, Mapping, Optional, Tuple, Type, TypeVar

from . import process
from .files import read_json, remove_path
from .records import from_json, to_json

_Answer = TypeVar("_Answer")

_RUNTIME = Path(os.path.abspath(__file__)).parents[1]
_KEPT_CHARACTERS = 40000


@dataclass(frozen=True)
class Ending:
    code: int  # negative for a signal
    timed_out: bool
    seconds: float
    log: str
    error: Optional[str]  # the traceback of the exception that ended the work
    finished: bool  # false also where the work exited early with 0


def clean_environ(inherited: Mapping[str, str]) -> Dict[str, str]:
    """Without what would let another Python's packages in, and with untranslated messages."""
    dropped = ("PYTHONPATH", "PYTHONHOME", "PYTHONINSPECT", "PYTHONOPTIMIZE", "LANGUAGE", "LC_ALL")
    env = {name: value for name, value in inherited.items() if name not in dropped}
    if inherited.get("LC_ALL"):
        env["LC_CTYPE"] = inherited["LC_ALL"]
    env.update(LC_MESSAGES="C", PYTHONNOUSERSITE="1", PYTHONUNBUFFERED="1")
    env.update(PYTHONIOENCODING="utf-8:backslashreplace")
    return env


def run_child(
    python: Path,
    module: str,
    request: object,
    answer: Type[_Answer],
    env: Mapping[str, str],
    timeout: float,
    home: Optional[Path] = None,
) -> Tuple[_Answer, Ending]:
    """The last answer that it gave, and how it ended. It starts in a copy of the folder `home`."""
    scratch = Path(tempfile.mkdtemp(prefix="envgen-check-"))
    try:
        # Frameworks and scripts write into the current folder, so each child gets its own.
        work, job_file, record = scratch / "work", scratch / "job.json", scratch / "record.json"
        if home and home.is_dir():
            shutil.copytree(home, work)
        else:
            work.mkdir()
        job = {"request": to_json(request), "timeout": timeout, "record": str(record)}
        job_file.write_text(json.dumps(job), "ascii")
        started = time.monotonic()
        result = _start(python, module, job_file, work, env, timeout)
        log = result.output.replace(str(work), str(home)) if home else result.output
        recorded = read_json(record) or {}
        return from_json(answer, recorded.get("answer", {})), Ending(
            code=result.code,
            timed_out=result.timed_out,
            seconds=round(time.monotonic() - started, 3),
            log=_shortened(log),
            error=recorded.get("error"),
            finished=recorded.get("finished", False),
        )
    finally:
        with contextlib.suppress(OSError):  # Windows holds on to the folder of a killed process
            remove_path(scratch)


def _start(
    python: Path, module: str, job_file: Path, work: Path, env: Mapping[str, str], timeout: float
) -> process.Result:
    def in_fork() -> None:
        os.chdir(work)
        code = importlib.import_module(f"..{module}", __package__).main(str(job_file))
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)

    try:
        return process.run([python, _RUNTIME, module, job_file], env=env, cwd=work, timeout=timeout)
    except process.CannotStart as error:
        if error.errno != errno.ENOEXEC or not os.path.samefile(python, sys.executable):
            return process.Result(127, error.message)
    # Under qemu-user with no binfmt entry, the kernel cannot start this very Python again.
    return process.run_forked(in_fork, env, timeout, job_file.with_name("log"))


def _shortened(log: str) -> str:
    half = _KEPT_CHARACTERS // 2
    return log if len(log) <= _KEPT_CHARACTERS else f"{log[:half]}\n[...]\n{log[-half:]}"
