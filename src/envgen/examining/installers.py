"""The command lines with which each installer changes an environment."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from envgen.examining.packages import Contents
from envgen.examining.place import Place
from envgen.examining.projects import Project
from envgen.runtime.checks.survey import Survey
from envgen.support.text import shown

Commands = list[list[str]]


class Installer(Protocol):
    def install(self, specs: Sequence[str]) -> Commands: ...

    def upgrade(self, name: str) -> Commands: ...

    def remove(self, names: Sequence[str]) -> Commands: ...

    def reinstall(self, pins: Sequence[str]) -> Commands:
        """Each is NAME==VERSION."""


def _uv() -> str:
    """The user's, else the one that envgen brings."""
    if shutil.which("uv"):
        return "uv"
    from uv import find_uv_bin

    return shown(Path(find_uv_bin()))


def _names(pins: Sequence[str]) -> list[str]:
    return [pin.partition("=")[0] for pin in pins]


@dataclass(frozen=True)
class Pip:
    python: str
    through_uv: bool = False

    def _command(self, verb: str, *words: str) -> Commands:
        if self.through_uv:
            return [[_uv(), "pip", verb, "--python", self.python, *words]]
        return [[self.python, "-m", "pip", verb, *["-y"] * (verb == "uninstall"), *words]]

    def install(self, specs: Sequence[str]) -> Commands:
        return self._command("install", *specs)

    def upgrade(self, name: str) -> Commands:
        return self._command("install", *["-P", name] if self.through_uv else ["-U"], name)

    def remove(self, names: Sequence[str]) -> Commands:
        return self._command("uninstall", *names)

    def reinstall(self, pins: Sequence[str]) -> Commands:
        return self._command("install", "--force-reinstall", "--no-deps", *pins)


@dataclass(frozen=True)
class VenvOnTop:
    """For a Python that the system manages, and that pip therefore refuses to change."""

    python: str
    folder = "venv"

    def _with(self, commands: Commands) -> Commands:
        return [[self.python, "-m", "venv", "--system-site-packages", self.folder], *commands]

    @property
    def _pip(self) -> Pip:
        return Pip(f"{self.folder}/bin/python")

    def install(self, specs: Sequence[str]) -> Commands:
        return self._with(self._pip.install(specs))

    def upgrade(self, name: str) -> Commands:
        return self._with(self._pip.upgrade(name))

    def remove(self, names: Sequence[str]) -> Commands:
        return []  # what follows will hide them

    def reinstall(self, pins: Sequence[str]) -> Commands:
        return self._with(self._pip.reinstall(pins))


@dataclass(frozen=True)
class Conda:
    program: str
    prefix: str
    channel: tuple[str, ...]

    def install(self, specs: Sequence[str]) -> Commands:
        return [[self.program, "install", "-p", self.prefix, *self.channel, *specs]]

    def upgrade(self, name: str) -> Commands:
        return [[self.program, "update", "-p", self.prefix, *self.channel, name]]

    def remove(self, names: Sequence[str]) -> Commands:
        return [[self.program, "remove", "-p", self.prefix, "--force", *names]]

    def reinstall(self, pins: Sequence[str]) -> Commands:
        # Not --force-reinstall, with which micromamba fails once its cache is cleaned.
        return self.remove(_names(pins)) + self.install(pins)


@dataclass(frozen=True)
class UvProject:
    """Never a plain `uv sync`, which would remove the extras that the user has installed."""

    project: Project
    venv: Pip

    def _command(self, verb: str, *words: str) -> Commands:
        return [[_uv(), verb, "--project", shown(self.project.manifest.parent), *words]]

    def _undeclare(self, name: str) -> Commands:
        flags = self.project.declared.get(name)
        return [] if flags is None else self._command("remove", "--no-sync", *flags, name)

    def install(self, specs: Sequence[str]) -> Commands:
        return self._command("add", *specs)

    def upgrade(self, name: str) -> Commands:
        """Its old line goes first, since that may pin it."""
        flags = self.project.declared.get(name, ())
        return self._undeclare(name) + self._command("add", *flags, "-P", name, name)

    def remove(self, names: Sequence[str]) -> Commands:
        return [command for name in names for command in self._undeclare(name)] + self.venv.remove(
            names
        )

    def reinstall(self, pins: Sequence[str]) -> Commands:
        return self.venv.reinstall(pins)


@dataclass(frozen=True)
class Pixi:
    project: Project
    flags: tuple[str, ...] = ()
    stray: Pip | None = None  # removes what was installed behind pixi's back

    def _command(self, verb: str, *words: str) -> Commands:
        return [["pixi", verb, "--manifest-path", shown(self.project.manifest), *words]]

    @property
    def _sync(self) -> Commands:
        """`add` installs only the default environment."""
        name = self.project.environment
        return [] if name == "default" else self._command("install", "-e", name)

    def install(self, specs: Sequence[str]) -> Commands:
        return self._command("add", *self.flags, *specs) + self._sync

    def upgrade(self, name: str) -> Commands:
        verb = "upgrade" if name in self.project.declared else "update"
        return self._command(verb, name) + self._command("install", "-e", self.project.environment)

    def remove(self, names: Sequence[str]) -> Commands:
        declared = [name for name in names if name in self.project.declared]
        others = [name for name in names if name not in declared]
        return [
            *(self._command("remove", *self.flags, *declared) if declared else []),
            *(self.stray.remove(others) if self.stray and others else []),
        ]

    def reinstall(self, pins: Sequence[str]) -> Commands:
        return self._command("reinstall", "-e", self.project.environment, *_names(pins))


def pip_installer(place: Place, survey: Survey, project: Project | None) -> Installer:
    python = shown(place.python)
    python = python if os.sep in python else os.path.join(os.curdir, python)
    config = place.prefix / "pyvenv.cfg"
    by_uv = place.kind == "venv" and b"\nuv = " in config.read_bytes()
    plain = Pip(python, through_uv=by_uv or not survey.has_pip)
    if project:
        return (
            UvProject(project, plain) if project.tool == "uv" else Pixi(project, ("--pypi",), plain)
        )
    return VenvOnTop(python) if survey.is_managed and place.kind == "system" else plain


def conda_installer(place: Place, contents: Contents, project: Project | None) -> Installer | None:
    if place.kind != "conda":
        return None
    if project:
        return Pixi(project)
    is_forge = any("conda-forge" in record.channel for record in contents.conda.values())
    prefix = shown(place.prefix)
    prefix = prefix if os.sep in prefix else os.path.join(os.curdir, prefix)  # else it is a name
    return Conda(_conda_program(place.prefix), prefix, ("-c", "conda-forge") if is_forge else ())


def _conda_program(prefix: Path) -> str:
    """The one that last changed it, if that is still there."""
    history = prefix / "conda-meta" / "history"
    text = os.fsdecode(history.read_bytes()) if history.is_file() else ""
    used = re.findall(r"^# cmd: (.*?(micromamba|mamba|conda)(?:\.exe)?) ", text, re.M)
    for path, name in reversed(used):
        if shutil.which(name) or shutil.which(path):
            return str(name if shutil.which(name) else path)
    return next(filter(shutil.which, ("conda", "mamba", "micromamba")), "conda")
