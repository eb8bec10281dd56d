"""`envgen pack`: locks if need be, then writes the archive."""

from pathlib import Path

from envgen.creating.platforms import variant_for
from envgen.locking.solve import Update, require_current
from envgen.packing.layout import write_pack
from envgen.runtime.base.errors import InputError
from envgen.sources.network import Network
from envgen.workflows.lock import relock
from envgen.workspace import Workspace


def pack(
    workspace: Workspace, output: Path, network: Network, platform: str | None, locked: bool
) -> None:
    recipe = workspace.recipe
    if output.is_dir():
        raise InputError(f"{output} is a folder", f"name the archive, as in -o {recipe.name}.tar")
    only = recipe.platforms[0] if len(recipe.platforms) == 1 else None
    variant = variant_for(recipe, platform or only)
    if locked:
        lock = require_current(recipe, workspace.existing_lock())
    else:
        lock = relock(workspace, network, Update()).lock
    write_pack(recipe, variant, lock, output, network)
