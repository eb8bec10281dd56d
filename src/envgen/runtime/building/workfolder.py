"""The folder of an unfinished build, and the record of how far it came."""

import contextlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Mapping, Optional, Sequence, Tuple

from ..base.files import is_inside, read_json, remove_path, write_json
from ..base.records import from_json, to_json
from ..model.actions import Step
from ..model.plan import Build
from . import cmake
from .trees import manifest


@dataclass(frozen=True)
class Attempt:
    """A step that began and has not finished."""

    caches: Optional[Mapping[str, str]]  # cmake's, from before it


@dataclass(frozen=True)
class Progress:
    packages: Optional[Tuple[str, ...]] = None  # the build packages, once they are whole
    built_with: Tuple[str, ...] = ()  # those that the objects so far were made with
    code: Optional[str] = None  # a digest of the source, patches and edits in the tree
    python: Optional[str] = None
    env: Optional[Mapping[str, str]] = None
    done: int = 0  # how many steps need not run again
    ran: Tuple[Step, ...] = ()  # the steps that have ever finished
    configured: bool = False  # whether cmake has run
    attempt: Optional[Attempt] = None


class WorkFolder:
    """Each record is written so that a kill at any moment leaves it true."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.tree = path / "source"
        self.staging = path / "staging"
        self.packages = path / "packages"
        self.log = path / "build.log"
        self._state_file = path / "state.json"
        self._manifest_file = path / "manifest.json"
        self.state = Progress()
        with contextlib.suppress(ValueError):
            self.state = from_json(Progress, read_json(self._state_file))

    def save(self, state: Progress) -> None:
        self.state = state
        write_json(self._state_file, to_json(state))

    def clear(self) -> None:
        """Remove all but the log."""
        self.state = Progress()
        for path in (self._state_file, self._manifest_file, self.tree, self.staging, self.packages):
            remove_path(path)

    def obstacle(self, build: Build, steps: Tuple[Step, ...]) -> Optional[str]:
        """Why the compiled objects cannot be trusted: make notices none of these changes."""
        ran = self.state.ran
        if ran != steps[: len(ran)]:
            return "a step that had finished has changed"
        if self.state.env not in (None, build.env):
            return "its `env` has changed"
        if not set(self.state.built_with) <= set(build.packages):
            return "a build package has changed"
        return None

    def rewind(self, state: Progress) -> None:
        """Run every step again, over the objects so far. cmake starts from nothing."""
        self.save(
            replace(state, done=0, attempt=Attempt({}) if state.configured else state.attempt)
        )

    def adopt_staging(self) -> None:
        """Make the tree match `staging`, touching only what differs, so that make redoes the least."""
        new, old = manifest(self.staging), read_json(self._manifest_file)
        if old is None or not self.tree.is_dir():
            remove_path(self.tree)
            self.staging.rename(self.tree)
        else:
            changed = [name for name in {*old, *new} if old.get(name) != new.get(name)]
            write_json(self._manifest_file, {**old, **dict.fromkeys(changed, "unknown")})
            for name in sorted(changed, key=lambda name: name in new):  # removals first
                self._replace(name, name in new)
            remove_path(self.staging)
        write_json(self._manifest_file, new)

    def _replace(self, name: str, exists: bool) -> None:
        path = self.tree / name
        if not is_inside(path.parent, self.tree):
            return
        remove_path(path)
        if exists:
            path.parent.mkdir(parents=True, exist_ok=True)
            (self.staging / name).rename(path)
            if not path.is_symlink():
                path.touch()

    def begin_step(self, cmake_options: Sequence[str]) -> None:
        """Clear up after an attempt that did not finish, then record this one."""
        attempt = self.state.attempt
        if attempt:
            self._remove_half_written_objects()
            if attempt.caches is not None:
                cmake.restore_caches(self.tree, attempt.caches)
        caches = cmake.read_caches(self.tree) if cmake_options else None
        configured = bool(cmake_options or self.state.configured)
        self.save(replace(self.state, attempt=Attempt(caches), configured=configured))

    def finish_step(self, steps_done: Tuple[Step, ...]) -> None:
        ran = max(self.state.ran, steps_done, key=len)
        self.save(replace(self.state, done=len(steps_done), ran=ran, attempt=None))

    def _remove_half_written_objects(self) -> None:
        """A killed assembler or linker leaves a file with no header, which make takes for done."""
        sources = read_json(self._manifest_file) or {}
        for folder, _, names in os.walk(self.tree):
            for path in (Path(folder, name) for name in names if name.endswith((".o", ".so"))):
                if path.is_symlink() or path.relative_to(self.tree).as_posix() in sources:
                    continue
                with open(path, "rb") as file:
                    headless = not file.read(4).strip(b"\0")
                if headless:
                    path.unlink()
