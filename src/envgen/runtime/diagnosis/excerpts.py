"""Finds the part of a log that is worth showing."""

import re

from ..base.process import tail

_FIRST_ERROR = re.compile(r"\berror( [A-Z]+\d+)?: |^CMake Error|undefined reference to", re.M)
_STACK = re.compile(r"^(Current thread|Thread) 0x.*call first\):\n((?:  .*\n?)+)", re.M)
_MACHINERY = re.compile(r'"<frozen |[/\\]runpy\.py"|runtime[/\\](\w+[/\\])?\w+\.py"')


def relevant_end(log: str, lines: int = 15) -> str:
    """The end of a log, after a compiler's first error if a parallel build buried that."""
    end = tail(_up_to_top_frames(log), lines)
    first = _FIRST_ERROR.search(log)
    if first:
        line = log[log.rfind("\n", 0, first.start()) + 1 :].partition("\n")[0][:500]
        if line.strip() not in end:
            return f"{line}\n[...]\n{end}"
    return end


def _up_to_top_frames(log: str) -> str:
    """Python's dump after a crash or a hang starts with the frames that matter. End it there."""
    stacks = list(_STACK.finditer(log))
    if not stacks or "Traceback (most recent call last)" in log[stacks[-1].end() :]:
        return log
    stack = next((stack for stack in stacks if stack.group(1) == "Current thread"), stacks[-1])
    frames = [line for line in stack.group(2).splitlines() if not _MACHINERY.search(line)]
    return log[: stack.start(2)] + "\n".join(frames[:8])
