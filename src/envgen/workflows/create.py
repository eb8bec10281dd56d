"""Takes a target from its recipe to a validated prefix."""

import time
from collections.abc import Iterator
from pathlib import Path

from envgen.creating.install import Installation
from envgen.creating.platforms import variant_for
from envgen.creating.receipt import write_receipt
from envgen.creating.request import Request
from envgen.locking.diff import as_table
from envgen.locking.file import lock_digest, lock_text
from envgen.locking.model import Lock
from envgen.locking.solve import require_current, updated_lock
from envgen.recipe.find import PROJECT_RECIPES
from envgen.rendering.plan import copied_files, plan_of
from envgen.rendering.render import render
from envgen.rendering.templating import USER_TEMPLATES
from envgen.runtime.errors import InputError
from envgen.runtime.files import write_atomic
from envgen.runtime.folder_locks import exclusive
from envgen.runtime.host import host_platform
from envgen.sources.network import Network
from envgen.sources.settings import settings_files
from envgen.support import bundled, ui
from envgen.support.table import aligned
from envgen.support.text import shown, size_text
from envgen.validating.doctor import examine
from envgen.validating.run import CheckOptions, Report, check_prefix
from envgen.workspace import DEFAULT_PREFIXES, Workspace


def _installation(
    workspace: Workspace, lock: Lock, network: Network, request: Request
) -> Installation:
    variant = variant_for(workspace.recipe, request.platform)
    locked, folder = lock.platforms[variant.platform], workspace.folder / variant.platform
    if variant.platform == host_platform():
        for finding in examine(variant, locked, None, workspace.prefix.path):
            ui.say(str(finding))
    plan = plan_of(variant, locked, lock_digest(lock_text(lock)), folder)
    python = Path(request.python) if request.python else None
    return Installation(
        variant, lock, plan, folder, workspace.prefix, network, python, request.launcher
    )


def create(workspace: Workspace, request: Request) -> Report | None:
    started = time.time_ns()
    prefix, network = workspace.prefix, Network(request.offline)
    variant = variant_for(workspace.recipe, request.platform)
    if request.python and variant.kind != "venv":
        raise InputError("--python is for a `kind: venv` recipe; a conda one locks its own")
    prefix.require_ours()
    with exclusive(prefix.path, ui.say):
        had_lock = any(path.is_file() for path in workspace.starting_locks())
        rendered = render(workspace, network, locked=request.locked, force=request.force)
        if had_lock and rendered.changes:
            ui.say(as_table(rendered.changes))
        installation = _installation(workspace, rendered.lock, network, request)
        ignore = DEFAULT_PREFIXES.absolute() / ".gitignore"
        if prefix.path.parent == ignore.parent and not ignore.exists():
            write_atomic(ignore, "*\n")
        changed = installation.run()
        ui.say(f"{'Installed' if changed else 'Nothing to change in'} {shown(prefix.path)}")
        report = None
        if request.validate:
            options = CheckOptions(request.launcher, request.all_devices)
            report = check_prefix(prefix, installation.folder, variant.platform, options)
        if not _has_local_packages(rendered.lock):
            results = [
                prefix.state_file,
                prefix.report_file,
                prefix.python,
                prefix.site_packages,
                prefix.path / "conda-meta",
            ]
            results += [workspace.lock_file, *(workspace.folder / name for name in rendered.files)]
            write_receipt(prefix, request.identity(workspace), _inputs(workspace), results, started)
    return report


def _has_local_packages(lock: Lock) -> bool:
    """Whether any file of a whole tree could make the prefix stale."""
    packages = [p for locked in lock.platforms.values() for p in locked.every_pip_package()]
    return any(p.path or p.find_links for p in packages) or any(
        locked.builds for locked in lock.platforms.values()
    )


def _inputs(workspace: Workspace) -> Iterator[Path]:
    recipe = workspace.recipe
    yield from (*recipe.sources, PROJECT_RECIPES, USER_TEMPLATES, *settings_files())
    yield Path(workspace.target)
    for folder in (USER_TEMPLATES, bundled.TEMPLATES):
        yield from folder.rglob("*")
    for variant in recipe.variants.values():
        yield from copied_files(variant).values()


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
    total = f"Would download {size_text(sum(filter(None, downloads.values())))} in {len(downloads)} files"
    total += f" ({unknown} of unknown size)." if unknown else "."
    return aligned([("action", "from", "package", "version", "download"), *rows]) + "\n" + total
