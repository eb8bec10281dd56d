"""Adds conda specs, exact files and channels to a draft."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from envgen.importing.draft import CondaEntry, Draft, Platforms
from envgen.recipe import values
from envgen.recipe.specs import parse_conda, portable_path
from envgen.recipe.variant import DEFAULT_CHANNEL
from envgen.runtime.base import urls
from envgen.support.text import Where
from envgen.support.yamltree import Text

ARCHIVES = (".conda", ".tar.bz2")
SUBDIR = re.compile(r"noarch|(linux|osx|win)-\w+")
DEFAULTS_REASON = (
    "`defaults` is a setting of conda and not an address, so conda-forge stands in. "
    "Pinned builds will not match: list the URLs under conda.channels, or import with --loosen"
)
_SYSTEM_KEYS = {"__glibc": "glibc", "__osx": "macos", "__cuda": "cuda"}
_HASH_LENGTHS = {"sha256": 64, "md5": 32}


@cache
def _alias() -> str:
    """The base URL that a bare channel name is appended to."""
    from rattler import Channel

    return Channel(DEFAULT_CHANNEL).base_url.removesuffix(f"{DEFAULT_CHANNEL}/")


def channel_of(text: str, where: Where, draft: Draft) -> str | Path:
    """A channel as a recipe names it: by name where it has one, so that any mirror can serve it."""
    if not text.isprintable():
        raise ValueError(f"the channel {str(text)!r} holds a control character")
    channel = values.channel(Text.at(text, where))
    if isinstance(channel, Path):
        return channel
    if channel in ("defaults", "pkgs/main", "pkgs/r", "pkgs/free", "pkgs/msys2"):
        draft.note(DEFAULTS_REASON, "", where)
        return DEFAULT_CHANNEL
    if channel.startswith(_alias()) and not urls.variables(channel):
        return channel.removeprefix(_alias())
    if re.fullmatch(rf"https?://[^@$]+/{DEFAULT_CHANNEL}", channel):
        draft.note(f"{channel} is taken for a mirror, and named {DEFAULT_CHANNEL}", "", where)
        return DEFAULT_CHANNEL
    return channel


def add_channel(text: str, where: Where, draft: Draft) -> None:
    if text == "nodefaults":
        draft.has_defaults = False
    elif text == "defaults":
        draft.note(DEFAULTS_REASON, "", where)  # conda-forge replaces it, and is added last
    else:
        with draft.reading(where):
            draft.channels.append(channel_of(text, where, draft))


def add_spec(text: str, where: Where, draft: Draft, platforms: Platforms = None) -> None:
    """A spec as a person types it, or the URL or path of one package file."""
    with draft.reading(where):
        if text.partition("#")[0].endswith(ARCHIVES):
            entry = file_entry(text, {}, where, draft)
        else:
            entry = spec_entry(text, where, draft)
        if entry and entry.name.startswith("__"):
            add_system_needs([text], draft)
            draft.note("a virtual package is a fact of the machine; see `system`", text, where)
        elif entry:
            draft.conda.append(replace(entry, platforms=platforms))


def spec_entry(text: str, where: Where, draft: Draft) -> CondaEntry:
    spec = parse_conda(text)
    typed = " ".join(text.rpartition("::")[2].split())
    version, _, build = spec.match.partition("[")[0].partition(" ")[2].partition(" ")
    return CondaEntry(
        name=spec.name,
        where=where,
        text=spec.match if "channel" in typed.partition("[")[2] else typed,
        channel=channel_of(spec.channel, where, draft) if spec.channel else None,
        is_channel_typed=bool(spec.channel),
        version=version,
        build=build,
    )


def file_entry(
    address: str, hashes: Mapping[str, object], where: Where, draft: Draft
) -> CondaEntry | None:
    """The spec that matches only the file at `address`, whose fragment may be its hash."""
    address, _, fragment = portable_path(address).partition("#")
    channel, subdir, file = ("//" + address).rsplit("/", 2)
    file = unquote(urlsplit(file).path)
    parts = re.fullmatch(r"(.+)-([^-]+)-([^-]+?)(?:\.conda|\.tar\.bz2)", file)
    if not parts:
        raise ValueError(f"'{file}' is not a conda package's file name (NAME-VERSION-BUILD.conda)")
    if not SUBDIR.fullmatch(subdir):
        draft.note("left out, as the file is not in a channel's platform folder", file, where)
        return None
    if subdir != "noarch":
        draft.platform_clues.append(subdir)
    if digest := fragment.removeprefix("sha256:"):
        hashes = {"md5" if len(digest) == _HASH_LENGTHS["md5"] else "sha256": digest}
    kind = next((kind for kind in _HASH_LENGTHS if hashes.get(kind)), None)
    if kind and not re.fullmatch(f"[0-9a-fA-F]{{{_HASH_LENGTHS[kind]}}}", str(hashes[kind])):
        raise ValueError(f"the hash of {file} is neither an md5 nor a sha256")
    exact = f"{kind}={hashes[kind]}" if kind else f'fn="{file}"'
    entry = spec_entry(f"{'='.join(parts.groups())}[{exact}]", where, draft)
    channel = channel[2:]
    is_anchored = urls.is_url(channel) or re.match(r"[./]|[A-Za-z]:", channel)
    return replace(
        entry, channel=channel_of(channel if is_anchored else f"./{channel}", where, draft)
    )


def dependency_names(specs: Iterable[str]) -> tuple[str, ...]:
    return tuple(re.split(r"[\s=<>!~\[]", spec, maxsplit=1)[0].lower() for spec in specs)


def add_system_needs(specs: Iterable[str], draft: Draft) -> None:
    """Read specs such as `__glibc >=2.34`, which say how old the machine may be."""
    for spec in specs:
        match = re.match(r"(__[a-z]+)\s*[>=]*\s*([0-9]+(?:\.[0-9]+)?)", spec)
        if match and match[1] in _SYSTEM_KEYS:
            draft.needs_system(_SYSTEM_KEYS[match[1]], match[2])
