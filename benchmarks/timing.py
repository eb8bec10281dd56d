"""Times whole processes, taking turns so that every contestant meets the same machine."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Contestant:
    command: Sequence[str | Path]
    folder: Path
    env: Mapping[str, str]
    before: Callable[[], object] = lambda: None  # runs ahead of each measurement, off the clock


@dataclass(frozen=True)
class Figure:
    seconds: float
    mebibytes: float  # of the largest single process


def run_once(contestant: Contestant) -> Figure:
    contestant.before()
    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        child = subprocess.Popen(
            contestant.command,
            cwd=contestant.folder,
            env=contestant.env,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            log.seek(0)
            raise SystemExit(f"{contestant.command} failed:\n{log.read().decode()[-3000:]}")
    return Figure(seconds, usage.ru_maxrss / 1024)


def race(
    contestants: Mapping[str, Contestant], runs: int, warm_up: bool = True
) -> dict[str, Figure]:
    """Each one's median time and its highest peak of memory."""
    rounds = [
        {name: run_once(one) for name, one in contestants.items()} for _ in range(runs + warm_up)
    ][warm_up:]
    return {
        name: Figure(
            statistics.median(figures[name].seconds for figures in rounds),
            max(figures[name].mebibytes for figures in rounds),
        )
        for name in contestants
    }


def report(
    work: str,
    figures: Mapping[str, Figure],
    goals: Mapping[str, float | None],
    subject: str = "envgen",
) -> None:
    """One Markdown row for each rival: both figures, their ratio, and the goal if there is one."""
    ours = figures[subject]
    for rival, goal in goals.items():
        theirs = figures[rival]
        ratio = ours.seconds / theirs.seconds
        verdict = "" if goal is None else f"{goal:g}x, {'met' if ratio <= goal else 'MISSED'}"
        print(
            f"| {work} | {ours.seconds:.3f} s, {ours.mebibytes:.0f} MiB "
            f"| {rival}: {theirs.seconds:.3f} s, {theirs.mebibytes:.0f} MiB | {ratio:.2f}x | {verdict} |",
            flush=True,
        )
