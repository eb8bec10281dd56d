"""Shows conda's OpenCL loader the host's drivers that only OCL_ICD_FILENAMES names.

That loader ignores the variable, and reads `.icd` files. Files in the prefix hold in every shell,
and with no activation.
"""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from ..base.files import digest_of, write_atomic
from ..machine.processor import system_text
from ..model.plan import Plan
from ..model.prefix import Prefix

_OURS = "envgen-host-"


def register_host_drivers(prefix: Prefix, plan: Plan) -> None:
    """They stay when the variable goes, as on a login node. The loader passes over an absent one."""
    vendors = prefix.path / "etc" / "OpenCL" / "vendors"
    if "ocl-icd-system" not in plan.conda:
        for file in vendors.glob(f"{_OURS}*.icd"):
            file.unlink()
        return
    listed = [*vendors.glob("*.icd"), *vendors.glob("ocl-icd-system/*.icd")]
    known = {_stem(system_text(file)) for file in listed if not file.name.startswith(_OURS)}
    for library in filter(None, os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep)):
        file = vendors / f"{_OURS}{digest_of(library)[:8]}.icd"
        if _stem(library) not in known and not file.exists():  # else its devices would show twice
            with contextlib.suppress(PermissionError):
                write_atomic(file, os.fsencode(library) + b"\n")


def _stem(library: str) -> str:
    return Path(library).name.partition(".so")[0]
