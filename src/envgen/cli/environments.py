"""The commands that make, check and remove a prefix."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from envgen.cli.options import (
    AllDevices,
    Force,
    Json,
    Junit,
    Launcher,
    Offline,
    Out,
    Platform,
    PrefixOption,
    Target,
    flag,
)
from envgen.runtime.base.errors import InputError
from envgen.support import ui


def create(
    target: Target,
    locked: Annotated[bool, flag("--locked", "Refuse a stale or missing lock.")] = False,
    no_validate: Annotated[bool, flag("--no-validate", "Install, but run no check.")] = False,
    dry_run: Annotated[
        bool, flag("--dry-run", "Show the plan and the download size; change nothing.")
    ] = False,
    platform: Platform = None,
    python: Annotated[
        str | None, typer.Option("--python", metavar="PATH", help="The interpreter for a venv.")
    ] = None,
    launcher: Launcher = None,
    all_devices: AllDevices = False,
    as_json: Json = False,
    junit: Junit = None,
    force: Force = False,
    offline: Offline = False,
    out: Out = None,
    prefix: PrefixOption = None,
) -> None:
    """Render, install exactly the lock, and prove that it computes."""
    from envgen.support.text import shown
    from envgen.workflows.receipts import install_receipt, render_receipt
    from envgen.workflows.request import Request
    from envgen.workspace import Workspace

    if (no_validate or dry_run) and (as_json or junit):
        raise InputError("--json and --junit give the checks' report, and no check would run")
    workspace = Workspace(target, out, prefix)
    request = Request(
        platform, locked, not no_validate, force, offline, python, launcher, all_devices
    )
    if (
        no_validate
        and not dry_run
        and render_receipt(workspace).holds()
        and install_receipt(workspace, request).holds()
    ):
        ui.say(f"Nothing to change in {shown(workspace.prefix.path)}")
        return
    from envgen.workflows import create as workflow

    if dry_run:
        print(workflow.dry_run(workspace, request))
    elif report := workflow.create(workspace, request):
        _conclude(report, as_json, junit)


def validate(
    target: Target,
    as_json: Json = False,
    junit: Junit = None,
    files: Annotated[
        bool, flag("--files", "Also compare every installed file with its hash.")
    ] = False,
    launcher: Launcher = None,
    all_devices: AllDevices = False,
    out: Out = None,
    prefix: PrefixOption = None,
) -> None:
    """Run the checks in an existing environment."""
    from envgen.validating import run
    from envgen.workspace import Workspace

    options = run.CheckOptions(launcher, all_devices, files)
    _conclude(run.validate(Workspace(target, out, prefix), options), as_json, junit)


def remove(target: Target, prefix: PrefixOption = None) -> None:
    """Delete an environment that envgen made. Its recipe and output folder stay."""
    from envgen.creating import remove as stage
    from envgen.support.text import shown
    from envgen.workspace import Workspace

    place = Workspace(target, None, prefix).prefix
    ui.say(
        f"{'Removed' if stage.remove(place) else 'There is no environment in'} {shown(place.path)}"
    )


def _conclude(result: dict[str, Any], as_json: bool, junit: Path | None) -> None:
    import json

    from envgen.runtime.base.files import write_atomic
    from envgen.runtime.checks import report

    print(
        json.dumps(result, indent=2)
        if as_json
        else report.table(result, ui.wants_colour(sys.stdout))
    )
    if junit:
        write_atomic(junit, report.junit(result))
    raise typer.Exit(report.exit_code(result))
