"""Takes one build from its source to a cached wheel, resuming where the last attempt stopped."""

from __future__ import annotations

import re
import shutil
from dataclasses import replace
from pathlib import Path

from ..base import folder_locks, secrets
from ..base.errors import EnvgenError, InputError
from ..base.files import cache_dir, digest_of, file_digest, remove_path, replacing
from ..base.records import to_json
from ..model.plan import Build, Plan
from . import cmake, edits, sources, steps, tools, wheels
from .toolbox import Toolbox
from .tools import require_tools
from .workfolder import Progress, WorkFolder

__all__ = ["Toolbox", "build_wheel", "require_tools"]


def build_wheel(build: Build, plan: Plan, folder: Path, toolbox: Toolbox) -> Path:
    """`build` is one of the plan's builds, and `folder` is the rendered folder."""
    secrets.register_environment()
    name, source = build.name, build.source
    target = _target(build, plan, toolbox.prefix)
    patches = [file_digest(folder / patch) for patch in build.patches]
    code = digest_of([sources.identity(source), patches, to_json(build.edits)])
    key = digest_of([target, code, to_json([build.env, build.steps, build.packages, build.wheel])])
    shelf = cache_dir() / "wheels" / f"{name}-{key[:24]}"
    # A local folder keeps its work folder while its files change.
    origin = str((folder / source.path).resolve()) if source.path else sources.identity(source)
    place = cache_dir() / "builds" / f"{name}-{digest_of([target, origin])[:12]}"
    with folder_locks.exclusive(place, toolbox.say):
        wheel = next(shelf.glob("*.whl"), None)
        if wheel:
            toolbox.say(f"Using the cached {wheel.name}")
        else:
            work = WorkFolder(place)
            _prepare(build, folder, code, work, toolbox)
            _run_steps(build, plan, work, toolbox)
            built = wheels.find_wheel(build, plan, work.tree)
            wheel = shelf / built.name
            with replacing(wheel) as copy:
                shutil.copyfile(built, copy)
            work.clear()
            toolbox.say(f"Built {wheel.name}")
    wheels.require_locked_needs(wheel, plan, toolbox.prefix)
    return wheel


def _target(build: Build, plan: Plan, prefix: Path | None) -> list[object]:
    """What the wheel is built for. One that names the prefix may link to what is in it."""
    target: list[object] = [plan.platform, plan.kind, plan.python.split(".")[:2]]
    texts = [*build.env.values(), *(step.run for step in build.steps)]
    if not any(re.search(r"\$\{?prefix\b", text) for text in texts):
        return target
    if prefix is None:
        raise InputError(
            f"the build {build.name} uses ${{prefix}}", "give the environment's folder"
        )
    conda = {name: {"version": p.version, "build": p.build} for name, p in plan.conda.items()}
    return [*target, str(prefix), conda]


def _prepare(build: Build, folder: Path, code: str, work: WorkFolder, toolbox: Toolbox) -> None:
    name = build.name
    require_tools([build], steps.program_dirs(work, toolbox))
    obstacle = work.obstacle(build, steps.steps_of(build))
    if obstacle:
        toolbox.say(f"Starting {name} afresh: {obstacle}")
    if obstacle or work.state == Progress():
        work.clear()
    if work.state.packages != build.packages:
        work.save(replace(work.state, packages=None))
        remove_path(work.packages)
        if build.packages:
            toolbox.say(f"Installing the build packages of {name}")
            toolbox.install(build.packages, work.packages)
        work.rewind(replace(work.state, packages=build.packages, built_with=build.packages))
    tools.require(name, build.tools, steps.environment(build, work, toolbox))
    if work.state.code != code or not work.tree.is_dir():
        remove_path(work.staging)
        sources.copy_source(build, folder, toolbox, work.staging)
        for patch in build.patches:
            edits.apply_patch(folder / patch, work.staging)
        for edit in build.edits:
            edits.apply_edit(edit, work.staging)
        work.rewind(replace(work.state, code=None))
        work.adopt_staging()
        work.save(replace(work.state, code=code))
    if work.state.python != str(toolbox.python):
        work.rewind(replace(work.state, python=str(toolbox.python)))
    work.save(replace(work.state, env=build.env))


def _run_steps(build: Build, plan: Plan, work: WorkFolder, toolbox: Toolbox) -> None:
    name, every_step = build.name, steps.steps_of(build)
    env = steps.environment(build, work, toolbox)
    resumed = bool(work.state.done or work.state.attempt)
    verb = "Resuming" if resumed else "Building"
    toolbox.say(f"{verb} {name}, {env['jobs']} at a time; the log is {work.log}")
    with open(work.log, "a" if resumed else "w", 1, "utf-8", "replace") as log:
        for index in range(work.state.done, len(every_step)):
            step, title = every_step[index], f"step {index + 1} of {len(every_step)}"
            toolbox.say(f"{name}, {title}: {step.run.strip()}")
            options = cmake.named_options([step.run, *build.env.values()])
            work.begin_step(options)
            try:
                steps.run_step(step, options, env, plan, work.tree, log, toolbox)
            except EnvgenError as error:
                raise EnvgenError(
                    f"building {name} stopped at {title}: {error.message}\nfull log: {work.log}",
                    error.hint or "remove the cause and run this again; the build resumes",
                ) from None
            work.finish_step(every_step[: index + 1])
