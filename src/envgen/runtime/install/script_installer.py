"""The installer of the rendered scripts, for machines that have no envgen."""

from __future__ import annotations

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Callable, Sequence

from ..base import process
from ..base.errors import EnvgenError
from ..base.files import is_inside
from ..base.names import minor_version
from ..model.plan import Build, PipEntry, Plan
from .conda_program import Conda
from .inventory import distributions
from .pip_program import Pip, packed_pip
from .planner import Wish, Work
from .update import Installer


def require_fitting_python(plan: Plan) -> None:
    wanted, found = minor_version(plan.python), "{}.{}".format(*sys.version_info)
    if wanted != found:
        raise EnvgenError(
            f"this lock needs Python {wanted}, but {sys.executable} is {found}",
            "name the right one in the variable PYTHON",
        )


def _trusts_cache(work: Work) -> bool:
    return set(work.edited).isdisjoint(work.link)


class NewPython(Exception):
    """This Python, or a library of it, may just have been replaced. Go on in the prefix's."""


class ScriptInstaller(Installer):
    def __init__(self, wish: Wish, wheels: Path | None, say: Callable[[str], None]) -> None:
        self.wish = wish
        self.wheels = wheels
        self.say = say
        self.conda = Conda(wish.prefix, wish.plan, wish.folder)
        # The venv may be the active one, and its Python goes when it is made afresh.
        is_its_own = is_inside(Path(sys.executable).parent, wish.prefix.path)
        self.base_python = os.path.realpath(sys.executable) if is_its_own else sys.executable

    @property
    def pip(self) -> Pip:
        return Pip(self.wish.prefix.python, self.wish.plan, self.wish.folder, self.wheels)

    def require_possible(self, work: Work) -> None:
        if work.install:
            self.pip.requirements([entry.requirement for entry in self._entries(work)])
        if work.link or work.unlink:
            self.say("Installing the conda packages")
            self.conda.fetch(work.link, _trusts_cache(work))

    def make_venv(self) -> None:
        path = self.wish.prefix.path
        self.say(f"Making a venv in {path}")
        without = ["--without-pip"] if packed_pip(self.wish.folder) else []
        result = process.run([self.base_python, "-I", "-m", "venv", *without, path])
        if result.code:
            raise EnvgenError(f"cannot make a venv:\n{process.tail(result.output)}")

    def change_conda(self, work: Work) -> None:
        self.conda.change(work.unlink, work.link, _trusts_cache(work))

    def after_conda(self) -> None:
        raise NewPython

    def uninstall(self, names: Sequence[str]) -> None:
        # Of two distributions with one name, pip removes one at a time.
        counts = Counter(
            each.name for each in distributions(self.wish.prefix) if each.name in names
        )
        for done in range(max(counts.values(), default=0)):
            self.pip.uninstall([name for name, count in counts.items() if count > done])

    def install(self, work: Work) -> None:
        wheels = [entry.requirement for entry in self._entries(work) if entry.wheel]
        if wheels:
            self.say("Installing the pip packages")
            self.pip.install(wheels, "--force-reinstall")
        for entry in self._entries(work):
            if not entry.wheel:
                self._install_source(entry)

    def build(self, build: Build) -> Path:
        from .script_builds import build_with_pip

        return build_with_pip(build, self.pip, self.wish.prefix.path, self.say)

    def install_wheel(self, name: str, wheel: Path) -> None:
        self.pip.install([wheel.as_uri()], "--force-reinstall")

    def _entries(self, work: Work) -> list[PipEntry]:
        return [entry for entry in self.wish.plan.pip if entry.name in work.install]

    def _install_source(self, entry: PipEntry) -> None:
        """pip's own build environment would take the newest tools, not the locked ones."""
        self.say(f"Building {entry.name}")
        with tempfile.TemporaryDirectory(prefix="envgen-") as tools:
            if entry.build_requires:
                self.pip.install(entry.build_requires, "--target", tools)
            programs = [Path(tools, "bin"), Path(tools, "Scripts"), self.pip.python.parent]
            path = os.pathsep.join([*map(str, programs), os.environ.get("PATH", "")])
            options = ("--no-build-isolation", "--use-pep517", "--force-reinstall")
            self.pip.install([entry.requirement], *options, env={"PYTHONPATH": tools, "PATH": path})
