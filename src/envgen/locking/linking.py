"""Makes a prefix hold exactly a set of locked conda packages."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import rattler

from envgen.locking.model import CondaPackage
from envgen.locking.records import repodata_record
from envgen.runtime.base.errors import EnvgenError
from envgen.runtime.base.files import cache_dir
from envgen.runtime.machine.platform import host_platform
from envgen.sources import http
from envgen.sources.channels import Channels
from envgen.sources.network import Network
from envgen.support import ui
from envgen.support.table import counted
from envgen.support.text import size_text

_PYTHON = 1  # `on_link_start` returns it for python, and rattler passes it to `on_link_complete`


def _package_cache(verify: bool = False) -> rattler.PackageCache:
    mode = rattler.ValidationMode.full() if verify else None
    (cache_dir() / "conda").mkdir(parents=True, exist_ok=True)
    return rattler.PackageCache.new_layered([cache_dir() / "conda"], validation_mode=mode)


def not_cached(
    packages: Sequence[CondaPackage], folder: Path, network: Network
) -> list[CondaPackage]:
    """The packages that installing would download."""
    remote = [p for p in packages if not network.channel_url(p.channel, folder).startswith("file:")]
    if not (cache_dir() / "conda").is_dir():
        return remote
    index = http.wait_for(_package_cache().index, object)
    return [
        p for p in remote if not index.contains_record(repodata_record(p, "https://example.org"))
    ]


def link_packages(
    packages: Sequence[CondaPackage],
    prefix: Path,
    platform: str,
    folder: Path,
    network: Network,
    repair: Collection[str] = (),
    once_python_is_linked: Callable[[], None] | None = None,
) -> None:
    """Change only what differs. Those in `repair` are checked in the cache, and linked again."""
    channels = Channels(network, (package.channel for package in packages), folder)
    records = [repodata_record(package, channels.urls[package.channel]) for package in packages]
    with ui.step(f"Installing {counted(len(packages), 'conda package')}") as advance:
        reporter = _Reporter(advance, once_python_is_linked)  # type: ignore[abstract]  # the other callbacks do nothing
        try:
            http.wait_for(
                lambda: rattler.install(
                    records,
                    prefix,
                    package_cache=_package_cache(verify=bool(repair)),
                    reinstall_packages=set(repair),
                    platform=rattler.Subdir(platform),
                    execute_link_scripts=platform == host_platform(),
                    show_progress=False,
                    client=channels.client,
                    reporter=reporter,
                ),
                reporter.activity,
            )
        except Exception as error:  # rattler's errors share no base class
            cause = re.sub(r"\s*Caused by:\s*|\s+\d+: ", ": ", str(error))
            raise http.fetch_error("install the conda packages", cause) from None
    if reporter.failed_scripts:
        raise EnvgenError(
            f"the post-link script of {', '.join(reporter.failed_scripts)} failed",
            f"run it by hand from {prefix / 'bin'} to see why, or pin another build",
        )


class _Reporter(rattler.InstallerReporter):
    def __init__(
        self, advance: ui.Advance, once_python_is_linked: Callable[[], None] | None
    ) -> None:
        self.advance = advance
        self.once_python_is_linked = once_python_is_linked
        self.total = self.done = 0
        self.downloading: set[int] = set()
        self.received: dict[int, int] = {}
        self.scripts: list[str] = []
        self.failed_scripts: list[str] = []

    def activity(self) -> object:
        """Stays the same only while a download is stalled."""
        return (self.done, sum(self.received.values())) if self.downloading else object()

    def _show(self) -> None:
        received = sum(self.received.values())
        self.advance(self.done, self.total, f"{size_text(received)} downloaded" if received else "")

    def on_transaction_start(self, total_operations: int) -> None:
        self.total = total_operations

    def on_transaction_operation_complete(self, operation: int) -> None:
        self.done += 1
        self._show()

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        self.downloading.add(cache_entry)
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        shown = self.received.get(download_idx, 0)
        self.received = {**self.received, download_idx: progress}  # other threads are reading it
        if progress >> 20 != shown >> 20:
            self._show()

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        self.downloading.discard(cache_entry)

    def on_link_start(self, operation: int, package_name: str) -> int:
        return _PYTHON if package_name == "python" else 0

    def on_link_complete(self, index: int) -> None:
        if index == _PYTHON and self.once_python_is_linked:
            self.once_python_is_linked()

    def on_post_link_start(self, package_name: str, script_path: str) -> int:
        self.scripts.append(package_name)
        return len(self.scripts) - 1

    def on_post_link_complete(self, index: int, success: bool) -> None:
        if not success:
            self.failed_scripts.append(self.scripts[index])
