"""The installer that travels in a pack. Its version is fixed, so that a lock gives the same bytes."""

from pathlib import Path

from envgen.locking import pip_failures
from envgen.locking.addresses import addresses_of
from envgen.locking.conda import CondaSolver
from envgen.locking.pip import PipSolver, Unresolved
from envgen.locking.target import numbers
from envgen.packing.archive import Member, tree_members
from envgen.recipe.load import parse_recipe
from envgen.recipe.model import Variant
from envgen.recipe.specs import PipSpec
from envgen.runtime.building.archives import unpack
from envgen.runtime.errors import EnvgenError
from envgen.runtime.installer import PACKED
from envgen.sources import http
from envgen.sources.network import Network

_MICROMAMBA = "2.9.0"
_MICROMAMBA_FOR_WINDOWS = "2.3.3"
_PIP_FOR_OLD_PYTHONS = {(3, 7): "24.0", (3, 8): "25.0.1"}
_PIP = "25.3"


def _with_default_sources(variant: Variant) -> Variant:
    return parse_recipe(
        f"platforms: [{variant.platform}]", variant.folder / "installer.yaml"
    ).variants[variant.platform]


def pip_members(variant: Variant, python: str, network: Network) -> dict[str, Member]:
    """pip runs straight from its wheel, for a system Python that has none."""
    version = _PIP_FOR_OLD_PYTHONS.get((numbers(python)[0], numbers(python)[1]), _PIP)
    solver = PipSolver(_with_default_sources(variant), python, network)
    specs = [PipSpec("index", "pip", specifier=f"=={version}")]
    try:
        (pip,) = solver.solve(specs)
    except Unresolved as error:
        raise pip_failures.explain(error.message, specs, solver) from None
    (url,) = addresses_of([pip], solver.variant, python, network).values()
    return {f"{PACKED}/{pip.file}": Member(http.download(network, url, pip.sha256))}


def micromamba_members(variant: Variant, network: Network, scratch: Path) -> dict[str, Member]:
    solver = CondaSolver(_with_default_sources(variant), network)
    version = _MICROMAMBA_FOR_WINDOWS if variant.is_windows else _MICROMAMBA
    static = [
        record
        for record in solver.candidates([f"micromamba =={version}"])
        if record.file_name.endswith(".tar.bz2")  # the builds that need no other package
    ]
    if not static:
        raise EnvgenError(
            f"conda-forge has no micromamba {version} for {variant.platform}, and a conda pack needs it",
            "check the mirror, or use `kind: venv` for this platform",
        )
    (package,) = solver.locked(
        [min(static, key=lambda record: (record.build_number, record.file_name))]
    )
    url = f"{solver.channels.addresses[package.channel]}/{package.subdir}/{package.file}"
    unpacked = scratch / "micromamba"
    unpack(http.download(network, url, package.sha256), unpacked)
    program = unpacked / ("Library/bin/micromamba.exe" if variant.is_windows else "bin/micromamba")
    licences = unpacked / "info" / "licenses"
    texts = [path for path in licences.rglob("*") if path.is_file()]
    return {program.name: Member(program, executable=True)} | tree_members(
        f"{PACKED}/micromamba-licenses", licences, texts
    )
