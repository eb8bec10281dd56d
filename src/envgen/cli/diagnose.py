"""`host`, `doctor` and `explain`."""

from pathlib import Path
from typing import Annotated

import typer

from envgen.cli.options import Out, PrefixOption, Target

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def host() -> None:
    """Print this machine's facts as JSON."""
    import json

    from envgen.validate.hostfile import describe_host

    print(json.dumps(describe_host(), indent=2))


def doctor(
    target: Target,
    host_file: Annotated[
        Path | None,
        typer.Option("--host", metavar="FILE", help="Another machine's `envgen host` output."),
    ] = None,
    as_json: AsJson = False,
    out: Out = None,
    prefix: PrefixOption = None,
) -> None:
    """Say whether the lock fits a machine, without installing. Exits 3 where it does not."""
    import json

    from envgen.runtime.errors import EXIT_UNPROVEN, InputError
    from envgen.runtime.host import host_platform
    from envgen.validate.doctor import examine, wrong_platform
    from envgen.validate.hostfile import read_host
    from envgen.workspace import Workspace

    workspace = Workspace(target, out, prefix)
    recipe = workspace.recipe
    facts = read_host(host_file) if host_file else None
    platform = facts["platform"] if facts else host_platform()
    if platform in recipe.variants:
        lock = workspace.existing_lock()
        if lock is None or platform not in lock.platforms:
            raise InputError(
                f"{recipe.name} has no lock for {platform}", f"run `envgen lock {target}`"
            )
        variant = recipe.variants[platform]
        findings = examine(variant, lock.platforms[platform], facts, workspace.prefix.path)
    else:
        findings = [wrong_platform(list(recipe.platforms), platform)]
    fits = all(finding.level != "problem" for finding in findings)
    if as_json:
        print(json.dumps({"fits": fits, "findings": [f._asdict() for f in findings]}, indent=2))
    else:
        for finding in findings:
            print(f"{finding.level:8} {finding}")
        print(f"{recipe.name} {'fits' if fits else 'does not fit'} {host_file or 'this machine'}")
    raise typer.Exit(0 if fits else EXIT_UNPROVEN)


def explain(
    log: Annotated[
        Path, typer.Argument(metavar="LOG", help="A log file, or - for standard input.")
    ],
    target: Annotated[
        str | None,
        typer.Option("--target", metavar="TARGET", help="Fit the fix to this target."),
    ] = None,
    as_json: AsJson = False,
    out: Out = None,
    prefix: PrefixOption = None,
) -> None:
    """Give the cause and the fix of the failure in any log."""
    import json

    from envgen.validate.logs import explain_log, worded
    from envgen.workspace import Workspace

    found = explain_log(log, Workspace(target, out, prefix) if target else None)
    print(json.dumps(found, indent=2) if as_json else worded(found))
