"""The child process in which an environment's Python says where it finds its packages."""

import os
import platform
import site
import sys
import sysconfig
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Mapping, Optional, Tuple

from ..base.serving import Answer, serve


@dataclass(frozen=True)
class Survey:
    paths: Tuple[str, ...] = ()  # its own, in order
    user_site: Optional[str] = None  # where it has one and would use it
    markers: Mapping[str, str] = field(default_factory=dict)  # as PEP 508 names them
    has_pip: bool = False
    is_managed: bool = False  # by the system's package manager, so pip refuses to change it


def main(job_file: str) -> int:
    return serve(job_file, bool, _survey)


def _survey(wants_user_site: bool, answer: Answer) -> None:
    """It starts with the user site off, so that `sys.path` is the environment's alone."""
    user_site = site.getusersitepackages()
    is_shut_out = sys.prefix != sys.base_prefix and sys.base_prefix not in site.PREFIXES
    marker = os.path.join(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED")
    answer(
        Survey(
            paths=tuple(filter(os.path.isdir, sys.path)),
            user_site=user_site
            if wants_user_site and not is_shut_out and os.path.isdir(user_site)
            else None,
            markers={
                "implementation_name": sys.implementation.name,
                "implementation_version": "{}.{}.{}".format(*sys.implementation.version),
                "platform_machine": platform.machine(),
                "platform_python_implementation": platform.python_implementation(),
                "python_full_version": "{}.{}.{}".format(*sys.version_info),
                "python_version": "{}.{}".format(*sys.version_info),
            },
            has_pip=find_spec("pip") is not None,
            is_managed=sys.prefix == sys.base_prefix and os.path.exists(marker),
        )
    )
