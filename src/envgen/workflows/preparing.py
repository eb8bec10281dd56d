"""What `create` and its dry run both do before the work is planned."""

from pathlib import Path

from envgen.creating.install import wish_for
from envgen.creating.installer import OwnInstaller
from envgen.locking.model import Lock
from envgen.recipe.model import Variant
from envgen.runtime.machine.platform import host_platform
from envgen.sources.network import Network
from envgen.support import ui
from envgen.validating.doctor import examine
from envgen.workflows.request import Request
from envgen.workspace import Workspace


def prepare(
    workspace: Workspace,
    variant: Variant,
    lock: Lock,
    folder: Path,
    network: Network,
    request: Request,
) -> OwnInstaller:
    """Says how the lock fits this machine. `folder` has the activation scripts."""
    locked = lock.variants[variant.key]
    if variant.platform == host_platform():
        for finding in examine(variant, locked, None, workspace.prefix.path):
            ui.say(str(finding))
    wish = wish_for(variant, lock, workspace.prefix, folder, request.python)
    return OwnInstaller(wish, variant, locked, network, request.launcher)
