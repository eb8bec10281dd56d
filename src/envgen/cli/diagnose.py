"""`host`, `doctor` and `explain`."""

from pathlib import Path
from typing import Annotated

import typer

from envgen.cli.options import Json, Offline, Out, PrefixOption, Target


def host() -> None:
    """Print this machine's facts as JSON."""
    import json

    from envgen.runtime.base.records import to_json
    from envgen.validating.hostfile import describe_host

    print(json.dumps(to_json(describe_host()), indent=2))


def doctor(
    target: Target,
    host_file: Annotated[
        Path | None,
        typer.Option("--host", metavar="FILE", help="Another machine's `envgen host` output."),
    ] = None,
    as_json: Json = False,
    out: Out = None,
    prefix: PrefixOption = None,
    offline: Offline = False,
) -> None:
    """Say whether the lock fits a machine, without installing. Exits 3 where it does not."""
    import json

    from envgen.runtime.base.errors import EXIT_UNPROVEN
    from envgen.validating.doctor import examine_target
    from envgen.validating.findings import all_fit
    from envgen.validating.hostfile import read_host
    from envgen.workspace import Workspace

    workspace = Workspace(target, out, prefix)
    findings = examine_target(workspace, read_host(host_file) if host_file else None, offline)
    fits = all_fit(findings)
    if as_json:
        print(json.dumps({"fits": fits, "findings": [f._asdict() for f in findings]}, indent=2))
    else:
        for finding in findings:
            print(f"{finding.level:8} {finding}")
        print(
            f"{workspace.name} {'fits' if fits else 'does not fit'} {host_file or 'this machine'}"
        )
    raise typer.Exit(0 if fits else EXIT_UNPROVEN)


def explain(
    log: Annotated[
        Path, typer.Argument(metavar="LOG", help="A log file, or - for standard input.")
    ],
    target: Annotated[
        str | None,
        typer.Option("--target", metavar="TARGET", help="Fit the fix to this target."),
    ] = None,
    as_json: Json = False,
    out: Out = None,
    prefix: PrefixOption = None,
) -> None:
    """Give the cause and the fix of the failure in any log."""
    import json

    from envgen.runtime.base.records import to_json
    from envgen.validating.logs import explain_log, worded
    from envgen.workspace import Workspace

    found = explain_log(log, Workspace(target, out, prefix) if target else None)
    print(json.dumps(to_json(found), indent=2) if as_json else worded(found))
