"""Runs a plan's source builds with envgen's own downloader and installer."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from envgen.creating.pip import PipInstaller
from envgen.locking.addresses import address_of
from envgen.locking.model import LockedBuild, PipPackage
from envgen.runtime.base.files import file_digest
from envgen.runtime.building.builder import Toolbox, build_wheel
from envgen.runtime.machine.host import host_platform
from envgen.runtime.model.prefix import Prefix
from envgen.sources import http
from envgen.support import ui


def source_archive(source: Mapping[str, Any], locked: LockedBuild, pip: PipInstaller) -> Path:
    """The cached file of a `url` or `pypi` source."""
    sdist = locked.sdist
    url = address_of(sdist, pip.variant, pip.python, pip.network) if sdist else source["url"]
    return http.download(pip.network, url, source["sha256"])


def built_package(
    locked: LockedBuild, plan: Mapping[str, Any], folder: Path, prefix: Prefix, pip: PipInstaller
) -> PipPackage:
    """The build's wheel, from the cache or built now, ready to install."""
    python = prefix.python if plan["platform"] == host_platform() else Path(sys.executable)

    def download(source: Mapping[str, Any], into: Path) -> None:
        shutil.copyfile(source_archive(source, locked, pip), into)

    with ui.step(f"Building {locked.name}") as advance:
        toolbox = Toolbox(
            python=python,
            prefix=prefix.path,
            install=lambda _, into: pip.install(
                locked.packages, ["--python", python, "--target", into], for_host=True
            ),
            download=download,
            say=ui.say,
            advance=advance,
        )
        build = next(build for build in plan["builds"] if build["name"] == locked.name)
        wheel = build_wheel(build, plan, folder, toolbox)
    return PipPackage(name=locked.name, path=str(wheel), file=wheel.name, sha256=file_digest(wheel))
