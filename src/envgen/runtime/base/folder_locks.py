"""Makes two commands that want the same folder take turns."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from pathlib import Path
from typing import Callable, Iterator

from .files import cache_dir, digest_of

# Children inherit these, so that after a SIGKILL the next command waits for the orphans.
held_descriptors: set[int] = set()

if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int, shared: bool) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except OSError:
            return False
        return True

    def _unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _try_lock(descriptor: int, shared: bool) -> bool:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextlib.contextmanager
def exclusive(folder: Path, say: Callable[[str], None], shared: bool = False) -> Iterator[None]:
    """Hold `folder`, which need not exist. The lock file lives in the cache, out of git's way.

    Readers pass `shared`, so that many jobs can validate one prefix at once (not on Windows).
    """
    locks = cache_dir() / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    name = digest_of(os.path.normcase(os.path.realpath(folder)))[:32]
    descriptor = os.open(locks / name, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        if not _try_lock(descriptor, shared):
            say(f"Waiting for another envgen command that is using {folder}")
            while not _try_lock(descriptor, shared):
                time.sleep(0.1)
        held_descriptors.add(descriptor)
        try:
            yield
        finally:
            held_descriptors.discard(descriptor)
            _unlock(descriptor)
    finally:
        os.close(descriptor)
