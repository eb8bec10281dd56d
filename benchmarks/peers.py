"""Writes one workload in each tool's own format, and reads back what each tool chose."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml
from timing import Contestant

ROOT = Path(__file__).resolve().parents[1]
TOOLS = {
    "pixi": ROOT / ".tools/conda/bin/pixi",
    "micromamba": ROOT / ".tools/conda/bin/micromamba",
    "conda-lock": ROOT / ".tools/conda-lock/bin/conda-lock",
}
# By name: conda specs besides Python, and pip requirements.
Workload = Mapping[str, tuple[Sequence[str], Sequence[str]]]


class Arena:
    """A folder in which every tool has its own project and its own cache."""

    def __init__(self, folder: Path, envgen: Path, caches: Path, workload: Workload) -> None:
        self.folder, self.caches = folder, caches
        self.programs = {**TOOLS, "envgen": envgen, "python": envgen.with_name("python")}
        self.env = {
            **{
                name: value
                for name, value in os.environ.items()
                if not name.startswith(("PIP_", "UV_"))
            },
            "PIP_CONFIG_FILE": os.devnull,
            "ENVGEN_CACHE_DIR": str(caches / "envgen"),
            "PIXI_CACHE_DIR": str(caches / "pixi"),
            "MAMBA_ROOT_PREFIX": str(caches / "micromamba"),
            "XDG_CACHE_HOME": str(caches / "others"),
            "PIXI_TLS_ROOT_CERTS": "native",
        }
        if "SSL_CERT_FILE" in os.environ:
            self.env["MAMBA_SSL_VERIFY"] = os.environ["SSL_CERT_FILE"]
        (folder / "recipes").mkdir(parents=True)
        (folder / "names.json").write_text("{}")  # the peers would download a name table
        for name, (conda, pip) in workload.items():
            recipe = {
                "python": "3.12",
                "conda": {"packages": list(conda)},
                "pip": {"packages": list(pip)},
            }
            (folder / "recipes" / f"{name}.yaml").write_text(yaml.safe_dump(recipe))
            environment = {
                "channels": ["conda-forge", "nodefaults"],
                "platforms": ["linux-64"],
                "dependencies": ["python=3.12", *conda, {"pip": list(pip)}],
            }
            (folder / f"{name}.yml").write_text(yaml.safe_dump(environment))
        # The machine that envgen and pixi assume. conda-lock's own has CUDA.
        machine = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}
        (folder / "virtual-packages.yml").write_text(
            yaml.safe_dump({"subdirs": {"linux-64": {"packages": machine}}})
        )
        (folder / "pixi.toml").write_text(_pixi_manifest(workload))

    def tool(
        self, name: str, *arguments: str | Path, remove: Sequence[str | Path] = ()
    ) -> Contestant:
        def clear() -> None:
            for path in (self.folder / entry for entry in remove):
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

        return Contestant([self.programs[name], *arguments], self.folder, self.env, clear)

    def conda_lock(self, name: str, *flags: str, remove: Sequence[str | Path] = ()) -> Contestant:
        names = (self.folder / "names.json").as_uri()
        options = ["--conda", TOOLS["micromamba"], "--pypi_to_conda_lookup_file", names]
        return self.tool("conda-lock", "lock", "-f", f"{name}.yml", *options, *flags, remove=remove)

    def chosen(self, tool: str, name: str) -> set[tuple[str, str, str]]:
        """The manager, name and version of every locked package."""
        if tool == "envgen":
            locked = json.loads((self.folder / "envs" / name / "envgen.lock").read_text())[
                "platforms"
            ]["linux-64"]
            found = [
                (side, p["name"], p["version"])
                for side in ("conda", "pip")
                for p in locked.get(side, [])
            ]
        elif tool == "pixi":
            command = [TOOLS["pixi"], "list", "--frozen", "--json", "-e", name]
            listed = json.loads(
                subprocess.check_output(
                    command, cwd=self.folder, env=self.env, stderr=subprocess.DEVNULL
                )
            )
            found = [(p["kind"].replace("pypi", "pip"), p["name"], p["version"]) for p in listed]
        else:
            packages = yaml.safe_load((self.folder / "conda-lock.yml").read_text())["package"]
            found = [(p["manager"], p["name"], p["version"]) for p in packages]
        return {
            (side, re.sub(r"[-_.]+", "-", name).lower(), version) for side, name, version in found
        }

    def installed(self, prefix: str) -> set[str]:
        folder = self.folder / prefix
        records = [
            *folder.glob("conda-meta/*.json"),
            *folder.glob("lib/python3.12/site-packages/*.dist-info"),
        ]
        return {path.name.lower() for path in records}


def _pixi_manifest(workload: Workload) -> str:
    lines = [
        "[workspace]",
        'channels = ["conda-forge"]',
        'platforms = ["linux-64"]',
        'conda-pypi-map = { conda-forge = "names.json" }',
    ]
    for name, (conda, pip) in workload.items():
        lines += [
            f"[feature.{name}.dependencies]",
            'python = "3.12.*"',
            *(f'{spec} = "*"' for spec in conda),
        ]
        lines += [f"[feature.{name}.pypi-dependencies]", *(f'{spec} = "*"' for spec in pip)]
    return (
        "\n".join([*lines, "[environments]", *(f'{name} = ["{name}"]' for name in workload)]) + "\n"
    )
