"""How many compilers this machine can run at once."""

from __future__ import annotations

import contextlib
import math
import os
import re
import sys
from pathlib import Path
from typing import Iterator

from ..base.errors import InputError

GIB = 1 << 30


def job_count(gib_per_job: float, root: Path = Path("/")) -> int:
    """`root` is where proc/ and sys/ are."""
    chosen = os.environ.get("ENVGEN_JOBS")
    if chosen:
        if not re.fullmatch(r"[1-9][0-9]*", chosen):
            raise InputError(f"ENVGEN_JOBS is '{chosen}'", "set it to a whole number above 0")
        return int(chosen)
    by_memory = [int(size / GIB / gib_per_job) for size in _memory_limits(root)]
    return max(1, min([*_core_limits(root), *by_memory]))


def _core_limits(root: Path) -> Iterator[int]:
    yield os.cpu_count() or 1
    if sys.platform == "linux":
        yield len(os.sched_getaffinity(0))
    for text in _cgroup_values(root, "cpu.max"):
        if re.fullmatch(r"\d+ \d+", text):
            quota, period = map(int, text.split())
            yield math.ceil(quota / period)


def _memory_limits(root: Path) -> Iterator[int]:
    available = re.search(r"MemAvailable:\s*(\d+) kB", _read(root / "proc/meminfo"))
    if available:
        yield int(available.group(1)) * 1024
    elif sys.platform != "win32":
        with contextlib.suppress(ValueError, OSError):
            yield os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    version_1 = _read(root / "sys/fs/cgroup/memory/memory.limit_in_bytes")
    yield from (int(t) for t in (*_cgroup_values(root, "memory.max"), version_1) if t.isdigit())


def _cgroup_values(root: Path, name: str) -> list[str]:
    """A container or a batch job can set its limit at any level above this process."""
    own = re.search(r"^0::/(.*)", _read(root / "proc/self/cgroup"), re.M)
    group = Path(own.group(1) if own else "")
    return [_read(root / "sys/fs/cgroup" / level / name) for level in (group, *group.parents)]


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
