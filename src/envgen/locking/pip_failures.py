"""Reads uv's refusals: which bounds conda must meet, and what to tell the user."""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from envgen.locking.compile import ask_uv
from envgen.locking.conda import NoSolution
from envgen.locking.pip import PipSolver
from envgen.locking.provides import Provided
from envgen.recipe.specs import PipSpec
from envgen.runtime.base import urls
from envgen.runtime.base.errors import EnvgenError
from envgen.sources import http
from envgen.support.text import did_you_mean

_CLAUSE = r"(?:[<>]=?|[=!~]=)\d[\w.*+!]*(?<!\.)"
_BOUND = re.compile(
    rf"(?<![\w.-])([a-z0-9][\w.-]*)(?:\[[^\]]*\])?(?:\{{[^}}]*\}})?({_CLAUSE}(?:, ?{_CLAUSE})*)"
)
_NO_WHEEL = re.compile(r"([\w.-]+)==([\w.+!]+) has no (?:usable wheels|wheels with a matching)")
# An index cannot be searched, so these stand in for it when a name is misspelt.
_WELL_KNOWN = (
    "numpy scipy pandas matplotlib requests pillow pyyaml pydantic httpx rich pytest scikit-learn "
    "scikit-image opencv-python torch torchvision tensorflow jax transformers numba numba-cuda "
    "pyopencl pycuda cupy mindspore paddlepaddle protobuf setuptools tqdm h5py sympy jupyterlab"
)


def unmet_bounds(reason: str, provided: Mapping[str, Provided]) -> list[tuple[Provided, str]]:
    """The version ranges that pip packages ask of conda's, and that conda's pick is outside."""
    unmet: dict[tuple[Provided, str], None] = {}
    for name, bound in _BOUND.findall(reason):
        with contextlib.suppress(InvalidSpecifier):
            if name in provided and not SpecifierSet(bound).contains(
                provided[name].version, prereleases=True
            ):
                unmet[provided[name], bound.replace(" ", "")] = None
    return list(unmet)


def lines_named_in(reason: str, specs: Sequence[PipSpec], solver: PipSolver) -> list[str]:
    words = set(re.findall(r"[\w.-]*\w", reason))
    named = [spec for spec in (*specs, *solver.variant.pip.constraints) if spec.name in words]
    return [
        f"  {spec.where or 'needed to build'}: {spec.line(solver.variant.folder)}"
        for spec in named or [spec for spec in specs if spec.name is None]
    ]


def plain_reason(reason: str) -> str:
    return re.sub(r"^No solution found[^\n]*\n\s*cause: ", "", reason)


def explain(
    reason: str,
    specs: Sequence[PipSpec],
    solver: PipSolver,
    more_names: Callable[[], Iterable[str]] = tuple,
) -> EnvgenError:
    variant = solver.variant
    lines = [*lines_named_in(reason, specs, solver), plain_reason(reason)]
    if solver.network.offline and re.search("cache|offline|[Nn]etwork", reason):
        return EnvgenError(
            "\n".join(["the pip side needs what is not in the cache:", *lines]),
            "run the command once without --offline",
        )
    if "conflicting URLs" in reason:
        hint = "conda already provides this package; remove it from one of the two lists"
    elif "Failed to build" in reason:
        hint = "pin a version that has a wheel, or set `pip.only-binary: true`"
    elif not reason.startswith("No solution found") or re.search(
        r"40[13] (Unauthorized|Forbidden)", reason
    ):
        return http.fetch_error(f"resolve the pip packages for {variant.platform}", reason)
    elif missing := re.search(r"([\w.-]+) was not found in the", reason):
        hint = _unknown_name(missing[1], solver, more_names)
    elif "manylinux" in reason and "matching platform tag" in reason and variant.system.glibc:
        hint = f"the target has glibc {variant.system.glibc}; raise `system.glibc` to one that has a wheel"
        hint += "".join(f", or use {near}" for near in _nearest_with_wheel(reason, solver))
    elif nearest := _nearest_with_wheel(reason, solver):
        hint = (
            f"that version has no wheel for {variant.platform} and Python {solver.python}; "
            f"the nearest with one: {' and '.join(nearest)}"
        )
    else:
        hint = "loosen or remove one of the lines above" + (
            ", or move `pip.as-of` later" if variant.pip.as_of else ""
        )
    return NoSolution(
        "\n".join([f"no pip solution for {variant.platform} and Python {solver.python}:", *lines]),
        hint,
    )


def _unknown_name(name: str, solver: PipSolver, more_names: Callable[[], Iterable[str]]) -> str:
    pip, network = solver.variant.pip, solver.network
    known = {*_WELL_KNOWN.split(), *more_names()}
    for index in filter(None, (pip.index, *pip.extra_indexes)):
        with contextlib.suppress(EnvgenError):
            if urls.is_url(index):
                page = http.download(network, f"{index}/").read_text("utf-8", "replace")
                known |= set(map(canonicalize_name, re.findall(r">\s*([\w.-]+)/?\s*</a>", page)))
    hint = f"no index has '{name}'" + (did_you_mean(name, known - {name}) or "; check the name.")
    if network.settings.has_extra_indexes:
        hint += " An extra index counts only if the recipe names it, in `pip.extra-indexes`."
    return hint


def _nearest_with_wheel(reason: str, solver: PipSolver) -> list[str]:
    if not (match := _NO_WHEEL.search(reason)):
        return []
    name, version = match.groups()
    nearest = []
    for operator, resolution in ((">", "lowest"), ("<", "highest")):
        question = solver.question(
            [PipSpec("index", name, specifier=operator + version.partition("+")[0])]
        )
        flags = ("--no-deps", "--only-binary=:all:", f"--resolution={resolution}")
        answer = ask_uv(dataclasses.replace(question, flags=flags, constraints=()), solver.network)
        nearest += [f"{name}=={entry['version']}" for entry in answer.entries]
    return nearest
