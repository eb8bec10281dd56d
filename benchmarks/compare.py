"""envgen beside pixi, conda-lock and micromamba, on the same work. Start it with benchmarks/run."""

import argparse
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import growth
from peers import ROOT, TOOLS, Arena, Workload
from timing import Contestant, race, report, run_once

MIXED = {
    "mixed": (["numpy", "scipy", "numba", "pyopencl", "pocl", "pip"], ["rich", "httpx", "pydantic"])
}
_CONDA = [
    "numpy",
    "scipy",
    "numba",
    "pyopencl",
    "pandas",
    "sympy",
    "pillow",
    "networkx",
    "pyyaml",
    "cython",
]
_PIP = [
    "rich",
    "httpx",
    "pydantic",
    "click",
    "attrs",
    "tqdm",
    "tomlkit",
    "structlog",
    "tabulate",
    "humanize",
]
HUNDRED = {
    f"r{a}{b}": ([_CONDA[a], "pip"], [_PIP[(a + b) % 10]])
    for a, b in itertools.product(range(10), repeat=2)
}
TEN = {name: HUNDRED[name] for name in list(HUNDRED)[::10]}

NewArena = Callable[[Workload], Arena]


def require_same_choice(arena: Arena, peer: str, name: str) -> None:
    """With no name table, a peer may take from PyPI a package that conda has too. Nothing else may differ."""
    ours, theirs = arena.chosen("envgen", name), arena.chosen(peer, name)
    from_conda = {package for side, package, _ in ours if side == "conda"}
    twice = {entry for entry in theirs - ours if entry[0] == "pip" and entry[1] in from_conda}
    if ours != theirs - twice:
        raise SystemExit(
            f"{name}: only envgen has {sorted(ours - theirs)}; only {peer} has {sorted(theirs - ours)}"
        )
    also = (
        f"; {peer} also takes {', '.join(sorted(entry[1] for entry in twice))} from PyPI"
        if twice
        else ""
    )
    print(f"{name}: the same {len(ours)} packages as {peer}{also}", file=sys.stderr)


def lock(new_arena: NewArena, runs: int) -> None:
    arena = new_arena(MIXED)
    contestants = {
        "refresh": arena.tool("envgen", "lock", "mixed", "--refresh", remove=["envs"]),
        "envgen": arena.tool("envgen", "lock", "mixed", remove=["envs"]),
        "pixi": arena.tool("pixi", "lock", remove=["pixi.lock"]),
        "conda-lock": arena.conda_lock("mixed", remove=["conda-lock.yml"]),
    }
    figures = race(contestants, runs)
    for peer in ("pixi", "conda-lock"):
        require_same_choice(arena, peer, "mixed")
    report("Lock mixed", figures, {"conda-lock": 0.2, "pixi": 0.7})
    report("Lock mixed, `--refresh`", figures, {"pixi": 1.1}, "refresh")
    contestants = {
        "envgen": arena.tool("envgen", "lock", "mixed", "--check"),
        "pixi": arena.tool("pixi", "lock", "--check"),
        "conda-lock": arena.conda_lock("mixed", "--check-input-hash"),
    }
    report("`lock --check`", race(contestants, 2 * runs), {"conda-lock": 0.1, "pixi": None})


def ten(new_arena: NewArena, runs: int) -> None:
    arena = new_arena(TEN)
    contestants = {
        "envgen": arena.tool("envgen", "lock", "--all", remove=["envs"]),
        "pixi": arena.tool("pixi", "lock", remove=["pixi.lock"]),
    }
    figures = race(contestants, runs)
    for name in TEN:
        require_same_choice(arena, "pixi", name)
    report("Lock ten recipes", figures, {"pixi": 0.7})


def _installs(arena: Arena, cold: bool) -> dict[str, Contestant]:
    def caches(*names: str) -> list[Path]:
        return [arena.caches / name for name in names if cold]

    run_once(arena.tool("envgen", "render", "mixed"))
    run_once(arena.tool("pixi", "lock"))
    return {
        "envgen": arena.tool(
            "envgen", "create", "mixed", "--no-validate", remove=[".envgen", *caches("envgen")]
        ),
        "pixi": arena.tool(
            "pixi", "install", "--frozen", "-e", "mixed", remove=[".pixi", *caches("pixi")]
        ),
        "micromamba": arena.tool(
            *(
                "micromamba",
                "create",
                "-y",
                "-p",
                arena.folder / "mamba",
                "-f",
                "envs/mixed/conda-lock.yml",
            ),
            remove=["mamba", *caches("micromamba", "others")],
        ),
    }


def create(new_arena: NewArena, runs: int) -> None:
    arena = new_arena(MIXED)
    figures = race(_installs(arena, cold=False), runs)
    for prefix in (".pixi/envs/mixed", "mamba"):
        if different := arena.installed(".envgen/mixed") ^ arena.installed(prefix):
            raise SystemExit(f"envgen's prefix and {prefix} differ in {sorted(different)}")
    report("`create --no-validate`", figures, {"pixi": 1.0, "micromamba": 0.3})
    contestants = {
        "create": arena.tool("envgen", "create", "mixed", "--no-validate"),
        "run": arena.tool("envgen", "run", "mixed", "--", "true"),
        "`python -c pass`": arena.tool("python", "-c", "pass"),
    }
    figures = race(contestants, 6 * runs)
    report("The same, nothing to change", figures, {"`python -c pass`": 12}, "create")
    report("`run -- true`", figures, {"`python -c pass`": 12}, "run")


def cold(new_arena: NewArena, runs: int) -> None:
    arena = new_arena(MIXED)
    contestants = {
        "envgen": arena.tool("envgen", "lock", "mixed", remove=["envs", arena.caches]),
        "pixi": arena.tool("pixi", "lock", remove=["pixi.lock", arena.caches]),
        "conda-lock": arena.conda_lock("mixed", remove=["conda-lock.yml", arena.caches]),
    }
    report(
        "Lock mixed, cold",
        race(contestants, runs, warm_up=False),
        {"conda-lock": None, "pixi": None},
    )
    report(
        "`create --no-validate`, cold",
        race(_installs(arena, cold=True), runs, warm_up=False),
        {"pixi": None, "micromamba": None},
    )


def scale(new_arena: NewArena, runs: int) -> None:
    growth.by_recipes(new_arena(HUNDRED), runs)
    growth.by_packages(new_arena({}), runs)


def installed_envgen(folder: Path) -> Path:
    """As a user has it: from a wheel, in a venv of its own, with compiled bytecode."""
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run(
        [
            *uv,
            "pip",
            "install",
            "--python",
            folder,
            "--compile-bytecode",
            "--reinstall-package",
            "envgen-builder",
            ROOT,
        ],
        check=True,
    )
    return folder / "bin" / "envgen"


def main() -> None:
    parts = {part.__name__: part for part in (lock, ten, create, scale, cold)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts, help="run just this part")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    for name, program in TOOLS.items():
        print(
            name,
            subprocess.check_output([program, "--version"], text=True).split()[-1],
            file=sys.stderr,
        )
    with tempfile.TemporaryDirectory(prefix="benchmark-", dir=ROOT / ".tools") as name:
        top, numbers = Path(name), itertools.count()
        envgen = installed_envgen(top / "venv")
        print("| Work | envgen | Against | Ratio | Goal |\n| --- | --- | --- | --- | --- |")
        for part in options.only or parts:
            parts[part](
                lambda workload: Arena(top / str(next(numbers)), envgen, top / "caches", workload),
                options.runs,
            )


if __name__ == "__main__":
    main()
