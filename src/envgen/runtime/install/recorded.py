"""Which file each installed pip package came from, where no installer of today's recorded that."""

from __future__ import annotations

from typing import Mapping

from ..base.files import file_digest, read_json
from ..model.plan import Plan
from ..model.prefix import Prefix
from ..model.state import READY, Installed, State
from .inventory import distributions


def pip_on_record(prefix: Prefix, plan: Plan, state: State) -> Mapping[str, Installed]:
    """The first release's `create` recorded no hashes, but it kept the lock that it installed."""
    if state.base or not state.foundation or state.stage != READY:
        return state.pip
    if not prefix.lock_file.is_file() or file_digest(prefix.lock_file) != state.lock:
        return state.pip  # its install.sh has been there since
    origins = plan.origins
    if state.lock != plan.lock:
        locked = read_json(prefix.lock_file)["platforms"][state.platform].get("pip", [])
        origins = {p["name"]: p["sha256"] for p in locked if p.get("file", "").endswith(".whl")}
    return {
        each.name: Installed(origins[each.name], each.contents(), state.folders.get(each.name))
        for each in distributions(prefix)
        if each.name in origins
    }


def with_presumed(prefix: Prefix, plan: Plan, state: State) -> Mapping[str, Installed]:
    """Take another installer's wheels for the locked ones, so that a later lock shows as drift."""
    wheels = {entry.name: entry.origin for entry in plan.pip if entry.wheel}
    recorded = dict(state.pip)
    for each in distributions(prefix):
        known, origin = recorded.get(each.name), wheels.get(each.name)
        if origin and (known is None or known.origin != origin):
            recorded[each.name] = Installed(origin, each.contents(), presumed=True)
    return recorded
