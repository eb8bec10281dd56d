"""Checks the programs that a build needs, before anything long starts."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path
from typing import Iterable, Mapping, Sequence

from ..base import process
from ..base.errors import EnvgenError
from ..base.names import requirement_name
from ..model.plan import Build


def search_path(extra_dirs: Iterable[Path]) -> str:
    return os.pathsep.join([*map(str, extra_dirs), os.environ.get("PATH") or os.defpath])


def missing_tools(tools: Iterable[str], env: Mapping[str, str] = os.environ) -> list[str]:
    """Each `NAME` or `NAME>=VERSION` that PATH does not satisfy, with the version that it has."""
    missing = []
    for tool in dict.fromkeys(tools):
        name, _, oldest = (part.strip() for part in tool.partition(">="))
        program = shutil.which(name, path=env.get("PATH"))
        if program is None:
            missing.append(tool)
        elif oldest:
            found = tool_version(program, env)
            if found is None or _numbers(found) < _numbers(oldest):
                missing.append(f"{tool} ({program} is {found or 'of no known version'})")
    return missing


def require(name: str, tools: Iterable[str], env: Mapping[str, str] = os.environ) -> None:
    _refuse({name: missing_tools(tools, env)})


def require_tools(builds: Iterable[Build], extra_dirs: Sequence[Path] = ()) -> None:
    """Name every missing tool at once. One that a build package brings is checked later."""
    env = {**os.environ, "PATH": search_path(extra_dirs)}
    missing = {}
    for build in builds:
        packages = {requirement_name(line) for line in build.packages}
        tools = [tool for tool in build.tools if requirement_name(tool) not in packages]
        missing[build.name] = missing_tools(tools + ["patch"] * bool(build.patches), env)
    _refuse(missing)


def _refuse(missing: Mapping[str, list[str]]) -> None:
    lines = [
        f"building {name} needs {', '.join(tools)}" for name, tools in missing.items() if tools
    ]
    if lines:
        raise EnvgenError(
            "\n".join(lines), "install what is missing, or put it on PATH, then run this again"
        )


def tool_version(program: str, env: Mapping[str, str]) -> str | None:
    try:
        output = process.run([program, "--version"], env=env, timeout=30).output
    except process.CannotStart:
        return None
    # A distributor's note can come first, as in "gcc (crosstool-NG 1.24.0) 7.5.0".
    for text in (re.sub(r"\(.*?\)", "", output), output):
        found = re.search(r"\d+(\.\d+)+", text)
        if found:
            return found.group()
    return None


def _numbers(version: str) -> list[int]:
    return [*map(int, version.split(".")), 0, 0, 0][:4]
