"""What a build borrows from its caller: envgen lends uv, and `install.py` lends pip."""

from __future__ import annotations

from pathlib import Path
from typing import Callable, NamedTuple, Sequence

from ..model.plan import Source


class Toolbox(NamedTuple):
    python: Path  # runs on this machine, even when the prefix is for another platform
    prefix: Path | None
    install: Callable[[Sequence[str], Path], None]  # hashed requirements lines, into a folder
    download: Callable[[Source, Path], None]  # a `url` or `pypi` source, into a file
    say: Callable[[str], None]
    advance: Callable[[float, float, str], None]  # done, total, what is being done
