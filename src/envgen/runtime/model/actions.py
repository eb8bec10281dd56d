"""What a recipe does to a source or to an installed file. A plan carries these unchanged."""

from dataclasses import dataclass
from typing import Tuple


@dataclass(frozen=True)
class Edit:
    file: str
    anchor: str
    count: int
    action: str  # replace, before or after
    text: str


@dataclass(frozen=True)
class Step:
    run: str
    folder: str


@dataclass(frozen=True)
class Fixup:
    file: str
    add_needed: Tuple[str, ...]
    rpath: Tuple[str, ...]
