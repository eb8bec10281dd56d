"""One command's network state: the URL of each channel and index, and what was fetched recently."""

import os
import threading
import time
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TypeVar, cast

from envgen.runtime.base import urls
from envgen.runtime.base.errors import InputError
from envgen.runtime.base.files import cache_dir, digest_of
from envgen.sources.settings import Settings, load_settings

FRESH_SECONDS = 600
_T = TypeVar("_T")


def stall_seconds() -> int:
    """How long a server may stay silent."""
    text = os.environ.get("ENVGEN_HTTP_TIMEOUT", "60")
    if not text.isdecimal() or not int(text):
        raise InputError(f"ENVGEN_HTTP_TIMEOUT is '{text}'", "give a whole number of seconds")
    return int(text)


class Network:
    def __init__(self, offline: bool = False, refresh: bool = False) -> None:
        self.offline = offline
        self.refresh = refresh and not offline
        self._started = time.time()
        self._mutex = threading.Lock()
        self._slots: dict[Hashable, tuple[threading.Lock, list[object]]] = {}

    def once(self, key: Hashable, compute: Callable[[], _T]) -> _T:
        """Compute once for each `key`. Other threads wait, and get the same result."""
        with self._mutex:
            mutex, slot = self._slots.setdefault(key, (threading.Lock(), []))
        with mutex:
            if not slot:
                slot.append(compute())
            return cast(_T, slot[0])

    @property
    def settings(self) -> Settings:
        return self.once("settings", load_settings)

    def is_fresh(self, what: object) -> bool:
        """Whether `what` was fetched before this command, recently enough to skip the server."""
        try:
            age = self._started - self._fresh_marker(what).stat().st_mtime
        except OSError:
            return False
        return not self.refresh and 0 <= age < FRESH_SECONDS

    def mark_fresh(self, what: object) -> None:
        marker = self._fresh_marker(what)
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()

    def _fresh_marker(self, what: object) -> Path:
        return cache_dir() / "indexes" / "fresh" / digest_of(what)[:32]

    def channel_url(self, channel: str, folder: Path) -> str:
        """The channel's URL after mirror settings. It may hold `${VAR}`, or a credential from them."""
        if urls.is_url(channel) or channel.startswith("."):
            return location_url(channel, folder)
        for name, url in self.settings.channel_urls.items():
            if f"{channel}/".startswith(f"{name}/"):
                return url + channel.removeprefix(name)
        if self.settings.channel_alias:
            return f"{self.settings.channel_alias}/{channel}"
        if channel == "defaults":
            raise InputError(
                "'defaults' stands for different channels on different machines",
                "name the channels themselves in `conda.channels`, such as conda-forge",
            )
        from rattler import Channel

        return Channel(channel).base_url.rstrip("/")

    def public_channel_url(self, channel: str, folder: Path) -> str:
        """`channel_url` without credentials, safe to write to a file."""
        return urls.without_literal_credentials(self.channel_url(channel, folder))

    def index_url(self, index: str | None, folder: Path) -> str | None:
        """The URL of `index`, or else of the user's default index. None leaves the choice to uv."""
        return location_url(index, folder) if index else self.settings.default_index

    def usable_url(self, public: str) -> str:
        """A stored URL, ready to fetch: variables expanded, and the mirror's credentials put back."""
        url, mirror = urls.expand(public), self.settings.default_index
        if mirror and urls.userinfo(mirror) and not urls.userinfo(url):
            mirror = urls.expand(mirror)
            if origin(url) == origin(mirror):
                return urls.with_userinfo(url, urls.userinfo(mirror))
        return url


def location_url(location: str, folder: Path) -> str:
    return location if urls.is_url(location) else Path(os.path.normpath(folder / location)).as_uri()


def origin(url: str) -> str:
    return "/".join(urls.with_userinfo(url, None).split("/")[:3])
