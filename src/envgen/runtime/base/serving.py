"""The inside of a process that `child` started. It saves each answer at once, in case it then dies.

This is the process under test, so nothing here may load a library that a framework could clash
with, as hashlib loads OpenSSL.
"""

from __future__ import annotations

import faulthandler
import json
import sys
import traceback
from typing import Callable, TypeVar

from .records import from_json, to_json

_Request = TypeVar("_Request")
Answer = Callable[[object], None]


def serve(job_file: str, kind: type[_Request], work: Callable[[_Request, Answer], None]) -> int:
    """The exit code. `work` may answer many times, as it learns more."""
    with open(job_file, encoding="ascii") as file:
        job = json.load(file)
    recorded: dict[str, object] = {}

    def record(key: str, value: object) -> None:
        recorded[key] = to_json(value)
        with open(job["record"], "w", encoding="ascii") as file:
            json.dump(recorded, file)

    if sys.platform != "win32":  # there it also reports exceptions that a driver handles itself
        faulthandler.enable()
    faulthandler.dump_traceback_later(max(job["timeout"] - 5, job["timeout"] / 2))  # shows a hang
    try:
        work(from_json(kind, job["request"]), lambda answer: record("answer", answer))
    except SystemExit as stop:
        if not isinstance(stop.code, (int, type(None))):
            print(stop.code, file=sys.stderr)
            return 1
        return stop.code or 0
    except BaseException as error:
        record("error", describe(error, work.__module__))
        print(recorded["error"], file=sys.stderr)
        return 1
    record("finished", True)
    return 0


def describe(error: BaseException, server: str) -> str:
    """The chained traceback, from the first frame that does more than start the work."""
    frames = error.__traceback__
    machinery = (__name__, server, "runpy", "importlib", "importlib._bootstrap")
    while frames and frames.tb_frame.f_globals.get("__name__") in machinery:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()[-20000:]
