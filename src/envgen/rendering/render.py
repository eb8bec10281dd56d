"""Writes or checks a target's lock and output folder."""

from typing import NamedTuple

from envgen.locking.diff import Change, changes
from envgen.locking.file import write_lock
from envgen.locking.model import Lock
from envgen.locking.solve import require_current, updated_lock
from envgen.locking.staleness import stale_reasons
from envgen.rendering.contents import all_outputs, recipe_outputs
from envgen.rendering.folder import OutputFolder
from envgen.rendering.lock_formats import beyond_conda_lock
from envgen.rendering.templating import Templates
from envgen.runtime.base.folder_locks import exclusive
from envgen.sources.network import Network
from envgen.support import ui
from envgen.workspace import Workspace


class Rendered(NamedTuple):
    lock: Lock
    changes: list[Change]
    files: list[str]


def render(
    workspace: Workspace, network: Network, *, locked: bool = False, force: bool = False
) -> Rendered:
    """Nothing is written until the solve, the addresses and every template have succeeded."""
    recipe = workspace.recipe
    with exclusive(workspace.folder, ui.say):
        old = workspace.existing_lock()
        lock = require_current(recipe, old) if locked else updated_lock(recipe, old, network)
        folder = OutputFolder(
            workspace.folder, all_outputs(recipe, lock, workspace.folder, network)
        )
        if not force:
            folder.require_no_hand_edits()
        write_lock(lock, workspace.lock_file)
        folder.write()
    if left_out := beyond_conda_lock(lock):
        ui.warn(
            f"conda-lock.yml cannot carry {', '.join(left_out)}; the install script and `envgen create` do"
        )
    return Rendered(lock, changes(old, lock), list(folder.outputs))


def render_without_lock(workspace: Workspace, *, force: bool = False) -> None:
    with exclusive(workspace.folder, ui.say):
        folder = _lock_free_part(workspace)
        if not force:
            folder.require_no_hand_edits()
        folder.write()


def render_reasons(workspace: Workspace, *, use_lock: bool = True) -> list[str]:
    """Why `render` would change something. No network, no solve and no write."""
    if not use_lock:
        return _lock_free_part(workspace).differences()
    lock = workspace.existing_lock()
    reasons = stale_reasons(workspace.recipe, lock)
    if reasons or not lock:
        return reasons
    missing = [] if workspace.lock_file.is_file() else ["envgen.lock is missing"]
    outputs = all_outputs(workspace.recipe, lock, workspace.folder, None)
    return missing + OutputFolder(workspace.folder, outputs).differences()


def _lock_free_part(workspace: Workspace) -> OutputFolder:
    outputs = recipe_outputs(workspace.recipe, workspace.folder, Templates())
    return OutputFolder(workspace.folder, outputs, prune=False)
