"""Matches a log against `signatures.json`, and fits the fix to the recipe and the host.

A signature has an `id`, a `cause` and a `fix`; the first whose `match` and `when` hold is taken.
One with no `match` is named by the validator itself. `blames` is the host condition under which the
failure is the machine's. `missing` names the group that holds a missing library or symbol.

In a text, `{name}` is a group of the match, `{add SPEC}` says where to put a requirement, and
`{conda SPEC}` does so for one that only conda has. Inside a SPEC, a group is written `$name`.
"""

from __future__ import annotations

import functools
import json
import re
from pathlib import Path
from typing import Any, Dict, Mapping

from ..base.process import tail

Diagnosis = Dict[str, str]
Facts = Mapping[str, Any]

_LONGEST_LINE = 2000  # keeps matching linear on a log that is one huge line
_FIELD = re.compile(r"\{(add |conda )?([^{}]+)\}")
_FIRST_ERROR = re.compile(r"\berror( [A-Z]+\d+)?: |^CMake Error|undefined reference to", re.M)
_STACK = re.compile(r"^(Current thread|Thread) 0x.*call first\):\n((?:  .*\n?)+)", re.M)
_MACHINERY = re.compile(r'"<frozen |[/\\]runpy\.py"|runtime[/\\]\w+\.py"')


@functools.lru_cache(maxsize=None)
def signatures() -> list[dict[str, Any]]:
    return list(json.loads(Path(__file__).with_name("signatures.json").read_bytes()))


def diagnose(log: str, plan: Facts | None = None, host: Facts | None = None) -> Diagnosis | None:
    lines = (line[:_LONGEST_LINE] for line in log.replace("\xa0", " ").splitlines())  # as pasted
    text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", "\n".join(dict.fromkeys(lines)))
    for signature in signatures():
        for pattern in signature.get("match", []):
            found = re.search(pattern, text, re.M)
            if found and _applies(signature, plan, host):
                return _worded(signature, plan, host, found.groupdict())
    return None


def explain(name: str, plan: Facts | None, host: Facts | None = None, **values: str) -> Diagnosis:
    """The diagnosis of that id, for a failure that is known without reading a log."""
    signature = next(s for s in signatures() if s["id"] == name and _applies(s, plan, host))
    return _worded(signature, plan, host, values)


def blames_host(diagnosis: Diagnosis, host: Facts) -> bool:
    """Whether the diagnosis points at the machine, and the machine's own facts agree."""
    conditions = [s["blames"] for s in signatures() if s["id"] == diagnosis["id"] and "blames" in s]
    return any(_holds(condition, None, host) for condition in conditions)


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


def _applies(signature: Facts, plan: Facts | None, host: Facts | None) -> bool:
    return all(_holds(condition, plan, host or {}) for condition in signature.get("when", []))


def _holds(condition: str, plan: Facts | None, host: Facts) -> bool:
    """What is unknown does not hold."""
    if condition.startswith("not "):
        return not _holds(condition[4:], plan, host)
    if condition.startswith("conda has "):
        return plan is not None and any(name in plan["conda"] for name in condition.split()[2:])
    nvidia = host.get("nvidia") or {}
    return {
        "no nvidia driver": "nvidia" in host and not nvidia,
        "no gpu": "nvidia" in host and not nvidia.get("gpus"),
        "gpu": bool(nvidia.get("gpus")),
        "no opencl": "opencl" in host and not any(driver["devices"] for driver in host["opencl"]),
        "plan": plan is not None,
    }[condition]


def _worded(signature: Facts, plan: Facts | None, host: Facts | None, values: Facts) -> Diagnosis:
    nvidia = (host or {}).get("nvidia") or {}
    gpus = dict.fromkeys(f"{gpu['name']} ({gpu['capability']})" for gpu in nvidia.get("gpus", []))
    known = {
        "target": plan["name"] if plan else "TARGET",
        "host_cuda": nvidia.get("cuda") or "X.Y",
        "host_gpus": ", ".join(gpus) or "this GPU",
        "host_glibc": (host or {}).get("glibc") or "X.Y",
        **values,
    }

    def fill(field: re.Match[str]) -> str:
        verb, text = field.groups()
        if not verb:
            return str(known[text])
        spec = re.sub(r"\$(\w+)", lambda name: str(known[name.group(1)]), text)
        return _where_to_add(spec, verb == "conda ", plan)

    texts = {key: _FIELD.sub(fill, signature[key]) for key in ("cause", "fix")}
    # With these, envgen can look through the environment's ELF files.
    missing = {key: values[key] for key in signature.get("missing", [])}
    return {"id": signature["id"], **texts, **missing}


def _where_to_add(spec: str, conda_only: bool, plan: Facts | None) -> str:
    if conda_only:
        kind = " (with `kind: conda`)" if plan and plan["kind"] == "venv" else ""
        return f"add `{spec}` to conda.packages{kind}"
    if plan is None:
        return f"add `{spec}` to the recipe's packages"
    name = re.split(r"[^\w.-]", spec)[0]
    if name in plan["conda"]:
        return f"add `{spec}` to conda.packages"
    return f"add `{spec}` to {'pip' if plan['pip'] or not plan['conda'] else 'conda'}.packages"
