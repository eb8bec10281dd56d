"""Works out which platforms an input is for."""

import re
from collections import Counter

from envgen.importing.draft import Draft
from envgen.recipe.load import DEFAULT_PLATFORM
from envgen.recipe.schema import PLATFORMS
from envgen.support.text import Where

BY_PREFERENCE = tuple(dict.fromkeys((DEFAULT_PLATFORM, "osx-arm64", "win-64", *PLATFORMS)))

# A build string's hash covers the build's variant, which includes the platform. These are the
# hashes of packages that use no compiler, on conda-forge and then on defaults (model-labelled).
_BUILD_HASHES = {
    "linux-64": ("ha770c72", "hff52083", "h06a4308"),
    "linux-aarch64": ("h8af1aa0", "hd43f75c"),
    "linux-ppc64le": ("ha3edaa6", "h6ffa863"),
    "osx-64": ("h694c41f", "h8857fd0", "hecd8cb5"),
    "osx-arm64": ("hce30654", "hf0a4a13", "hca03da5"),
    "win-64": ("h57928b3", "haa95532"),
}
_PLATFORM_OF_HASH = {word: name for name, words in _BUILD_HASHES.items() for word in words}
# Packages that exist on one system only.
_SYSTEM_PACKAGES = {
    "linux": "_libgcc_mutex libgcc-ng libstdcxx-ng libnsl",
    "osx": "libcxx appnope tensorflow-macos tensorflow-metal python.app",
    "win": "vc ucrt vs2015_runtime vc14_runtime wincertstore pywin32 pywinpty",
}
_SYSTEM_OF_PACKAGE = {n: system for system, text in _SYSTEM_PACKAGES.items() for n in text.split()}
_NAMED = {name.replace("-", separator): name for name in PLATFORMS for separator in ("-", "")}
_NAMES_A_PLATFORM = re.compile(rf"(?:^|_)({'|'.join(_NAMED)})(?:_|$)")


def declare(name: str, where: Where, draft: Draft) -> None:
    if name in PLATFORMS:
        draft.platforms.append(str(name))
    else:
        draft.note("left out, as envgen does not support this platform", name, where)


def add_folder_clue(folder: str, draft: Draft) -> None:
    if re.match(r"[A-Za-z]:[/\\]", folder):
        draft.platform_clues.append("win")
    elif folder.startswith(("/Users/", "/opt/homebrew/", "/Library/")):
        draft.platform_clues.append("osx")


def settle(draft: Draft) -> None:
    """Fill `draft.platforms`, and drop the entries that hold on none of them."""
    chosen = list(dict.fromkeys(draft.platforms))
    entries = [*draft.conda, *draft.pip]
    if not chosen:
        chosen = [_inferred(draft)]
        for entry in entries:
            if entry.platforms and entry.platforms.isdisjoint(chosen):
                chosen.append(next(name for name in BY_PREFERENCE if name in entry.platforms))
                draft.note("added to `platforms` for a selector", chosen[-1], entry.where)
    draft.platforms = chosen
    for entry in entries:
        if not any(map(entry.is_on, chosen)):
            draft.note("left out, as it is for none of the platforms", entry.name, entry.where)
    draft.conda = [entry for entry in draft.conda if any(map(entry.is_on, chosen))]
    draft.pip = [entry for entry in draft.pip if any(map(entry.is_on, chosen))]


def _inferred(draft: Draft) -> str:
    """The system with the most clues, then its machine with the most."""
    clues = Counter(draft.platform_clues)
    for conda in draft.conda:
        if conda.platforms is None:
            named = _NAMES_A_PLATFORM.search(f"{conda.name}_{conda.build}")
            hashed = re.search(r"h[0-9a-f]{7}", conda.build)
            clues[_NAMED[named[1]] if named else ""] += 1
            clues[_PLATFORM_OF_HASH.get(hashed[0], "") if hashed else ""] += 1
            clues[_SYSTEM_OF_PACKAGE.get(conda.name, "") if conda.pin else ""] += 1
    for pip in draft.pip:
        if pip.platforms is None and not pip.spec.marker:
            clues[_SYSTEM_OF_PACKAGE.get(pip.name, "")] += 1

    def support(name: str) -> tuple[int, int]:
        system = name.partition("-")[0]
        return sum(n for clue, n in clues.items() if clue.startswith(system)), clues[name]

    platform = max(BY_PREFERENCE, key=support)
    if platform != DEFAULT_PLATFORM and not draft.platform_clues.count(platform):
        draft.note(f"the platform {platform} is inferred from build strings, packages and paths")
    return platform
