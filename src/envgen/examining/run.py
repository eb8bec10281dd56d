"""Examines an environment, and then runs its frameworks' kernels and its compiled packages' imports."""

import os
import shlex
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from envgen.examining.compiled import Compiled, compiled_packages
from envgen.examining.conflicts import conflicts
from envgen.examining.fixes import ByHand
from envgen.examining.installers import conda_installer, pip_installer
from envgen.examining.packages import Contents, read_contents
from envgen.examining.place import Place
from envgen.examining.projects import Project, find_project
from envgen.examining.requirements import fix_for, unmet_requirements
from envgen.examining.shadows import python_path, shadows
from envgen.rendering.runtime_archive import runtime_files
from envgen.runtime.activation.foreign import Foreign, entered
from envgen.runtime.base.child import clean_environ, run_child
from envgen.runtime.base.errors import EnvgenError, InputError
from envgen.runtime.base.files import TEMP_SUFFIX, cache_dir, write_atomic
from envgen.runtime.base.secrets import register_environment
from envgen.runtime.checks.frameworks import FRAMEWORKS, OPENCL, Framework
from envgen.runtime.checks.jobs import BEST, Order
from envgen.runtime.checks.judging import row
from envgen.runtime.checks.launcher import split_command
from envgen.runtime.checks.node import run_node
from envgen.runtime.checks.reporting import Answers, report_of, since, some, without_kernel
from envgen.runtime.checks.survey import Survey
from envgen.runtime.checks.validation import through_launcher
from envgen.runtime.diagnosis.matching import diagnose, explain
from envgen.runtime.model.plan import Check, RecipeFacts
from envgen.runtime.model.prefix import Prefix
from envgen.runtime.model.report import FAILED, PASSED, PROVEN, SKIPPED, Diagnosis, Report, Row
from envgen.support import ui
from envgen.support.text import shown
from envgen.validating.elf import explain_libraries

DEVICES = ("gpu", "cpu", "any")
_KERNEL_SECONDS, _IMPORT_SECONDS = 300, 120


@dataclass(frozen=True)
class Wishes:
    device: str | None = None  # by default, a GPU wherever there is one
    launcher: str | None = None
    all_devices: bool = False

    def __post_init__(self) -> None:
        if self.device not in (None, *DEVICES):
            raise InputError(f"--device: there is no `{self.device}`", "use gpu, cpu or any")
        if self.launcher is not None:
            split_command(self.launcher)


def check(place: Place, wishes: Wishes) -> Report:
    register_environment()
    started, project = time.monotonic(), find_project(place)
    foreign = _foreign(place, project)
    survey = _survey(place, foreign)
    if isinstance(survey, Row):
        return report_of([survey], [], Answers([]), _facts(place, Contents([], {})), started)

    user_site = [survey.user_site] if survey.user_site else []
    first = user_site if place.kind == "system" else []
    last = [path for path in (*python_path(survey), *user_site) if path not in first]
    foreign = replace(foreign, user_site=bool(first), last_paths=tuple(last))
    contents = read_contents(place, [*map(Path, (*first, *survey.paths, *last))], survey.markers)
    facts = _facts(place, contents)
    tools = ByHand(
        contents,
        pip_installer(place, survey, project),
        conda_installer(place, contents, project),
        in_project=project is not None,
        recipe=_recipe(place, facts),
    )
    facts = replace(facts, tools=tools)

    frameworks = [each for each in FRAMEWORKS.values() if _holders(each, contents)]
    compiled = list(compiled_packages(contents))
    vital = {each.package.name for each in compiled}
    vital |= {name for each in frameworks for name in each.among(contents.packages)}
    vital |= {extra.needs for each in frameworks for extra in each.extras}
    unmet = unmet_requirements(contents)
    rows = [row("requirements", PASSED, seconds=since(started))]
    if faults := [each for each in unmet if each.name in vital]:
        cause = some([each.text for each in faults], 4, "; ")
        why = Diagnosis("requirement-unmet", cause, fix_for(faults, tools))
        rows = [row("requirements", FAILED, why, seconds=since(started))]
    warnings = [*shadows(place, survey, contents), *conflicts(contents, tools)]
    warnings += [f"{u.text}; fix: {fix_for([u], tools)}" for u in unmet if u.name not in vital]

    checks = [*_kernels(frameworks, wishes), *_imports(frameworks, compiled)]
    has_kernel = any(each.kernel for each in checks)
    if wishes.device == "gpu" and not has_kernel:
        rows.append(row("gpu", SKIPPED, explain("no-framework", facts)))
    order = Order(
        prefix=str(place.prefix),
        folder="",
        libraries=(),
        checks=tuple(checks),
        all_devices=wishes.all_devices,
        opencl=any(each.api == OPENCL for each in frameworks),
        leave_no_trace=True,
        foreign=foreign,
    )
    with ui.step("Running the checks"):
        report = report_of(rows, warnings, _run(order, wishes, facts), facts, started)
    if place.kind != "system":
        report = explain_libraries(report, Prefix(place.prefix), has_recipe=False)
    if not has_kernel:
        why_not = "its frameworks need a GPU" if frameworks else "it holds no known framework"
        return without_kernel(report, why_not)
    return _with_remark(report, wishes)


