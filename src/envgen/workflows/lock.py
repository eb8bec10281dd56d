"""`envgen lock`: solves, proves the result if asked to, and only then writes it."""

from collections.abc import Sequence
from typing import NamedTuple

from envgen.locking.diff import Change, as_table, changes
from envgen.locking.file import write_lock
from envgen.locking.model import Lock
from envgen.locking.solve import Update, updated_lock
from envgen.locking.staleness import stale_reasons
from envgen.runtime.base.errors import InputError
from envgen.runtime.base.folder_locks import exclusive
from envgen.sources.network import Network
from envgen.support import ui
from envgen.workflows.targets import Done, for_each, require_fresh
from envgen.workspace import Workspace


class LockRequest(NamedTuple):
    update: Update
    check: bool
    prove: bool
    launcher: str | None
    refresh: bool
    offline: bool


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
            from envgen.proving.upgrade import require_proven

            require_proven(workspace, old, new, network, launcher)
        write_lock(new, workspace.lock_file)
    return Relocked(new, changes(old, new))


def lock_each(workspaces: Sequence[Workspace], request: LockRequest) -> list[Done]:
    update, prove, launcher = request.update, request.prove, request.launcher
    is_update = update.everything or bool(update.packages)
    if request.check:
        if is_update or prove:
            raise InputError("--check writes nothing, so it cannot go with --update or --prove")
        return for_each(workspaces, _check, threads=1)
    if launcher and not prove:
        raise InputError("--launcher starts the checks of --prove; add that")
    network = Network(request.offline, request.refresh or is_update)

    def lock(workspace: Workspace) -> str:
        name = workspace.name
        found = relock(workspace, network, update, prove=prove, launcher=launcher).changes
        ui.say(f"Locked {name}" if found else f"The lock of {name} is up to date")
        return as_table(found) if found else ""

    return for_each(workspaces, lock, threads=1 if prove else 4)


def _check(workspace: Workspace) -> str:
    reasons = stale_reasons(workspace.recipe, workspace.existing_lock())
    require_fresh(workspace, "lock", reasons, "lock")
    ui.say(f"{workspace.name} is up to date")
    return ""
