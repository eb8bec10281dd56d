"""Locked pip packages in the terms of pip's and uv's own formats."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from envgen.locking.addresses import is_local, local_file
from envgen.locking.model import PipPackage
from envgen.recipe.specs import local_path
from envgen.runtime.base import urls


def rebased(location: str, folder: Path, start: Path | None) -> str:
    """A recipe's channel, index or path, as seen from `start`. Without one, it is absolute."""
    if not location.startswith("."):
        return location
    return local_path(folder / location, start) if start else os.path.normpath(folder / location)


def is_hashable(package: PipPackage) -> bool:
    """Whether pip can install it in its hash-checking mode, from any current folder."""
    return package.is_wheel or bool(package.sha256 and not package.path)


def requirement_line(package: PipPackage, folder: Path, start: Path | None) -> str:
    fragment = f"#subdirectory={package.subdirectory}" if package.subdirectory else ""
    checked = f" --hash=sha256:{package.sha256}" if package.sha256 else ""
    if package.git and package.git.startswith("file:"):  # older pips refuse `name @` with no host
        return f"git+{package.git}@{package.commit}#egg={package.name}{fragment.replace('#', '&')}"
    if package.git:
        return f"{package.name} @ git+{package.git}@{package.commit}{fragment}"
    if package.url:
        return f"{package.name} @ {package.url}{fragment}{checked}"
    if package.path and not package.is_wheel:
        path = rebased(package.path, folder, start)
        return f"-e {option_value(path)}" if package.editable else path + checked
    return f"{package.name}=={package.version}{checked}"


def option_value(text: str) -> str:
    """pip splits an option line as a shell would."""
    return f'"{text}"' if " " in text or "'" in text else text


def source_options(
    packages: Iterable[PipPackage], main_index: str | None, folder: Path, start: Path | None
) -> list[str]:
    """The option lines that let pip find `packages`. A local wheel is found through its folder."""
    options = [("--index-url", main_index)] if main_index else []
    for package in packages:
        if package.index and package.index != main_index:
            options.append(("--extra-index-url", package.index))
        elif package.find_links:
            options.append(("--find-links", package.find_links))
        elif package.path and package.is_wheel:
            options.append(("--find-links", package.path.rpartition("/")[0]))
    return [
        f"{option} {option_value(rebased(value, folder, start))}"
        for option, value in dict.fromkeys(options)
    ]


def pylock_entry(
    package: PipPackage, addresses: Mapping[str, str], folder: Path, start: Path | None
) -> dict[str, Any]:
    """Paths are relative to `start`, or absolute without one."""
    entry: dict[str, Any] = {"name": package.name}
    if package.version and package.file:
        entry["version"] = package.version
    source: dict[str, Any] = {}
    if package.git:
        source = {"type": "git", "url": package.git, "commit-id": package.commit}
        source |= {"requested-revision": package.revision} if package.revision else {}
    elif is_local(package):
        path = local_file(package, folder)
        source["path"] = local_path(path, start) if start else path.as_posix()
    elif not start and addresses[str(package.sha256)].startswith("file:"):
        source["path"] = urls.to_path(addresses[str(package.sha256)]).as_posix()
    else:
        source["url"] = addresses[str(package.sha256)]
        if not package.url and urls.file_name(source["url"]) != package.file:
            source["name"] = package.file
    if package.subdirectory:
        source["subdirectory"] = package.subdirectory
    if package.git:
        return entry | {"vcs": source}
    if not package.file:
        return entry | {"directory": source | {"editable": package.editable}}
    source["hashes"] = {"sha256": package.sha256}
    if package.is_direct:
        return entry | {"archive": source}
    return entry | ({"wheels": [source]} if package.is_wheel else {"sdist": source})
