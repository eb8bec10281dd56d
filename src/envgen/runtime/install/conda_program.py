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
from typing import Iterator, Sequence
from urllib.parse import unquote

from ..base import process, urls
from ..base.errors import EnvgenError
from ..base.files import is_inside, read_json, remove_path, write_json
from ..model.plan import Plan
from ..model.prefix import Prefix
from .inventory import conda_records
from .packs import is_pack


@dataclass(frozen=True)
class Conda:
    prefix: Prefix
    plan: Plan
    folder: Path

    def _program(self) -> str:
        """The one that the install script beside the plan would take."""
        if is_pack(self.folder):
            return str(
                self.folder / ("micromamba.exe" if sys.platform == "win32" else "micromamba")
            )
        names = (os.environ.get("MAMBA_EXE"), "micromamba", "mamba", os.environ.get("CONDA_EXE"))
        # Not the prefix's own, if there is another: that one may be about to be replaced.
        outside = [
            each for each in os.get_exec_path() if not is_inside(Path(each), self.prefix.path)
        ]
        for path in (os.pathsep.join(outside), None):
            for name in filter(None, (*names, "conda")):
                found = shutil.which(name, path=path)
                if found:
                    return os.path.abspath(found)
        raise EnvgenError("this needs micromamba, mamba or conda on PATH; `envgen create` does not")

    def _explicit(self, names: Sequence[str]) -> str:
        """explicit.txt for these packages alone, with the real secrets in it."""
        file, packages = self.folder / "explicit.txt", self.plan.conda
        if not file.is_file():
            raise EnvgenError(f"{file} is missing", "run `envgen render`")
        stems = {f"{name}-{packages[name].version}-{packages[name].build}" for name in names}
        lines = [line for line in file.read_text("utf-8-sig").splitlines() if _stem(line) in stems]
        if len(lines) != len(stems):
            raise EnvgenError(f"{file} does not list the plan's packages", "run `envgen render`")
        return "\n".join(["@EXPLICIT", *map(urls.expand, lines), ""])

    def fetch(self, names: Sequence[str], trust_cache: bool) -> None:
        """Fill the cache that `change` will link from, where that cannot wait until then."""
        self._explicit(names)
        remove_path(self._own_cache)
        if not self._is_conda() and names:
            with self._listed(names) as file:
                arguments = ["create", "--download-only", "--file", str(file)]
                self._run("download", arguments, file.with_name("nothing"), trust_cache)

    def change(self, unlink: Sequence[str], link: Sequence[str], trust_cache: bool) -> None:
        place = self.prefix.path
        (place / "conda-meta").mkdir(exist_ok=True)
        (place / "conda-meta" / "history").touch()  # marks it as a conda environment
        present = {r.name: (r.version, r.build) for r in conda_records(self.prefix)}
        if self._is_conda():
            # It downloads first, and replaces an old version itself. It skips one that it has.
            wanted = {name: (p.version, p.build) for name, p in self.plan.conda.items()}
            self._install([name for name in link if present.get(name) != wanted[name]], trust_cache)
            link = [name for name in link if present.get(name) == wanted[name]]
        # micromamba would lay a new version over the old one's files.
        remove = [name for name in (*unlink, *link) if name in present]
        if remove:
            with self._hiding_pip("pip" not in remove):
                self._run("remove", ["remove", "--force", *remove], place, trust_cache)
        self._install(link, trust_cache)
        remove_path(self._own_cache)

    def _install(self, names: Sequence[str], trust_cache: bool) -> None:
        if names:
            with self._listed(names) as file, self._hiding_pip("pip" not in names):
                self._run(
                    "install", ["install", "--file", str(file)], self.prefix.path, trust_cache
                )

    def _is_conda(self) -> bool:
        """Or mamba 1, which leaves this work to conda. mamba 2 works as micromamba does."""
        return "conda " in process.run([self._program(), "--version"]).output

    def remove_secrets(self) -> None:
        """micromamba writes each package's URL into its record, with the login."""
        file = self.folder / "explicit.txt"
        lines = file.read_text("utf-8-sig").splitlines() if file.is_file() else []
        for line in filter(urls.variables, lines):
            path = self.prefix.path / "conda-meta" / f"{_stem(line)}.json"
            record, url = read_json(path), urls.with_userinfo(line.partition("#")[0], None)
            if isinstance(record, dict) and record.get("url") != url:
                write_json(path, {**record, "url": url, "channel": url.rsplit("/", 2)[0]})

    @property
    def _own_cache(self) -> Path:
        return self.prefix.meta / "mamba"

    @contextlib.contextmanager
    def _listed(self, names: Sequence[str]) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="envgen-") as private:
            file = Path(private, "explicit.txt")
            file.write_text(self._explicit(names), "utf-8")
            yield file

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

    def _run(self, verb: str, arguments: Sequence[str], place: Path, trust_cache: bool) -> None:
        env, program = dict(os.environ), self._program()
        if is_pack(self.folder):
            env.update(MAMBA_ROOT_PREFIX=str(self._own_cache), MAMBA_NO_RC="true")
        if is_pack(self.folder) or not trust_cache:
            env["CONDA_PKGS_DIRS"] = str(self._own_cache / "pkgs")
        result = process.run(
            [program, *arguments, "--yes", "--prefix", place], env=env, cwd=self.folder
        )
        if result.code:
            said = process.tail(result.output)
            raise EnvgenError(f"{program} could not {verb} the conda packages:\n{said}")


def _stem(line: str) -> str:
    name = unquote(line.partition("#")[0].rpartition("/")[2].strip())
    return re.sub(r"\.(conda|tar\.bz2)$", "", name)
