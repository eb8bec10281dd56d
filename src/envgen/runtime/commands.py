"""The command lines of post_create.py and install.py."""

from __future__ import annotations

import argparse
import io
import json
import os
import sys
from pathlib import Path
from typing import Any, Callable

from .base.errors import EXIT_INTERRUPTED, EnvgenError, InputError, from_os_error
from .base.files import read_json, write_atomic
from .base.secrets import redact, register_environment
from .model.prefix import Prefix


def say(text: str) -> None:
    print(redact(text), file=sys.stderr, flush=True)


def post_create(folder: str) -> int:
    parser = _parser("Put activation in place, apply fix-ups, run the hooks, and validate.")
    parser.add_argument("--prefix", help="the environment; by default that of this Python")
    parser.add_argument("--validate-only", action="store_true", help="change nothing")
    return _guarded(_post_create, Path(folder), parser.parse_args())


def install(folder: str) -> int:
    parser = _parser("Install the locked pip packages and builds, then finish and validate.")
    parser.add_argument("prefix", nargs="?", help="the environment's folder")
    parser.add_argument("--wheels", metavar="DIR", help="install from this folder, with no network")
    parser.add_argument(
        "--build-only", action="store_true", help="build the wheels and print their paths"
    )
    return _guarded(_install, Path(folder), parser.parse_args())


def _parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, epilog="Exit: 0 proven, 1 failed, 2 bad arguments, 3 unproven."
    )
    parser.add_argument("--no-validate", action="store_true", help="run no check")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--junit", metavar="FILE", help="also write the report as JUnit XML")
    parser.add_argument(
        "--files", action="store_true", help="also compare every file with its hash"
    )
    parser.add_argument("--launcher", metavar="CMD", help="start the checks through this command")
    parser.add_argument("--all-devices", action="store_true", help="run each kernel on every GPU")
    return parser


def _guarded(
    command: Callable[[Path, Any, argparse.Namespace], int],
    folder: Path,
    options: argparse.Namespace,
) -> int:
    register_environment()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            plan = read_json(folder / "plan.json")
            if not isinstance(plan, dict):
                raise InputError(
                    f"{folder / 'plan.json'} is missing or damaged",
                    "render or unpack the folder again",
                )
            return command(folder, plan, options)
        except OSError as error:
            raise from_os_error(error) from None
    except EnvgenError as error:
        say(f"error: {error}")
        return error.exit_code
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED


def _post_create(folder: Path, plan: Any, options: argparse.Namespace) -> int:
    prefix = Prefix(Path(os.path.abspath(options.prefix or sys.prefix)))
    if not options.validate_only:
        from .install.finish import finish

        if (
            not prefix.is_venv
            and not (prefix.path / "conda-meta").is_dir()
            and not prefix.owner_file.exists()
        ):
            raise InputError(
                f"{prefix.path} is neither a conda environment nor a venv",
                "run this file with the environment's own Python",
            )
        finish(prefix, folder, plan, say)
    return _validate(prefix, folder, plan, options)


def _install(folder: Path, plan: Any, options: argparse.Namespace) -> int:
    from .install.finish import finish
    from .install.installer import Installer

    prefix = Prefix(Path(os.path.abspath(options.prefix))) if options.prefix else None
    installer = Installer(folder, plan, options.wheels, say)
    if options.build_only:
        for wheel in installer.build_wheels(prefix):
            print(wheel)
        return 0
    if prefix is None:
        raise InputError("no PREFIX was given", "name the folder for the environment")
    installer.install(prefix)
    finish(prefix, folder, plan, say)
    return _validate(prefix, folder, plan, options)


def _validate(prefix: Prefix, folder: Path, plan: Any, options: argparse.Namespace) -> int:
    if options.no_validate:
        return 0
    from .checks import report
    from .checks.validation import validate

    result = validate(
        prefix,
        folder,
        plan,
        launcher=options.launcher,
        all_devices=options.all_devices,
        files=options.files,
    )
    if options.junit:
        write_atomic(Path(options.junit), report.junit(result))
    colour = sys.stdout.isatty() and sys.platform != "win32" and not os.environ.get("NO_COLOR")
    print(json.dumps(result, indent=2) if options.json else report.table(result, colour))
    return report.exit_code(result)
