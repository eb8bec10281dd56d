"""Installs one platform of a lock into a prefix, from its rendered folder."""

import contextlib
import dataclasses
import sys
import threading
import time
from pathlib import Path
from typing import Any

from envgen.creating.bytecode import share_bytecode
from envgen.creating.pip import PipInstaller
from envgen.creating.work import Work, folder_digests, foundation, plan_work
from envgen.locking.addresses import known_size
from envgen.locking.file import lock_text
from envgen.locking.linking import link_packages, not_cached
from envgen.locking.model import Lock
from envgen.recipe.model import Variant
from envgen.runtime.base.errors import EnvgenError, InputError
from envgen.runtime.base.files import digest_of, write_atomic
from envgen.runtime.install.finish import finish
from envgen.runtime.machine.host import host_platform
from envgen.runtime.model.prefix import FINISHING, INSTALLING, READY, Prefix
from envgen.sources.network import Network
from envgen.sources.uv import run_uv
from envgen.support import ui


@dataclasses.dataclass
class Installation:
    variant: Variant
    lock: Lock
    plan: dict[str, Any]
    folder: Path  # the platform's rendered folder
    prefix: Prefix
    network: Network
    python: Path | None = None
    launcher: str | None = None

    def __post_init__(self) -> None:
        self.locked = self.lock.variants[self.variant.key]
        self.pip = PipInstaller(self.variant, self.locked.python, self.network)
        separator = ";" if sys.platform == "win32" else ":"
        if separator in str(self.prefix.path):
            raise InputError(
                f"{self.prefix.path} holds '{separator}', so it cannot go on PATH",
                "choose another --prefix",
            )
        self.prefix.require_ours()

    def work(self) -> Work:
        return plan_work(self.variant, self.locked, self.plan, self.prefix, self.python)

    def downloads(self, work: Work) -> dict[str, int | None]:
        """The files that are not in the cache, with their sizes where those are known."""
        conda = not_cached(work.link, self.variant.folder, self.network)
        files: dict[str, int | None] = {package.file: package.size for package in conda}
        try:
            pip = self.pip.not_cached(work.install)
        except EnvgenError:
            if not self.network.offline:
                raise
            pip = [package for package in work.install if package.file]  # not even their addresses
        return files | {str(p.file): known_size(p, self.variant, self.network) for p in pip}

    def run(self) -> bool:
        """Whether anything had to change. Until the end, the prefix is marked incomplete."""
        prefix, work = self.prefix, self.work()
        for problem in work.drift:
            ui.say(f"Repairing: {problem}")
        if work:
            self._require_possible(work)
            self._change_packages(work)
        elif (
            prefix.state().get("finished") == self._finishing_inputs()
            and prefix.state()["stage"] == READY
        ):
            if prefix.state()["lock"] != self.plan["lock"]:  # only another platform has changed
                self._record_lock()
                prefix.record(lock=self.plan["lock"])
            return False
        else:
            self._record_lock()
        prefix.record(fixups=self.plan["fixups"], finished=None)
        prefix.report_file.unlink(missing_ok=True)
        finish(prefix, self.folder, self.plan, ui.say)  # the first half of post_create.py
        prefix.record(finished=self._finishing_inputs())
        return True

    def _record_lock(self) -> None:
        write_atomic(self.prefix.lock_file, lock_text(self.lock))

    def _finishing_inputs(self) -> str:
        scripts = [path.read_bytes().hex() for path in sorted(self.folder.glob("*activate.d/*"))]
        return digest_of([scripts, [self.plan[key] for key in ("libraries", "fixups", "hooks")]])

    def _require_possible(self, work: Work) -> None:
        """What can be known to fail must do so while the old environment is still whole."""
        if self.network.offline and (missing := self.downloads(work)):
            raise EnvgenError(
                "\n  ".join(["not in the cache:", *missing]),
                "run the command once without --offline, or use `envgen pack` on another machine",
            )
        if work.build and not work.link:  # else a conda package may bring the tool
            from envgen.runtime.building.builder import require_tools

            require_tools(self.plan["builds"], self.prefix.program_dirs)

    def _change_packages(self, work: Work) -> None:
        variant, prefix, locked = self.variant, self.prefix, self.locked
        prefix.claim()
        if work.afresh:
            prefix.empty()
        prefix.record(stage=INSTALLING, exact=True, platform=variant.platform)
        if work.uninstall:
            self.pip.remove(work.uninstall, prefix)
        if work.link or work.unlink:
            self._link(work)
        elif work.afresh:
            from envgen.creating.venv import make_venv

            make_venv(variant, prefix, self.network, self.python, self.launcher)
        if altered := [name for name in work.altered if name in work.uninstall]:
            self.pip.forget(altered)
        self.pip.install(work.install, self.pip.place_of(prefix))
        self._record_lock()
        built = {
            name: key
            for name, key in prefix.state().get("built", {}).items()
            if name not in work.build
        }
        prefix.record(
            stage=FINISHING,
            foundation=foundation(self.plan, self.python),
            place=str(prefix.path.resolve()),
            folders=folder_digests(variant, locked),
            built=built,
            installed_at=time.time(),
        )
        by_name = {build.name: build for build in locked.builds}
        for planned in self.plan["builds"]:
            if (build := by_name[planned["name"]]).name in work.build:
                from envgen.creating.builds import built_package

                package = built_package(build, self.plan, self.folder, prefix, self.pip)
                prefix.record(stage=INSTALLING)
                self.pip.install([package], self.pip.place_of(prefix))
                built[build.name] = digest_of(planned)
                prefix.record(stage=FINISHING, built=built)

    def _link(self, work: Work) -> None:
        variant, packages = self.variant, self.locked.conda
        again = [] if work.afresh else [package.name for package in work.link]
        warming = threading.Thread(target=self._warm_up_python, daemon=True)
        is_worth_it = work.afresh and work.install and variant.platform == host_platform()
        link_packages(
            packages,
            self.prefix.path,
            variant.platform,
            variant.folder,
            self.network,
            again,
            warming.start if is_worth_it else None,
        )
        if warming.is_alive():
            warming.join()

    def _warm_up_python(self) -> None:
        """While the other packages link. If Python cannot start yet, uv just looks again later."""
        with contextlib.suppress(EnvgenError, OSError):
            share_bytecode(next(p for p in self.locked.conda if p.name == "python"), self.prefix)
            run_uv(
                self.network,
                ["python", "find", "--no-project", self.prefix.python],
                on_line=lambda _: None,
            )
