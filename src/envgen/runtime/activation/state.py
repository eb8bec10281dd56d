"""The exported variables in which the activation scripts remember how to undo themselves.

`_ENVGEN_<owner>__<NAME>_OLD` is "NAME" if that was unset, else "NAME=" and its value. It is never
empty, because cmd cannot hold that. For a path list, `..._ADDED` holds the entries put in front.
"""

from __future__ import annotations

import os
from typing import Mapping

# Owns what `envgen activate` itself sets. No recipe's name gives this owner.
SHELL_OWNER = ""


def old_name(owner: str, name: str) -> str:
    return f"_ENVGEN_{owner}__{name}_OLD"


def added_name(owner: str, name: str) -> str:
    return f"_ENVGEN_{owner}__{name}_ADDED"


def undone(environ: Mapping[str, str]) -> dict[str, str]:
    """`environ` as it would be after the deactivation scripts of envgen's active environments."""
    result = dict(environ)
    marked = [
        key[len("_ENVGEN_") : -len("_OLD")].partition("__")
        for key in environ
        if key.startswith("_ENVGEN_") and key.endswith("_OLD")
    ]
    for owner, _, name in sorted(marked, reverse=True):  # SHELL_OWNER came first, so it goes last
        _, was_set, old = result.pop(old_name(owner, name), "").partition("=")
        added = result.pop(added_name(owner, name), None)
        value = old
        if added is not None:
            entries = result.get(name, "").split(os.pathsep)
            for entry in added.split(os.pathsep):
                if entry in entries:
                    entries.remove(entry)
            value = os.pathsep.join(entries)
        if value or (was_set and not old):
            result[name] = value
        else:
            result.pop(name, None)
    return result
