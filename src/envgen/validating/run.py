"""Runs a prefix's checks through post_create.py, and adds what only envgen can find out."""

import contextlib
import dataclasses
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from envgen.locking.file import lock_digest, lock_text, read_lock
from envgen.locking.staleness import platform_reasons
from envgen.recipe.model import Variant
from envgen.rendering.activation import activation_files
from envgen.rendering.contents import runtime_outputs
from envgen.rendering.plan import plan_of
from envgen.rendering.stamp import normalised
from envgen.rendering.templating import Templates
from envgen.runtime.activation.environ import scripts
from envgen.runtime.base.errors import InputError
from envgen.runtime.base.files import TEMP_SUFFIX, cache_dir, write_json
from envgen.runtime.base.folder_locks import exclusive
from envgen.runtime.model.key import VariantKey
from envgen.runtime.model.prefix import Prefix
from envgen.support import ui
from envgen.validating.post_create import run_post_create
from envgen.workspace import Workspace

Report = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class CheckOptions:
    launcher: str | None = None
    all_devices: bool = False
    files: bool = False


def check_prefix(prefix: Prefix, folder: Path, options: CheckOptions) -> Report:
    from envgen.validating.elf import explain_libraries

    arguments = ["--validate-only", "--json"]
    arguments += [] if options.launcher is None else [f"--launcher={options.launcher}"]
    arguments += ["--all-devices"] * options.all_devices + ["--files"] * options.files
    with ui.step("Running the checks"):
        report: Report = json.loads(run_post_create(prefix, folder, arguments))
    explain_libraries(report, prefix)
    with contextlib.suppress(OSError):  # a shared environment may be read-only
        write_json(prefix.report_file, report)
    return report


def validate(workspace: Workspace, options: CheckOptions) -> Report:
    """Run the recipe's present checks. Nothing is solved or installed, and no output is written."""
    recipe, prefix = workspace.recipe, workspace.prefix
    with exclusive(prefix.path, ui.say, shared=True):
        prefix.require_ready(workspace.target)
        key = VariantKey(prefix.state()["platform"])
        installed = prefix.lock_file.is_file() and not workspace.lock_file.is_file()
        lock = read_lock(prefix.lock_file) if installed else workspace.existing_lock()
        if not lock or key not in lock.variants or key not in recipe.variants:
            raise InputError(
                f"{recipe.name} has no lock for {key}, which {prefix.path} holds",
                f"run `envgen create {workspace.target}`",
            )
        variant, locked = recipe.variants[key], lock.variants[key]
        if platform_reasons(variant, locked):
            ui.warn("the recipe has changed since it was locked; this checks the lock as it is")
        if not _has_activation_of(variant, prefix):
            ui.warn(
                "the recipe's `env`, `paths` or `libraries` changed; `envgen create` applies that"
            )
        variant = dataclasses.replace(variant, builds=())
        plan = plan_of(variant, locked, lock_digest(lock_text(lock)), workspace.folder / key.folder)
        plan["builds"] = [{"name": build.name} for build in locked.builds]
        with _scratch_copy(prefix, variant, plan) as folder:
            return check_prefix(prefix, folder, options)


def _has_activation_of(variant: Variant, prefix: Prefix) -> bool:
    wanted = activation_files(variant, Templates())["activate.d/env_vars.sh"].rstrip("\n")
    return any(
        wanted in normalised(script.read_bytes()) for script in scripts(prefix, "activate", "sh")
    )


@contextlib.contextmanager
def _scratch_copy(prefix: Prefix, variant: Variant, plan: dict[str, Any]) -> Iterator[Path]:
    """Inside the prefix where possible, because a cluster's nodes are sure to see that."""
    parent = prefix.meta if os.access(prefix.meta, os.W_OK) else cache_dir()
    with tempfile.TemporaryDirectory(TEMP_SUFFIX, "checks-", parent) as name:
        for file, output in runtime_outputs(variant, plan).items():
            Path(name, file).parent.mkdir(parents=True, exist_ok=True)
            Path(name, file).write_bytes(output.data)
        yield Path(name)
