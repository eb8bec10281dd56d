"""The commands that write or compare locks and output folders: `lock`, `diff` and `render`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from envgen.cli.options import All, Force, Json, Launcher, Offline, Out, Refresh, Targets, flag
from envgen.runtime.base.errors import EnvgenError, InputError
from envgen.support import ui

if TYPE_CHECKING:
    from envgen.workspace import Workspace


def lock(
    targets: Targets = None,
    every: All = False,
    check: Annotated[
        bool, flag("--check", "Exit 1 if the lock is stale. No network, no write.")
    ] = False,
    update: Annotated[
        bool, flag("--update", "Move every package to its newest fitting version.")
    ] = False,
    update_package: Annotated[
        list[str] | None,
        typer.Option(
            "--update-package",
            metavar="NAME",
            help="Move this package, and only what it forces. Repeatable.",
        ),
    ] = None,
    prove: Annotated[
        bool,
        flag("--prove", "Keep the new lock only if it is proven; else name the package to blame."),
    ] = False,
    launcher: Launcher = None,
    solver: Annotated[
        str, typer.Option("--solver", metavar="NAME", help="rattler or conda-lock.")
    ] = "rattler",
    refresh: Refresh = False,
    offline: Offline = False,
    out: Out = None,
) -> None:
    """Write or check envgen.lock, changing as little as possible."""
    workspaces = _workspaces(targets, every, out)
    if check:
        from envgen.locking.staleness import stale_reasons

        if update or update_package or prove:
            raise InputError("--check writes nothing, so it cannot go with --update or --prove")
        _for_each(
            workspaces,
            lambda w: _require_fresh(w, stale_reasons(w.recipe, w.existing_lock()), "lock"),
            threads=1,
        )
        return
    from envgen.locking.diff import as_table
    from envgen.locking.solve import Update
    from envgen.sources.network import Network
    from envgen.workflows.lock import relock

    if launcher and not prove:
        raise InputError("--launcher starts the checks of --prove; add that")
    network = Network(offline, refresh or update or bool(update_package))
    how = Update(update, update_package or (), solver)

    def one(workspace: "Workspace") -> str:
        found = relock(workspace, network, how, prove=prove, launcher=launcher).changes
        ui.say(
            f"Locked {workspace.name}" if found else f"The lock of {workspace.name} is up to date"
        )
        return as_table(found) if found else ""

    _for_each(workspaces, one, threads=1 if prove else 4)


def render(
    targets: Targets = None,
    every: All = False,
    check: Annotated[
        bool, flag("--check", "Exit 1 if any file is out of date. No network, no write.")
    ] = False,
    no_lock: Annotated[
        bool, flag("--no-lock", "Write only environment.yml and the activation scripts.")
    ] = False,
    force: Force = False,
    refresh: Refresh = False,
    offline: Offline = False,
    out: Out = None,
) -> None:
    """Write the output folder, locking first if need be."""
    from envgen.locking.diff import as_table
    from envgen.rendering import render as stage
    from envgen.sources.network import Network
    from envgen.support.text import shown

    network = Network(offline, refresh)

    def one(workspace: "Workspace") -> str:
        if check:
            return _require_fresh(
                workspace, stage.render_reasons(workspace, use_lock=not no_lock), "render"
            )
        found = []
        if no_lock:
            stage.render_without_lock(workspace, force=force)
        else:
            found = stage.render(workspace, network, force=force).changes
        ui.say(f"Rendered {shown(workspace.folder)}")
        return as_table(found) if found else ""

    _for_each(_workspaces(targets, every, out), one, threads=1 if check else 4)


def diff(
    old: Annotated[
        Path, typer.Argument(metavar="OLD", help="A lock, its folder, or - for standard input.")
    ],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The lock to compare it with.")],
    markdown: Annotated[bool, flag("--markdown", "Print a Markdown table.")] = False,
    as_json: Json = False,
) -> None:
    """Show what changed between two locks."""
    import json

    from envgen.locking.diff import as_markdown, as_table, changes
    from envgen.locking.file import LOCK_NAME, read_lock

    if markdown and as_json:
        raise InputError("choose one of --markdown and --json")
    found = changes(
        *(read_lock(path / LOCK_NAME if path.is_dir() else path) for path in (old, new))
    )
    if as_json:
        print(json.dumps([change._asdict() for change in found], indent=2))
    else:
        print(as_markdown(found) if markdown else as_table(found))


def _workspaces(targets: list[str] | None, every: bool, out: Path | None) -> "list[Workspace]":
    from envgen.recipe.find import PROJECT_RECIPES, find_recipe, recipes_in
    from envgen.workspace import Workspace

    names = [*(targets or ()), *(map(str, recipes_in(PROJECT_RECIPES).values()) if every else ())]
    if not names:
        raise InputError(
            "./recipes/ holds no recipe" if every else "no TARGET was given",
            "name one, or use --all",
        )
    by_name: dict[str, Workspace] = {}
    for workspace in (Workspace(name, out) for name in names):
        first = by_name.setdefault(workspace.name, workspace)
        if first is not workspace and find_recipe(first.target) != find_recipe(workspace.target):
            raise InputError(
                f"{first.target} and {workspace.target} would share one output folder", "rename one"
            )
    return list(by_name.values())


def _require_fresh(workspace: "Workspace", reasons: list[str], command: str) -> str:
    if reasons:
        what = "lock" if command == "lock" else "output folder"
        raise EnvgenError(
            "\n  ".join([f"the {what} of {workspace.name} is stale:", *reasons]),
            f"run `envgen {command} {workspace.name}` and commit the result",
        )
    ui.say(f"{workspace.name} is up to date")
    return ""


def _for_each(
    workspaces: "list[Workspace]", work: "Callable[[Workspace], str]", threads: int
) -> None:
    """One target's failure does not stop the others. Results print in the order given."""
    from envgen.support.parallel import in_parallel

    def attempt(workspace: "Workspace") -> str | EnvgenError:
        try:
            return work(workspace)
        except EnvgenError as error:
            return error

    code = 0
    for workspace, result in zip(
        workspaces, in_parallel(attempt, workspaces, threads), strict=True
    ):
        if isinstance(result, EnvgenError):
            ui.error(str(result))
            code = max(code, result.exit_code)
        elif result:
            print(f"{workspace.name}:\n{result}\n" if len(workspaces) > 1 else result)
    raise typer.Exit(code)
