"""`envgen render`: writes or checks each target's output folder."""

from collections.abc import Sequence
from typing import NamedTuple

from envgen.locking.diff import as_table
from envgen.rendering.render import compare, render, render_without_lock
from envgen.sources.network import Network
from envgen.support import ui
from envgen.support.text import shown
from envgen.workflows.targets import Done, for_each, require_fresh
from envgen.workspace import Workspace


class RenderRequest(NamedTuple):
    check: bool
    use_lock: bool
    force: bool


def render_each(
    workspaces: Sequence[Workspace], request: RenderRequest, network: Network
) -> list[Done]:
    if request.check:
        return for_each(workspaces, lambda each: _check(each, request.use_lock), threads=1)
    return for_each(workspaces, lambda each: _render(each, request, network))


def _check(workspace: Workspace, use_lock: bool) -> str:
    found = compare(workspace, use_lock=use_lock)
    require_fresh(workspace, "output folder", found.reasons, "render")
    ui.say(f"{workspace.name} is up to date")
    if found.is_from_earlier_release:
        ui.say(f"Another release rendered it; `envgen render {workspace.name}` renews its scripts")
    return ""


def _render(workspace: Workspace, request: RenderRequest, network: Network) -> str:
    found = []
    if request.use_lock:
        found = render(workspace, network, force=request.force).changes
    else:
        render_without_lock(workspace, force=request.force)
    ui.say(f"Rendered {shown(workspace.folder)}")
    return as_table(found) if found else ""
