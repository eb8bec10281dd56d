"""Takes a target from its recipe to a validated prefix."""

import time
from pathlib import Path
from typing import Any

from envgen.creating.install import Installation
from envgen.creating.platforms import variant_for
from envgen.locking.file import lock_digest, lock_text, read_lock
from envgen.locking.model import Lock
from envgen.locking.solve import require_current, updated_lock
from envgen.rendering.plan import plan_of
from envgen.runtime.base.errors import InputError
from envgen.runtime.base.files import write_atomic
from envgen.runtime.base.folder_locks import exclusive
from envgen.runtime.machine.host import host_platform
from envgen.sources.network import Network
from envgen.support import ui
from envgen.support.table import aligned, counted
from envgen.support.text import shown, size_text
from envgen.validating.doctor import examine
from envgen.workflows.receipts import install_receipt, render_receipt
from envgen.workflows.request import Request
from envgen.workspace import DEFAULT_PREFIXES, Workspace


def _installation(
    workspace: Workspace, lock: Lock, network: Network, request: Request
) -> Installation:
    variant = variant_for(workspace.recipe, request.platform)
    locked, folder = lock.variants[variant.key], workspace.folder / variant.key.folder
    if variant.platform == host_platform():
        for finding in examine(variant, locked, None, workspace.prefix.path):
            ui.say(str(finding))
    plan = plan_of(variant, locked, lock_digest(lock_text(lock)), folder)
    python = Path(request.python) if request.python else None
    return Installation(
        variant, lock, plan, folder, workspace.prefix, network, python, request.launcher
    )


def create(workspace: Workspace, request: Request) -> dict[str, Any] | None:
    started = time.time_ns()
    prefix, network = workspace.prefix, Network(request.offline)
    variant = variant_for(workspace.recipe, request.platform)
    if request.python and variant.kind != "venv":
        raise InputError("--python is for a `kind: venv` recipe; a conda one locks its own")
    prefix.require_ours()
    with exclusive(prefix.path, ui.say):
        if request.may_skip_render and render_receipt(workspace).holds():
            lock = read_lock(workspace.lock_file)
        else:
            from envgen.workflows.render import render_for_create

            lock = render_for_create(workspace, network, request, started)
        receipt = install_receipt(workspace, request)
        installation = _installation(workspace, lock, network, request)
        ignore = DEFAULT_PREFIXES.absolute() / ".gitignore"
        if prefix.path.parent == ignore.parent and not ignore.exists():
            write_atomic(ignore, "*\n")
        changed = installation.run()
        ui.say(f"{'Installed' if changed else 'Nothing to change in'} {shown(prefix.path)}")
        report = None
        if request.validate:
            from envgen.validating.run import CheckOptions, check_prefix

            options = CheckOptions(request.launcher, request.all_devices)
            report = check_prefix(prefix, installation.folder, options)
        packages = [prefix.python, prefix.site_packages, prefix.path / "conda-meta"]
        receipt.write([prefix.state_file, prefix.report_file, *packages])
    return report


def dry_run(workspace: Workspace, request: Request) -> str:
    """What `create` would do. Nothing in the project or the prefix is written."""
    network, old = Network(request.offline), workspace.existing_lock()
    recipe = workspace.recipe
    lock = require_current(recipe, old) if request.locked else updated_lock(recipe, old, network)
    installation = _installation(workspace, lock, network, request)
    work = installation.work()
    if not work:
        return f"No package to change in {shown(workspace.prefix.path)}."
    downloads = installation.downloads(work)

    def download(file: str | None) -> str:
        size = downloads.get(file or "", 0)
        return "unknown" if size is None else size_text(size) if size else "-"

    again = {*(package.name for package in work.install), *work.build}
    rows = [("remove", "conda", name, "", "-") for name in work.unlink]
    rows += [("remove", "pip", name, "", "-") for name in work.uninstall if name not in again]
    rows += [
        ("install", "conda", p.name, f"{p.version} {p.build}", download(p.file)) for p in work.link
    ]
    rows += [
        ("install", "pip", p.name, p.version or str(p.path), download(p.file)) for p in work.install
    ]
    rows += [("build", "source", name, "", "-") for name in work.build]
    unknown = sum(size is None for size in downloads.values())
    total = (
        f"Would download {size_text(sum(filter(None, downloads.values())))} in "
        f"{counted(len(downloads), 'file')}"
    )
    total += f" ({unknown} of unknown size)." if unknown else "."
    return aligned([("action", "from", "package", "version", "download"), *rows]) + "\n" + total
