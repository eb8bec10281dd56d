"""Changes a prefix's conda packages with micromamba, mamba or conda, which solve nothing here."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Mapping, Sequence
from urllib.parse import unquote

from ..base import process, urls
from ..base.errors import EnvgenError
from ..base.files import TEMP_SUFFIX
from ..model.plan import Plan
from ..model.prefix import Prefix
from .packs import is_pack


@dataclass(frozen=True)
class Conda:
    prefix: Prefix
    plan: Plan
    folder: Path

    def program(self) -> str:
        """The one that the install script beside the plan would take."""
        if is_pack(self.folder):
            return str(
                self.folder / ("micromamba.exe" if sys.platform == "win32" else "micromamba")
            )
        names = (os.environ.get("MAMBA_EXE"), "micromamba", "mamba", os.environ.get("CONDA_EXE"))
        for name in filter(None, (*names, "conda")):
            found = shutil.which(name)
            if found:
                return os.path.abspath(found)
        raise EnvgenError("this needs micromamba, mamba or conda on PATH; `envgen create` does not")

    def explicit(self, names: Sequence[str]) -> str:
        """explicit.txt for these packages alone, with the real secrets in it."""
        file, packages = self.folder / "explicit.txt", self.plan.conda
        if not file.is_file():
            raise EnvgenError(f"{file} is missing", "run `envgen render`")
        stems = {f"{name}-{packages[name].version}-{packages[name].build}" for name in names}
        lines = [line for line in file.read_text("utf-8-sig").splitlines() if _stem(line) in stems]
        if len(lines) != len(stems):
            raise EnvgenError(f"{file} does not list the plan's packages", "run `envgen render`")
        return "\n".join(["@EXPLICIT", *map(urls.expand, lines), ""])

    def change(self, remove: Sequence[str], add: Sequence[str], trust_cache: bool) -> None:
        """Removing comes first: micromamba would lay a new version over the old one's files."""
        history = self.prefix.path / "conda-meta" / "history"  # marks it as a conda environment
        history.parent.mkdir(exist_ok=True)
        history.touch()
        with tempfile.TemporaryDirectory(TEMP_SUFFIX, "conda-", self.prefix.meta) as scratch:
            env = dict(os.environ)
            if is_pack(self.folder):
                env.update(MAMBA_ROOT_PREFIX=scratch, MAMBA_NO_RC="true")
            if is_pack(self.folder) or not trust_cache:
                env["CONDA_PKGS_DIRS"] = os.path.join(scratch, "pkgs")
            program = self.program()
            if remove:
                with self._hiding_pip("pip" not in remove):
                    self._run(program, ["remove", "--force", *remove], env)
            if add:
                with tempfile.TemporaryDirectory(prefix="envgen-") as private, self._hiding_pip():
                    file = Path(private, "explicit.txt")
                    file.write_text(self.explicit(add), "utf-8")
                    self._run(program, ["install", "--file", str(file)], env)

    @contextlib.contextmanager
    def _hiding_pip(self, hide: bool = True) -> Iterator[None]:
        """Where pip is on record, micromamba starts the prefix's Python, which may be in pieces."""
        records = list(self.prefix.path.glob("conda-meta/pip-[0-9]*.json")) if hide else []
        for record in records:
            record.replace(self.prefix.meta / record.name)
        try:
            yield
        finally:
            for record in records:
                (self.prefix.meta / record.name).replace(record)

    def _run(self, program: str, arguments: Sequence[str], env: Mapping[str, str]) -> None:
        command = [program, *arguments, "--yes", "--prefix", str(self.prefix.path)]
        result = process.run(command, env=env, cwd=self.folder)
        if result.code:
            raise EnvgenError(
                f"{program} could not {arguments[0]} the conda packages:\n{process.tail(result.output)}"
            )


def _stem(line: str) -> str:
    name = unquote(line.partition("#")[0].rpartition("/")[2].strip())
    return re.sub(r"\.(conda|tar\.bz2)$", "", name)
