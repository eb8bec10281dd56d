"""Installs a plan's pip side with pip, for machines that have no envgen."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence

from ..base import process
from ..base.errors import EnvgenError, UnprovenError
from ..base.files import file_digest
from ..machine.host import host_platform
from ..model.prefix import INSTALLING, Prefix
from .inventory import find_drift

SUMS_NAME = "SHA256SUMS"
PACKED = "packages"


class Installer:
    def __init__(
        self, folder: Path, plan: Mapping[str, Any], wheels: str | None, say: Callable[[str], None]
    ) -> None:
        self.folder = folder
        self.plan = plan
        self.say = say
        self.is_pack = (folder / PACKED).is_dir()
        self.wheels = (
            Path(wheels).absolute() if wheels else folder / PACKED / "pip" if self.is_pack else None
        )
        self.python = Path(sys.executable)
        self._tenth = 0

    def install(self, prefix: Prefix) -> None:
        plan = self.plan
        self._require_fitting_python()
        # install.sh checks a conda pack before it has a Python; install.bat cannot.
        if self.is_pack and (plan["kind"] == "venv" or sys.platform == "win32"):
            verify_pack(self.folder)
        if plan["kind"] == "venv":
            prefix.require_ours()
        elif not (prefix.path / "conda-meta").is_dir():
            raise EnvgenError(
                f"{prefix.path} is not a conda environment",
                "use the install script beside this file",
            )
        if plan["builds"]:
            from ..building.builder import require_tools

            require_tools(plan["builds"], prefix.program_dirs)
        if plan["kind"] == "venv":
            self._make_venv(prefix)
        prefix.record(stage=INSTALLING, exact=True)
        self.python = prefix.python
        drift = find_drift(prefix, plan)
        stale = drift.pip & drift.not_condas - {"pip"}
        if stale:
            self._pip(["uninstall", "--yes", *sorted(stale)])
        wheels = [entry["requirement"] for entry in plan["pip"] if entry["wheel"]]
        if wheels:
            self.say("Installing the pip packages")
            self._install(wheels)
        for entry in plan["pip"]:
            if not entry["wheel"]:
                self._install_source(entry)
        for wheel in self.build_wheels(prefix):
            self._install([wheel.as_uri()], "--force-reinstall")

    def build_wheels(self, prefix: Prefix | None) -> Iterator[Path]:
        if not self.plan["builds"]:
            return
        from ..building.builder import Toolbox, build_wheel

        self._require_fitting_python()
        toolbox = Toolbox(
            python=self.python,
            prefix=prefix.path if prefix else None,
            install=lambda lines, target: self._install(lines, "--target", str(target)),
            download=self._download,
            say=self.say,
            advance=self._advance,
        )
        for build in self.plan["builds"]:
            yield build_wheel(build, self.plan, self.folder, toolbox)

    def _advance(self, done: float, total: float, note: str) -> None:
        tenth = int(10 * done / total) if total else 0
        if tenth != self._tenth:
            self._tenth = tenth
            self.say(f"  {tenth * 10}% {note}")

    def _require_fitting_python(self) -> None:
        if self.plan["platform"] != host_platform():
            raise UnprovenError(
                f"this lock is for {self.plan['platform']}, not for {host_platform()}"
            )
        wanted, found = (
            ".".join(self.plan["python"].split(".")[:2]),
            "{}.{}".format(*sys.version_info),
        )
        if wanted != found:
            raise EnvgenError(
                f"this lock needs Python {wanted}, but {sys.executable} is {found}",
                "name the right one in the variable PYTHON",
            )

    def _make_venv(self, prefix: Prefix) -> None:
        was_whole = prefix.state().get("stage") not in (None, INSTALLING)
        prefix.claim()
        prefix.record(stage=INSTALLING)
        if not was_whole or prefix.state().get("python") != self.plan["python"]:
            prefix.empty()
        self.say(f"Making a venv in {prefix.path}")
        without = ["--without-pip"] if self._packed_pip() else []
        result = process.run([sys.executable, "-I", "-m", "venv", *without, prefix.path])
        if result.code:
            raise EnvgenError(f"cannot make a venv:\n{process.tail(result.output)}")
        prefix.record(python=self.plan["python"])

    def _packed_pip(self) -> Path | None:
        """A pack brings pip along, since a system's Python may have none."""
        return next((self.folder / PACKED).glob("pip-*.whl"), None)

    def _install_source(self, entry: Mapping[str, Any]) -> None:
        """pip's own build environment would take the newest tools, not the locked ones."""
        self.say(f"Building {entry['name']}")
        with tempfile.TemporaryDirectory(prefix="envgen-") as tools:
            if entry["build_requires"]:
                self._install(entry["build_requires"], "--target", tools)
            programs = [Path(tools, "bin"), Path(tools, "Scripts"), self.python.parent]
            path = os.pathsep.join([*map(str, programs), os.environ.get("PATH", "")])
            options = ("--no-build-isolation", "--use-pep517", "--force-reinstall")
            self._install([entry["requirement"]], *options, env={"PYTHONPATH": tools, "PATH": path})

    def _install(
        self, lines: Sequence[str], *options: str, env: Mapping[str, str] | None = None
    ) -> None:
        self._with_requirements(lines, ["install", "--no-warn-script-location", *options], env)

    def _download(self, source: Mapping[str, Any], into: Path) -> None:
        if "url" in source:
            from urllib.request import urlopen

            with urlopen(os.path.expandvars(source["url"]), timeout=60) as remote, open(
                into, "wb"
            ) as file:
                shutil.copyfileobj(remote, file)
            return
        line = f"{source['pypi']} --hash=sha256:{source['sha256']}"
        with tempfile.TemporaryDirectory(prefix="envgen-") as scratch:
            self._with_requirements(
                [line], ["download", "--dest", scratch, "--no-binary", source["pypi"].split("=")[0]]
            )
            shutil.copyfile(next(Path(scratch).iterdir()), into)

    def _with_requirements(
        self, lines: Sequence[str], arguments: Sequence[str], env: Mapping[str, str] | None = None
    ) -> None:
        sources = (
            ["--no-index", f"--find-links {self.wheels.as_uri()}"]
            if self.wheels
            else self.plan["pip_options"]
        )
        if self.wheels:  # a wheel that was locked by its URL is in the folder too
            by_version = {
                e["requirement"]: f"{e['name']}=={e['version']}"
                for e in self.plan["pip"]
                if e["wheel"]
            }
            lines = [
                f"{by_version[line]} {line.split()[-1]}" if line in by_version else line
                for line in lines
            ]
        with tempfile.TemporaryDirectory(prefix="envgen-") as scratch:
            file = Path(scratch, "requirements.txt")
            file.write_text("\n".join([*sources, *lines]) + "\n", "utf-8-sig")
            self._pip([*arguments, "--no-deps", "--requirement", str(file)], env)

    def _pip(self, arguments: Sequence[str], extra_env: Mapping[str, str] | None = None) -> None:
        dropped = ("PYTHONPATH", "PYTHONHOME", "PIP_CONSTRAINT", "PIP_TARGET", "PIP_PREFIX")
        env = {name: value for name, value in os.environ.items() if name not in dropped}
        if self.wheels:
            env = {name: value for name, value in env.items() if not name.startswith("PIP_")}
            env["PIP_CONFIG_FILE"] = os.devnull
        env.update(PIP_USER="0", PIP_REQUIRE_VIRTUALENV="0", PIP_NO_INPUT="1", PYTHONNOUSERSITE="1")
        env.update(PIP_DISABLE_PIP_VERSION_CHECK="1", PYTHONIOENCODING="utf-8", **(extra_env or {}))
        packed = self._packed_pip()
        pip = [str(packed / "pip")] if packed else ["-m", "pip"]
        result = process.run([self.python, *pip, *arguments], env=env, cwd=self.folder)
        if result.code:
            from ..diagnosis.matching import diagnose

            why = diagnose(result.output, self.plan)
            raise EnvgenError(
                f"pip failed:\n{process.tail(result.output)}",
                f"{why['cause']} {why['fix']}" if why else None,
            )


def verify_pack(folder: Path) -> None:
    sums = folder / SUMS_NAME
    if not sums.is_file():
        raise EnvgenError(f"{SUMS_NAME} is missing", "unpack the archive again")
    faults = []
    for line in sums.read_text("utf-8").splitlines():
        sha256, _, name = line.partition("  ")
        if not (folder / name).is_file():
            faults.append(f"{name} is missing")
        elif file_digest(folder / name) != sha256:
            faults.append(f"{name} is altered")
    if faults:
        raise EnvgenError(
            "\n  ".join(["the pack is damaged, so nothing was installed:", *faults]),
            "copy and unpack the archive again",
        )
