"""The installer of the rendered scripts, for machines that have no envgen."""

from __future__ import annotations

import os
import sys
import tempfile
from pathlib import Path
from typing import Callable, Sequence

from ..base import process
from ..base.errors import EnvgenError
from ..base.files import is_inside
from ..base.names import minor_version
from ..model.plan import Build, PipEntry, Plan
from .conda_program import Conda
from .inventory import conda_records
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


class ScriptInstaller(Installer):
    def __init__(
        self,
        wish: Wish,
        wheels: Path | None,
        say: Callable[[str], None],
        restart: Callable[[], None],
    ) -> None:
        """`restart` goes on in a new process of the prefix's Python."""
        self.wish = wish
        self.wheels = wheels
        self.say = say
        self.restart = restart
        self.conda = Conda(wish.prefix, wish.plan, wish.folder)
        # The venv may be the active one, and its Python goes when it is made afresh.
        is_its_own = is_inside(Path(sys.executable).parent, wish.prefix.path)
        self.base_python = os.path.realpath(sys.executable) if is_its_own else sys.executable

    @property
    def pip(self) -> Pip:
        return Pip(self.wish.prefix.python, self.wish.plan, self.wish.folder, self.wheels)

    def require_possible(self, work: Work) -> None:
        if work.link or work.unlink:
            self.conda.program()
            self.conda.explicit(work.link)
        if work.install:
            self.pip.requirements([entry.requirement for entry in self._entries(work)])

    def make_venv(self) -> None:
        path = self.wish.prefix.path
        self.say(f"Making a venv in {path}")
        without = ["--without-pip"] if packed_pip(self.wish.folder) else []
        result = process.run([self.base_python, "-I", "-m", "venv", *without, path])
        if result.code:
            raise EnvgenError(f"cannot make a venv:\n{process.tail(result.output)}")

    def change_conda(self, work: Work) -> None:
        self.say("Installing the conda packages")
        present = {record.name for record in conda_records(self.wish.prefix)}
        remove = [name for name in (*work.unlink, *work.link) if name in present]
        self.conda.change(remove, work.link, trust_cache=not set(work.altered) & set(work.link))

    def after_conda(self) -> None:
        self.restart()  # this Python, or a library of it, may just have been replaced

    def uninstall(self, names: Sequence[str]) -> None:
        others = [name for name in names if name != "pip"]  # it is needed to go on
        if others:
            self.pip.uninstall(others)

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
