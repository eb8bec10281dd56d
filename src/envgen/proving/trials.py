"""Builds candidate locks in a scratch prefix and runs their checks."""

from pathlib import Path
from typing import NamedTuple

from envgen.creating.install import Installation
from envgen.locking.file import lock_digest, lock_text
from envgen.locking.model import Lock, PlatformLock
from envgen.recipe.model import Variant
from envgen.rendering.activation import activation_files
from envgen.rendering.contents import runtime_outputs, stamped_outputs
from envgen.rendering.plan import plan_of
from envgen.rendering.templating import Templates
from envgen.runtime.base.errors import EnvgenError, InputError
from envgen.runtime.base.files import remove_path, write_atomic
from envgen.runtime.checks import report
from envgen.runtime.model.prefix import Prefix
from envgen.sources.http import FetchError
from envgen.sources.network import Network
from envgen.support import ui
from envgen.validating.run import CheckOptions, check_prefix


class Outcome(NamedTuple):
    verdict: str
    account: str  # the report's table, or why the install failed


class Trials:
    def __init__(
        self, variant: Variant, scratch: Path, network: Network, launcher: str | None
    ) -> None:
        self.variant = variant
        self.scratch = scratch
        self.network = network
        self.launcher = launcher
        self._outcomes: dict[object, Outcome] = {}

    def run(self, locked: PlatformLock, title: str) -> Outcome:
        """A set of packages is tried once, however it was arrived at."""
        key = (locked.python, locked.conda, locked.pip, locked.builds)
        if key not in self._outcomes:
            with ui.step(f"Trying {title}"), ui.hushed():
                self._outcomes[key] = self._build_and_check(locked)
            ui.say(f"  {self._outcomes[key].verdict}")
        return self._outcomes[key]

    def _build_and_check(self, locked: PlatformLock) -> Outcome:
        variant, platform = self.variant, self.variant.key.folder
        lock = Lock({variant.key: locked})
        folder, prefix = self.scratch / platform, Prefix(self.scratch / "prefix")
        remove_path(self.scratch)
        plan = plan_of(variant, locked, lock_digest(lock_text(lock)), folder)
        scripts = {
            f"{platform}/{name}": text
            for name, text in activation_files(variant, Templates()).items()
        }
        for name, output in (
            stamped_outputs(scripts) | runtime_outputs(variant, plan, f"{platform}/")
        ).items():
            write_atomic(self.scratch / name, output.data)
        try:
            Installation(variant, lock, plan, folder, prefix, self.network).run()
        except (FetchError, InputError):
            raise  # no package is to blame for these
        except EnvgenError as error:
            return Outcome("failed", str(error))
        result = check_prefix(prefix, folder, CheckOptions(self.launcher))
        return Outcome(result["verdict"], report.table(result, False))
