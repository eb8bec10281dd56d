"""Works out the state of a prefix that has no foundation on record.

The first release made such prefixes, and an install script does before it first starts Python.
"""

import contextlib
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Mapping, Tuple

from ..base.files import file_digest, read_json
from ..base.records import from_json
from ..model.plan import Plan
from ..model.prefix import Prefix
from ..model.state import FINISHING, READY, Foundation, Installed, State
from .finish import finishing_digest
from .foundation import foundation_of
from .inventory import conda_records, distributions

# Files in which a venv or conda's Python writes down the prefix's path.
_NAMING_THE_PLACE = ("bin/activate", "Scripts/activate.bat", "lib/pkgconfig/python3.pc")


@dataclass(frozen=True)
class _FirstCreate:
    """What only the first release's `create` recorded."""

    foundation: Tuple[str, ...] = ()  # platform, kind, Python's version, and `--python`
    place: str = ""
    folders: Mapping[str, str] = field(default_factory=dict)


def adopted_state(prefix: Prefix, plan: Plan, folder: Path) -> State:
    state = prefix.state()
    if state.base:
        return state
    if state.from_hooks and not state.by_hook:
        # Which hook installed what is unknown. If the hooks may differ, blame one that is gone.
        same_hooks = state.finished == finishing_digest(plan, folder)
        hooks = plan.hooks if same_hooks else ("",)
        state = replace(state, by_hook=dict.fromkeys(hooks, state.from_hooks))
    with contextlib.suppress(ValueError):
        created = from_json(_FirstCreate, read_json(prefix.state_file))
        platform, kind, python, interpreter = created.foundation
        return replace(
            state,
            base=Foundation(platform, kind, python, created.place),
            interpreter=interpreter or None,
            pip=_installed_by_create(prefix, plan, folder, state, created),
        )
    return _made_by_a_script(prefix, plan, state)


def _installed_by_create(
    prefix: Prefix, plan: Plan, folder: Path, state: State, created: _FirstCreate
) -> Mapping[str, Installed]:
    """It kept the lock and no hashes. So the packages are known only if that is today's lock."""
    kept = file_digest(prefix.lock_file) if prefix.lock_file.is_file() else None
    if state.stage != READY or not kept == state.lock == plan.lock:
        return {}
    editable = {e.name: os.path.realpath(folder / e.folder) for e in plan.pip if e.folder}
    origins, folders = plan.origins, {**editable, **created.folders}
    return {
        each.name: Installed(origins[each.name], each.contents(), folders.get(each.name))
        for each in distributions(prefix)
        if each.name in origins
    }


def _made_by_a_script(prefix: Prefix, plan: Plan, state: State) -> State:
    """No pip package is on record, so all of them will be installed again."""
    pythons = [record.version for record in conda_records(prefix) if record.name == "python"]
    kind, python = ("conda", pythons[0]) if pythons else ("venv", state.python)
    if not python or _has_moved(prefix):
        return state
    base = foundation_of(prefix, state.platform or plan.platform, kind, python)
    return replace(state, base=base, stage=state.stage or FINISHING)


def _has_moved(prefix: Prefix) -> bool:
    spellings = [os.fsencode(path) for path in (prefix.path, prefix.path.resolve())]
    files = filter(Path.is_file, (prefix.path / name for name in _NAMING_THE_PLACE))
    return any(not any(path in file.read_bytes() for path in spellings) for file in files)
