"""One statement of `doctor`."""

import re
from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "warning", "problem"]
    subject: str
    text: str
    fix: str | None = None

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}" + (f"; {self.fix}" if self.fix else "")


def numbers(version: str) -> tuple[int, ...]:
    """A version that can be compared: "12" and "12.0" are equal."""
    return (*map(int, re.findall(r"\d+", version)), 0, 0, 0, 0)[:4]
