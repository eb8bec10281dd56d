"""Lays a finished draft out as a short recipe."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from envgen.importing import infer
from envgen.importing.draft import CondaEntry, Draft, PipEntry
from envgen.recipe.specs import local_path
from envgen.support import yamltree

_Entry = TypeVar("_Entry", CondaEntry, PipEntry)


def recipe_text(draft: Draft, folder: Path, description: str, comments: Sequence[str]) -> str:
    """Relative paths start from `folder`, where the recipe will be."""
    text = yamltree.dump(_pruned(_document(draft, folder, description)))
    # YAML folds these line breaks back into spaces.
    text = re.sub(
        r"(?m)^( +)- .* --hash=.* --hash=.*",
        lambda item: re.sub(r"(?<=\S) (?=--hash=)", f"\n{item[1]}  ", item[0]),
        text,
    )
    return text + "".join(["\n" * bool(comments), *(f"# {line}\n" for line in comments)])


def _document(draft: Draft, folder: Path, description: str) -> dict[str, object]:
    def place(location: str | Path) -> str:
        return local_path(location, folder) if isinstance(location, Path) else location

    def places(locations: Sequence[str | Path]) -> list[str]:
        return list(dict.fromkeys(map(place, locations)))

    def conda_text(entry: CondaEntry) -> str:
        # The first channel that has a package wins, so the first channel needs no prefix.
        is_needed = entry.is_channel_typed or entry.channel not in (None, draft.channels[0])
        return f"{place(entry.channel or '')}::{entry.text}" if is_needed else entry.text

    conda, own_conda = _split(draft.conda, draft.platforms, conda_text)
    pip, own_pip = _split(draft.pip, draft.platforms, lambda entry: entry.spec.written(folder))
    checks = {platform: infer.checks(draft, platform) for platform in draft.platforms}
    shared = [c for c in checks[draft.platforms[0]] if all(c in own for own in checks.values())]
    return {
        "description": description,
        "kind": "venv" if draft.kind == "venv" else None,
        "platforms": yamltree.Inline(draft.platforms),
        "python": draft.python or _take_python(conda),
        "system": dict(sorted(draft.system.items())),
        "conda": {"channels": yamltree.Inline(places(draft.channels)), "packages": conda}
        if draft.kind == "conda"
        else None,
        "pip": {
            "index": place(draft.index or ""),
            "extra-indexes": places(draft.extra_indexes),
            "index-strategy": "best-match" if draft.extra_indexes else None,  # as pip behaves
            "find-links": places(draft.find_links),
            "pre": draft.pre,
            "only-binary": draft.only_binary,
            "no-binary": places(draft.no_binary),
            "constraints": places([spec.written(folder) for spec in draft.constraints]),
            "packages": pip,
        },
        "env": draft.env,
        "paths": draft.paths,
        "smoke": shared,
        "per-platform": {
            platform: {
                "conda": {"packages": own_conda[platform]},
                "pip": {"packages": own_pip[platform]},
                "smoke": [check for check in checks[platform] if check not in shared],
            }
            for platform in draft.platforms
        },
    }


def _split(
    entries: list[_Entry], platforms: list[str], written: Callable[[_Entry], str]
) -> tuple[list[str], dict[str, list[str]]]:
    """The specs for all platforms, and those for each.

    A platform's spec replaces a shared one of the same name, so each name goes wholly one way.
    """
    by_name: dict[str, dict[str, dict[str, None]]] = {}
    for entry in entries:
        texts = by_name.setdefault(entry.name, {platform: {} for platform in platforms})
        for platform in filter(entry.is_on, platforms):
            texts[platform][written(entry)] = None
    shared: list[str] = []
    own: dict[str, list[str]] = {platform: [] for platform in platforms}
    for texts in by_name.values():
        if all(each == texts[platforms[0]] for each in texts.values()):
            shared += texts[platforms[0]]
        else:
            for platform in platforms:
                own[platform] += texts[platform]
    return shared, own


def _take_python(specs: list[str]) -> str | None:
    """Move a plain `python=3.11` to the recipe's own key."""
    found = [spec for spec in specs if re.match(r"python($|[^\w.-])", spec)]
    plain = re.fullmatch(r"python=([0-9]+(\.[0-9]+){0,2})", found[0]) if len(found) == 1 else None
    if not plain or infer.is_too_old(plain[1]):
        return None
    specs.remove(plain[0])
    return plain[1]


def _pruned(section: dict[str, object]) -> dict[str, object]:
    """Without its empty values, except under `env`, where an empty variable is meant."""
    pruned = {
        key: _pruned(value) if isinstance(value, dict) and key != "env" else value
        for key, value in section.items()
    }
    return {key: value for key, value in pruned.items() if value}
