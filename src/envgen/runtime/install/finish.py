"""What follows the packages, whoever installed them: activation, libraries, fix-ups and hooks."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

from ..activation.environ import activated_environ, install_scripts
from ..base import process
from ..base.errors import EnvgenError
from ..base.files import remove_path
from ..machine.host import host_platform
from ..model.prefix import FINISHING, LIBRARY_LINKS, READY, Prefix
from .inventory import find_drift, pip_distributions


def finish(
    prefix: Prefix, folder: Path, plan: Mapping[str, Any], say: Callable[[str], None]
) -> None:
    prefix.record(stage=FINISHING, platform=plan["platform"], lock=plan["lock"])
    install_scripts(prefix, folder)
    _link_libraries(prefix, plan["libraries"])
    if plan["fixups"]:
        from .fixups import apply_fixups

        prefix.record(fixed=apply_fixups(prefix, plan["fixups"]))
    if plan["hooks"] and plan["platform"] != host_platform():
        say(
            f"warning: the post-create hooks were not run, since this is not a {plan['platform']} machine"
        )
    elif plan["hooks"]:
        _run_hooks(prefix, plan["hooks"], say)
    # Once another installer has matched the lock, any later difference is drift.
    exact = prefix.state().get("exact") or find_drift(prefix, plan).is_none
    prefix.record(stage=READY, exact=exact)


def _link_libraries(prefix: Prefix, names: Sequence[str]) -> None:
    links = prefix.path / LIBRARY_LINKS
    remove_path(links)
    for name in names:
        if not (prefix.path / "lib" / name).exists():
            similar = sorted(
                path.name for path in prefix.path.glob(f"lib/{name.split('.so')[0]}.so*")
            )
            raise EnvgenError(
                f"libraries: there is no {name} in {prefix.path / 'lib'}",
                f"it has {', '.join(similar)}" if similar else "add the package that provides it",
            )
        links.mkdir(exist_ok=True)
        (links / name).symlink_to(Path("..", "lib", name))


def _run_hooks(prefix: Prefix, hooks: Sequence[str], say: Callable[[str], None]) -> None:
    before = set(pip_distributions(prefix))
    env = {**activated_environ(prefix, os.environ), "prefix": str(prefix.path)}
    try:
        for hook in hooks:
            say(f"Running the hook: {hook}")
            command = hook.replace("${prefix}", "%prefix%") if sys.platform == "win32" else hook
            result = process.run(command, env=env, on_line=say)
            if result.code:
                said = process.tail(result.output, 5)
                raise EnvgenError(
                    f"the post-create hook `{hook}` ended with {result.code}\n{said}".strip(),
                    "mend it in the recipe, then run this again",
                )
    finally:
        added = set(pip_distributions(prefix)) - before
        prefix.record(from_hooks=sorted(added.union(prefix.state().get("from_hooks", []))))
