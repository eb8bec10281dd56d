"""Works out the least that makes a prefix match its lock."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from envgen.locking.addresses import local_file
from envgen.locking.file import read_lock
from envgen.locking.model import CondaPackage, PipPackage, PlatformLock
from envgen.locking.target import minor_version
from envgen.recipe.model import Variant
from envgen.runtime.base.errors import EnvgenError
from envgen.runtime.base.files import digest_of, read_json
from envgen.runtime.install.inventory import find_drift
from envgen.runtime.model.key import VariantKey
from envgen.runtime.model.prefix import FINISHING, READY, Prefix


@dataclasses.dataclass(frozen=True)
class Work:
    afresh: bool
    link: tuple[CondaPackage, ...]
    install: tuple[PipPackage, ...]
    build: tuple[str, ...]
    unlink: tuple[str, ...] = ()
    uninstall: tuple[str, ...] = ()
    altered: tuple[str, ...] = ()
    drift: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return any((self.afresh, self.link, self.unlink, self.install, self.uninstall, self.build))


def foundation(plan: Mapping[str, Any], python: Path | None) -> list[str]:
    """What cannot be changed in place."""
    version = minor_version(plan["python"]) if plan["kind"] == "conda" else plan["python"]
    return [plan["platform"], plan["kind"], version, str(python or "")]


def folder_digests(variant: Variant, locked: PlatformLock) -> dict[str, str]:
    """A folder that is not editable is copied in, so a change to any of its files counts."""
    from envgen.runtime.building.trees import tree_digest

    copied = [p for p in locked.pip if p.path and not p.file and not p.editable]
    return {package.name: tree_digest(local_file(package, variant.folder)) for package in copied}


def plan_work(
    variant: Variant,
    locked: PlatformLock,
    plan: Mapping[str, Any],
    prefix: Prefix,
    python: Path | None,
) -> Work:
    state = prefix.state()
    before = _installed_lock(prefix, variant.key)
    is_reusable = (
        state.get("stage")
        in (FINISHING, READY)  # a killed installer leaves files that no record names
        and state.get("foundation") == foundation(plan, python)
        and state.get("place") == str(prefix.path.resolve())  # scripts and libraries hold this path
        and state.get("fixups", []) in ([], plan["fixups"])  # a fix-up cannot be undone
        and prefix.python.exists()
    )
    builds = [build.name for build in locked.builds]
    if not is_reusable or not before:
        return Work(True, locked.conda, locked.pip, tuple(builds))

    was_altered = bool((read_json(prefix.report_file) or {}).get("altered"))
    drift = find_drift(prefix, plan, files=was_altered, changed_since=state.get("installed_at"))
    digests, old_digests = folder_digests(variant, locked), state.get("folders", {})
    stale = drift.pip | {name for name in digests if digests[name] != old_digests.get(name)}
    stale |= {package.name for package in set(locked.pip) - set(before.pip)}
    stale |= {
        build["name"]
        for build in plan["builds"]
        if state.get("built", {}).get(build["name"]) != digest_of(build)
    }
    files = {package.sha256 for package in before.conda}
    moved = {package.name for package in locked.conda if package.sha256 not in files}
    return Work(
        afresh=False,
        link=tuple(package for package in locked.conda if package.name in moved | drift.conda),
        unlink=tuple(sorted(drift.conda - plan["conda"].keys())),
        install=tuple(package for package in locked.pip if package.name in stale),
        uninstall=tuple(sorted(stale & drift.not_condas)),
        build=tuple(name for name in builds if name in stale),
        altered=tuple(drift.altered),
        drift=tuple(drift.problems) if before == locked else (),
    )


def _installed_lock(prefix: Prefix, key: VariantKey) -> PlatformLock | None:
    try:
        return read_lock(prefix.lock_file).variants.get(key)
    except EnvgenError:
        return None