def import_advice(place: Place) -> str:
    if place.kind == "system" or Prefix(place.prefix).owner_file.exists():
        return ""
    command = f"envgen import --prefix {shlex.quote(shown(place.prefix))}"
    return f"To lock it, and prove it on other machines: {command}"


def _foreign(place: Place, project: Project | None) -> Foreign:
    if place.kind == "system":
        return Foreign(str(place.python), None)
    foreign = Foreign(str(place.python), str(place.prefix))
    if place.kind == "venv":  # people add their exports to this script
        name = "activate.bat" if sys.platform == "win32" else "activate"
        script = place.python.with_name(name)
        is_ours = Prefix(place.prefix).owner_file.exists()  # it would run ours a second time
        return replace(foreign, scripts=(str(script),) if script.is_file() and not is_ours else ())
    before = {"CONDA_DEFAULT_ENV": place.prefix.name}
    if project is None:
        return replace(foreign, before=before)
    before["PIXI_PROJECT_ROOT"] = str(project.manifest.parent)
    before["PIXI_PROJECT_MANIFEST"] = str(project.manifest)
    before["PIXI_ENVIRONMENT_NAME"] = project.environment
    return replace(foreign, before=before, scripts=project.scripts, after=project.variables)


def _survey(place: Place, foreign: Foreign) -> Survey | Row:
    """Or the failure that leaves nothing to check."""
    base = {**clean_environ(os.environ), "PYTHONDONTWRITEBYTECODE": "1"}
    try:
        env = entered(foreign, base)
    except EnvgenError as error:
        why = Diagnosis("activation-failed", error.message, error.hint or "")
        return row("activation", FAILED, why)
    wants_user_site = not os.environ.get("PYTHONNOUSERSITE")
    survey, ending = run_child(
        place.python, "checks.survey", wants_user_site, Survey, env, _IMPORT_SECONDS
    )
    if ending.finished:
        return survey
    found = diagnose(ending.log)
    why = explain("python-broken", None)
    why = replace(why, cause=f"{why.cause}: {found.cause}") if found else why
    return row("python", FAILED, why, ending.log, ending.seconds)


def _facts(place: Place, contents: Contents) -> RecipeFacts:
    name = shown(place.python if place.kind == "system" else place.prefix)
    pip = {name for name, package in contents.packages.items() if not package.conda}
    return RecipeFacts(name, place.kind, contents.conda.keys(), pip)


def _recipe(place: Place, facts: RecipeFacts) -> RecipeFacts | None:
    prefix = Prefix(place.prefix)
    target = prefix.state().target if prefix.owner_file.exists() else None
    return replace(facts, target=target) if target else None


def _holders(framework: Framework, contents: Contents) -> list[str]:
    """Its packages; else one that has its module under another name, as a vendor's build may."""
    return framework.among([*contents.packages, *contents.conda]) or [
        name
        for name, each in contents.packages.items()
        if f"{framework.imports}/__init__.py" in each.files
    ]


def _kernels(frameworks: Sequence[Framework], wishes: Wishes) -> Iterator[Check]:
    for framework in frameworks:
        if wishes.device == "cpu" and not framework.runs_on_cpu:
            modules = (framework.imports,)
            yield Check(f"import {framework.imports}", _IMPORT_SECONDS, "any", None, modules, None)
        else:
            device = wishes.device or BEST
            device = framework.default_device if device == "any" else device
            yield Check(framework.kernel, _KERNEL_SECONDS, device, framework.kernel, (), None)


def _imports(frameworks: Sequence[Framework], compiled: Sequence[Compiled]) -> Iterator[Check]:
    """Not of what a kernel imports anyway."""
    covered = {name for f in frameworks for name in (f.imports, *(e.needs for e in f.extras))}
    for package, modules in compiled:
        own = [module for module in modules if module.partition(".")[0] in package.top_names]
        is_framework = any(each.among([package.name]) for each in frameworks)
        if not is_framework and covered.isdisjoint({*package.top_names, own[0]}):
            covered.add(own[0])
            yield Check(f"import {own[0]}", _IMPORT_SECONDS, "any", None, modules, None)


def _run(order: Order, wishes: Wishes, facts: RecipeFacts) -> Answers:
    if wishes.launcher is None or order.foreign is None:
        return Answers([run_node(order)])
    # The nodes must see the runtime, and they usually share the user's home.
    cache_dir().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(TEMP_SUFFIX, "checks-", cache_dir()) as folder:
        for name, data in runtime_files().items():
            write_atomic(Path(folder, name), data)
        env = {**clean_environ(os.environ), "PYTHONDONTWRITEBYTECODE": "1"}
        python, order = Path(order.foreign.python), replace(order, folder=folder)
        return through_launcher(wishes.launcher, python, order, env, facts, ui.say)


def _with_remark(report: Report, wishes: Wishes) -> Report:
    hosts = [node.host for node in report.nodes] if report.nodes else [report.host]
    kinds = {each.device_kind for each in report.checks if each.device}
    if report.verdict == PROVEN and kinds == {"cpu"}:
        has_gpu = any(host.vendors or host.opencl_gpus for host in hosts)
        why = "no GPU was tried" if has_gpu else "this machine has no GPU"
        return replace(report, remark=f"that is the CPU, and {why}")
    fell_back = any(each.fallback and each.device_kind == "cpu" for each in report.checks)
    if report.verdict != FAILED and fell_back and wishes.device is None:
        return replace(report, remark="`--device cpu` accepts the CPU")
    return report
