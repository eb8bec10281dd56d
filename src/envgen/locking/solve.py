"""Brings a recipe's lock up to date, changing no more than it must."""

import dataclasses
import re
from collections.abc import Sequence

from packaging.utils import canonicalize_name

from envgen.locking.model import CondaPackage, Lock, PlatformLock
from envgen.locking.staleness import platform_reasons, stale_reasons
from envgen.recipe.model import Recipe, Variant
from envgen.runtime.base.errors import EnvgenError, InputError
from envgen.sources.network import Network
from envgen.support import ui
from envgen.support.parallel import in_parallel
from envgen.support.text import did_you_mean

SOLVERS = ("rattler", "conda-lock")
_CUDA_BUILD = re.compile(r"cuda|cu1\d\d|gpu")


@dataclasses.dataclass(frozen=True)
class Update:
    everything: bool = False
    packages: Sequence[str] = ()
    solver: str = "rattler"


def updated_lock(
    recipe: Recipe, old: Lock | None, network: Network, update: Update | None = None
) -> Lock:
    update = update or Update()
    if update.solver not in SOLVERS:
        raise InputError(f"unknown solver '{update.solver}'", f"use {' or '.join(SOLVERS)}")
    previous = old.variants if old else {}

    def one(variant: Variant) -> PlatformLock:
        kept = previous.get(variant.key)
        if kept and not (update.everything or update.packages or platform_reasons(variant, kept)):
            return kept
        with ui.step(f"Solving {variant.name} for {variant.platform}"):
            locked = _solve(variant, None if update.everything else kept, network, update)
        _report_accelerator(variant, locked)
        return locked

    lock = Lock(dict(zip(recipe.variants, in_parallel(one, recipe.variants.values()), strict=True)))
    known = {name for locked in lock.variants.values() for name in _names(locked)}
    for name in update.packages:
        if canonicalize_name(name) not in known:
            raise InputError(
                f"--update-package: {recipe.name} has no package '{name}'{did_you_mean(name, known)}"
            )
    return lock


def _conda_names(package: CondaPackage) -> set[str]:
    return {
        canonicalize_name(package.name),
        *(entry.partition("==")[0] for entry in package.provides),
    }


def _names(locked: PlatformLock) -> set[str]:
    return {p.name for p in locked.every_pip_package()}.union(*map(_conda_names, locked.conda))


def _solve(
    variant: Variant, kept: PlatformLock | None, network: Network, update: Update
) -> PlatformLock:
    from envgen.locking.conda import NoSolution
    from envgen.locking.platform_solver import Bounds, PlatformSolver

    solver = PlatformSolver(variant, network, update.solver)
    wanted: set[str] = set(map(canonicalize_name, update.packages))
    if not kept or not wanted:
        return solver.solve(kept)
    rest = _without(kept, wanted)
    # Solve afresh to find the newest version of each wanted package, on the same Python if
    # possible. Then pin those, and keep everything else that still fits.
    pythons = [p for p in rest.conda if p.name == "python"]
    try:
        newest = solver.solve(None, Bounds(conda=tuple(f"python =={p.version}" for p in pythons)))
    except NoSolution:
        newest = solver.solve()
    return solver.solve(
        rest,
        Bounds(
            conda=tuple(
                f"{p.name} =={p.version}" for p in newest.conda if wanted & _conda_names(p)
            ),
            pip=tuple(
                f"{p.name}=={p.version}" for p in newest.pip if p.name in wanted and not p.is_direct
            ),
        ),
    )


def _without(locked: PlatformLock, names: set[str]) -> PlatformLock:
    pip = [
        p for p in locked.pip if not names & {p.name, *(needed.name for needed in p.build_requires)}
    ]
    return dataclasses.replace(
        locked,
        conda=tuple(p for p in locked.conda if not names & _conda_names(p)),
        pip=tuple(pip),
        builds=tuple(
            dataclasses.replace(
                build, packages=tuple(p for p in build.packages if p.name not in names)
            )
            for build in locked.builds
        ),
    )


def _report_accelerator(variant: Variant, locked: PlatformLock) -> None:
    """Say whether conda chose CUDA or CPU builds, which is easy to miss."""
    asked = {spec.name for spec in variant.conda.packages}
    direct = [package for package in locked.conda if package.name in asked]
    cuda = [f"{p.name} {p.build}" for p in direct if _CUDA_BUILD.search(p.build)]
    cpu = [f"{p.name} {p.build}" for p in direct if "cpu" in p.build]
    if cuda and variant.system.cuda:
        ui.say(
            f"CUDA builds, for a driver that supports CUDA {variant.system.cuda}: {', '.join(cuda)}"
        )
    elif cuda:
        ui.warn(
            f"CUDA builds were chosen though `system.cuda` is unset: {', '.join(cuda)}. "
            "Set it, or ask for a CPU build, as in 'NAME * *cpu*'"
        )
    if cpu:
        advice = "" if variant.system.cuda else "; set `system.cuda` to allow CUDA builds"
        ui.say(f"CPU builds: {', '.join(cpu)}{advice}")


def require_current(recipe: Recipe, lock: Lock | None) -> Lock:
    reasons = stale_reasons(recipe, lock)
    if reasons or not lock:
        raise EnvgenError(
            "\n  ".join([f"the lock of {recipe.name} is stale:", *reasons]),
            "run `envgen lock` and commit the result",
        )
    return lock
