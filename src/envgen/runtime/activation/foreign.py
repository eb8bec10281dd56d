"""Enters an environment that envgen may not have made, as its owner would."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import Callable, Dict, Mapping, Optional, Tuple

from ..model.prefix import Prefix
from .environ import activated_environ, after_scripts


@dataclass(frozen=True)
class Foreign:
    python: str
    prefix: Optional[str]  # None for a system's Python, which has no activation
    before: Mapping[str, str] = field(default_factory=dict)  # set for the scripts
    scripts: Tuple[str, ...] = ()  # the owner's, after those of the packages
    after: Mapping[str, str] = field(default_factory=dict)  # these may name other variables
    user_site: bool = False  # whether that is a part of it
    # What PYTHONPATH and the user site add. They come last, so that they hide nothing.
    last_paths: Tuple[str, ...] = ()


def entered(
    foreign: Foreign, base: Mapping[str, str], say: Optional[Callable[[str], None]] = None
) -> Dict[str, str]:
    env = {**base, **foreign.before}
    if foreign.prefix:
        env = activated_environ(Prefix(Path(foreign.prefix)), env, say)
    env = after_scripts([Path(script) for script in foreign.scripts], env, say)
    for name, value in foreign.after.items():
        template = Template(value)
        unset = {
            match["named"] or match["braced"]: "" for match in template.pattern.finditer(value)
        }
        env[name] = template.safe_substitute({**unset, **env})
    if foreign.user_site and "PYTHONNOUSERSITE" not in os.environ:
        env.pop("PYTHONNOUSERSITE", None)
    return env
