"""conda channels and their indexes. All the solves of one command share the loaded indexes."""

import contextlib
import os
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TypeVar

from rattler import Channel, Gateway, SourceConfig
from rattler.exceptions import SolverError
from rattler.networking import CacheAction

from envgen.runtime.base.errors import EnvgenError
from envgen.runtime.base.files import cache_dir
from envgen.sources import http
from envgen.sources.network import Network

_T = TypeVar("_T")


class Channels:
    def __init__(self, network: Network, names: Iterable[str], folder: Path) -> None:
        self.network = network
        self.addresses = {name: network.channel_url(name, folder) for name in dict.fromkeys(names)}
        self.client = http.client_for(network, self.addresses.values())
        self.sources = {name: Channel(http.stored_url(url)) for name, url in self.addresses.items()}
        self.urls = {name: channel.base_url.rstrip("/") for name, channel in self.sources.items()}

    def name_of(self, package_url: str) -> str:
        base = package_url.rsplit("/", 2)[0]
        return next(name for name, url in self.urls.items() if url == base)

    def ask(self, platform: str, question: Callable[[Gateway], Awaitable[_T]]) -> _T:
        """Run `question` on the cached indexes if they are recent; if that fails, on fetched ones."""
        network = self.network
        indexes = [
            f"{url}/{subdir}" for url in self.urls.values() for subdir in (platform, "noarch")
        ]
        if network.offline or all(map(network.is_fresh, indexes)):
            try:
                return http.wait_for(lambda: question(self._gateway("force-cache-only")), object)
            except Exception as error:
                if network.offline and isinstance(error, SolverError):
                    raise
                if network.offline:
                    raise EnvgenError(
                        f"the {platform} index of {', '.join(self.urls)} is not in the cache",
                        "run the command once without --offline",
                    ) from None
        gateway = self._gateway("no-cache" if network.refresh else "cache-or-fetch")
        try:
            answer = http.wait_for(lambda: question(gateway), _index_progress)
        except SolverError:
            raise
        except Exception as error:  # rattler's errors share no base class
            raise http.fetch_error(
                f"read the {platform} index of {', '.join(self.urls)}", error
            ) from None
        for index in indexes:
            network.mark_fresh(index)
        return answer

    def _gateway(self, cache_action: CacheAction) -> Gateway:
        config = SourceConfig(cache_action=cache_action)
        return self.network.once(
            ("gateway", id(self.client), cache_action),
            lambda: Gateway(_index_cache(), default_config=config, client=self.client),
        )


def _index_cache() -> Path:
    return cache_dir() / "indexes" / "conda"


def _index_progress() -> object:
    """Changes while an index is arriving or the solver is working."""
    seen = []
    with contextlib.suppress(OSError), os.scandir(_index_cache()) as entries:
        seen = [(entry.stat().st_size, entry.stat().st_mtime_ns) for entry in entries]
    return seen, int(os.times().user)
