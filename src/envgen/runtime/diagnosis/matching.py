"""Matches a log against `signatures.json`, and fits the fix to the recipe and the host.

A signature has an `id`, a `cause` and a `fix`; the first whose `match` and `when` hold is taken.
One with no `match` is named by the validator itself. `blames` is the host condition under which the
failure is the machine's. `missing` names the group that holds a missing library or symbol.

`by_hand` replaces a `fix` that speaks of the recipe, for an environment that has none.

In a text, `{name}` is a group of the match. `{VERB SPEC...}` says where in the recipe to make a
change, or which command makes it. Inside it, a group is written `$name`.

    add, conda, pip    install: from wherever suits; from conda; from pip
    match A B          install the A that was made for the installed B
    provide M P        only in `by_hand`: bring back the module M, which the package P imports
    upgrade, reinstall only in `by_hand`, where `$package` is the package that fails
"""

import functools
import json
import pkgutil
import re
from dataclasses import dataclass
from typing import Mapping, Match, Optional, Sequence, Tuple

from ..base.records import UNKNOWN, from_json
from ..model.host import Host
from ..model.plan import RecipeFacts
from ..model.report import Diagnosis

_LONGEST_LINE = 2000  # keeps matching linear on a log that is one huge line
_FIELD = re.compile(r"\{(?:(add|conda|pip|match|upgrade|reinstall|provide) )?([^{}]+)\}")
_ANY_HOST = Host(platform="")


@dataclass(frozen=True)
class Signature:
    id: str
    cause: str
    fix: str
    match: Tuple[str, ...] = ()
    when: Tuple[str, ...] = ()
    blames: Optional[str] = None
    missing: Tuple[str, ...] = ()
    by_hand: Optional[str] = None


@functools.lru_cache(maxsize=None)
def signatures() -> Tuple[Signature, ...]:
    data = pkgutil.get_data(__name__, "signatures.json")  # which may be inside a zip
    return tuple(from_json(Signature, entry) for entry in json.loads(data or b""))


def diagnose(
    log: str, recipe: Optional[RecipeFacts] = None, host: Host = _ANY_HOST
) -> Optional[Diagnosis]:
    # A pasted log has non-breaking spaces, which are undecodable if it was saved in a code page.
    lines = (line[:_LONGEST_LINE] for line in re.sub("[\xa0\ufffd]", " ", log).splitlines())
    text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", "\n".join(dict.fromkeys(lines)))
    for signature in signatures():
        for pattern in signature.match:
            found = re.search(pattern, text, re.M)
            if found and _applies(signature, recipe, host):
                package = recipe.tools.package_behind(log) if recipe and recipe.tools else None
                values = {"package": package or "", **found.groupdict()}
                return _worded(signature, recipe, host, values)
    return None


def explain(
    name: str, recipe: Optional[RecipeFacts], host: Host = _ANY_HOST, **values: str
) -> Diagnosis:
    """The diagnosis of that id, for a failure that is known without reading a log."""
    signature = next(s for s in signatures() if s.id == name and _applies(s, recipe, host))
    return _worded(signature, recipe, host, values)


def blames_host(diagnosis: Diagnosis, host: Host) -> bool:
    """Whether the diagnosis points at the machine, and the machine's own facts agree."""
    conditions = [s.blames for s in signatures() if s.id == diagnosis.id and s.blames]
    return any(_holds(condition, None, host) for condition in conditions)


def _applies(signature: Signature, recipe: Optional[RecipeFacts], host: Host) -> bool:
    return all(_holds(condition, recipe, host) for condition in signature.when)


def _holds(condition: str, recipe: Optional[RecipeFacts], host: Host) -> bool:
    """What is unknown does not hold."""
    if condition.startswith("not "):
        return not _holds(condition[4:], recipe, host)
    if condition.startswith("conda has "):
        return recipe is not None and any(name in recipe.conda for name in condition.split()[2:])
    return {
        "no nvidia driver": host.nvidia is None,
        "no gpu": host.nvidia is not UNKNOWN and not host.gpus,
        "gpu": bool(host.gpus),
        "no opencl": host.opencl is not UNKNOWN and not host.opencl_devices,
        "opencl gpu": bool(host.opencl_gpus),
        "hidden gpu": bool(host.nvidia_driver and host.nvidia_driver.hidden),
        "unreachable gpu": bool(host.unreachable),
        "always": True,
        "no recipe": bool(recipe and recipe.tools),
        "plan": recipe is not None,
    }[condition]


def _worded(
    signature: Signature, recipe: Optional[RecipeFacts], host: Host, values: Mapping[str, str]
) -> Diagnosis:
    gpus = dict.fromkeys(
        f"{gpu.name} ({gpu.capability})" if gpu.capability else str(gpu.name)
        for gpu in host.usable_gpus
    )
    known = {
        "target": recipe.target if recipe else "TARGET",
        "host_cuda": (host.nvidia_driver and host.nvidia_driver.cuda) or "X.Y",
        "host_gpus": ", ".join(gpus) or "this GPU",
        "has_gpus": ", ".join(gpus) or "a GPU",
        "package": "",
        "host_glibc": host.glibc if isinstance(host.glibc, str) else "X.Y",
        **values,
    }

    def fill(field: Match[str]) -> str:
        verb, text = field.groups()
        if not verb:
            return str(known[text])
        spec = re.sub(r"\$(\w+)", lambda name: str(known[name.group(1)]), text)
        return instruction(verb, spec.split(), recipe)

    fix = (recipe and recipe.tools and signature.by_hand) or signature.fix
    cause, fix = (_FIELD.sub(fill, text) for text in (signature.cause, fix))
    return Diagnosis(signature.id, cause, fix, **{key: values[key] for key in signature.missing})


def instruction(
    verb: str, specs: Sequence[str], recipe: Optional[RecipeFacts], dropped: Sequence[str] = ()
) -> str:
    """`dropped` names the packages that `specs` replace."""
    if recipe and recipe.tools:
        return recipe.tools.instruction(verb, specs, dropped)
    if verb == "match":
        return (
            "take `{}` and `{}` both from conda or both from pip, with no pin on the first".format(
                *specs
            )
        )
    if dropped and sorted(specs) == sorted(dropped):
        return f"take {_quoted(specs)} from an index that has the build for this GPU"
    others = [name for name in dropped if name not in specs]
    instead = f", in place of {_quoted(others)}" if others else ""
    return f"add {_quoted(specs)} to {_place(verb, specs[0], recipe)}{instead}"


def _quoted(words: Sequence[str]) -> str:
    return " and ".join(f"`{word}`" for word in words)


def _place(verb: str, spec: str, recipe: Optional[RecipeFacts]) -> str:
    if verb == "conda":
        return "conda.packages" + " (with `kind: conda`)" * bool(recipe and recipe.kind == "venv")
    if verb == "pip":
        return "pip.packages"
    if recipe is None:
        return "the recipe's packages"
    from_conda = re.split(r"[^\w.-]", spec)[0] in recipe.conda or (recipe.conda and not recipe.pip)
    return "conda.packages" if from_conda else "pip.packages"
