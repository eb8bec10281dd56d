"""Notices options that the recipe gave to cmake and the project never read."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Iterable, Iterator, Mapping

from ..base.errors import EnvgenError
from ..base.files import remove_path, write_atomic

_CACHE = "CMakeCache.txt"


def named_options(texts: Iterable[str]) -> list[str]:
    pattern = r"""(?:-D\s*["']?|cmake\.define\.)([A-Za-z_][\w.-]*)(?::\w+)?="""
    return sorted({name for text in texts for name in re.findall(pattern, text)})


class IgnoredOptions:
    """Reads a step's output. Only the recipe's own options count: build back ends and
    sub-projects routinely pass cmake variables that go unused, and no recipe can help that."""

    def __init__(self, options: Iterable[str]) -> None:
        self._options = set(options)
        self._listed: list[str] | None = None

    def read(self, line: str) -> None:
        text = line.strip()
        if "Manually-specified variables were not used" in text:
            self._listed = []
        elif self._listed is not None and re.fullmatch(r"[\w.-]+", text):
            self._listed.append(text)
        elif self._listed or text:
            self.finish()

    def finish(self) -> None:
        ignored = [name for name in self._listed or () if name in self._options]
        self._listed = None
        if ignored:
            raise EnvgenError(
                f"cmake ignored {', '.join(ignored)}: "
                '"Manually-specified variables were not used by the project"',
                "correct the spelling, remove the option, or add the edit that introduces it",
            )


def read_caches(tree: Path) -> dict[str, str]:
    return {
        path.relative_to(tree).as_posix(): path.read_bytes().decode("utf-8", "surrogateescape")
        for path in _top_caches(tree)
    }


def restore_caches(tree: Path, saved: Mapping[str, str]) -> None:
    """Undo an unfinished step's configuring, and keep its objects.

    cmake remembers an option that the step no longer gives, and warns of an unused one only once.
    """
    for name, text in read_caches(tree).items():
        if name not in saved:
            remove_path(tree / name)
        elif text != saved[name]:
            write_atomic(tree / name, saved[name])


def _top_caches(tree: Path) -> Iterator[Path]:
    for folder, children, files in os.walk(tree):
        if _CACHE in files:
            children.clear()  # the caches below belong to sub-projects
            yield Path(folder, _CACHE)
        elif ".git" in children:
            children.remove(".git")
