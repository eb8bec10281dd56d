"""`envgen lock`: solves, proves the result if asked to, and only then writes it."""

from typing import NamedTuple

from envgen.lock.diff import Change, changes
from envgen.lock.file import write_lock
from envgen.lock.model import Lock
from envgen.lock.solve import Update, updated_lock
from envgen.runtime.locking import exclusive
from envgen.sources.network import Network
from envgen.support import ui
from envgen.workspace import Workspace


class Relocked(NamedTuple):
    lock: Lock
    changes: list[Change]


def relock(
    workspace: Workspace,
    network: Network,
    update: Update,
    *,
    prove: bool = False,
    launcher: str | None = None,
) -> Relocked:
    recipe = workspace.recipe
    with exclusive(workspace.folder, ui.say):
        old = workspace.existing_lock()
        new = updated_lock(recipe, old, network, update)
        if prove:
            from envgen.prove.upgrade import require_proven

            require_proven(workspace, old, new, network, launcher)
        write_lock(new, workspace.lock_file)
    return Relocked(new, changes(old, new))
