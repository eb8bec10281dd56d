"""The platform of this machine, for the many modules that need no other fact about it."""

import os
import sys
import sysconfig


def host_platform() -> str:
    """The conda subdir that this Python runs as."""
    if sys.platform == "win32":
        return "win-arm64" if "arm64" in sysconfig.get_platform() else "win-64"
    else:  # noqa: RET505 (type checkers follow only this form)
        system = "osx" if sys.platform == "darwin" else sys.platform
        machine = os.uname().machine
        return f"{system}-{'64' if machine == 'x86_64' else machine}"
