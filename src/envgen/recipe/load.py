"""Reads a recipe and the ones that it extends."""

import re
from pathlib import Path
from types import MappingProxyType

from envgen.recipe.find import find_recipe
from envgen.recipe.merge import merge
from envgen.recipe.model import Recipe
from envgen.recipe.schema import OUTPUTS, RECIPE
from envgen.recipe.shapes import Document, Problems
from envgen.recipe.specs import CondaSpec, PipSpec, local_path
from envgen.recipe.variant import build_variant, portable_channel
from envgen.runtime.base.errors import InputError
from envgen.runtime.model.key import VariantKey
from envgen.support import yamltree
from envgen.support.text import Where, read_text

MAX_RECIPE_BYTES = 4 << 20
MAX_EXTENDS_DEPTH = 32
DEFAULT_PLATFORM = "linux-64"


def require_valid_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.+ -]*", name):
        raise InputError(
            f"'{name}' cannot name a recipe",
            "use letters, digits, '.', '_' and '-' in its file name",
        )


def load_recipe(target: str | Path) -> Recipe:
    path = find_recipe(target)
    return parse_recipe(read_text(path, MAX_RECIPE_BYTES), path)


def parse_recipe(text: str, path: Path) -> Recipe:
    """The recipe that `text` would be if it were saved at the absolute `path`."""
    require_valid_name(path.stem)
    problems = Problems()
    layers: dict[Path, Document] = {}
    _read_layers(text, path, (), layers, problems)
    document: Document = {}
    for layer in layers.values():
        document = merge(document, layer)
    platforms = sorted({str(name) for name in document.get("platforms") or [DEFAULT_PLATFORM]})
    for platform in layers[path].get("per-platform", {}):
        if platform not in platforms:
            problems.add(
                platform.where,
                "per-platform",
                f"add {platform} to `platforms`, or it has no effect",
            )
    variants = {}
    for key in map(VariantKey, platforms):
        # Layer by layer, so that a recipe's own keys also beat its parents' per-platform ones.
        merged: Document = {}
        for layer in layers.values():
            merged = merge(
                merge(merged, layer), layer.get("per-platform", {}).get(key.platform, {})
            )
        variants[key] = build_variant(merged, key, path, problems)
    problems.raise_any()
    return Recipe(
        name=path.stem,
        path=path,
        description=" ".join(document.get("description", "").split()),
        variants=MappingProxyType(variants),
        outputs=frozenset(map(str, document.get("outputs", OUTPUTS))),
        sources=tuple(reversed(layers)),
        document=MappingProxyType(_plain_mapping(document, path.parent)),
    )


def _read_layers(
    text: str,
    path: Path,
    children: tuple[Path, ...],
    layers: dict[Path, Document],
    problems: Problems,
) -> None:
    """Add `path` to `layers` after everything that it extends. A shared parent counts once."""
    node = yamltree.parse(text, path)
    if isinstance(node, yamltree.Map) and "dependencies" in node:
        raise InputError(
            f"{Where(path, 1)}: this is a conda environment file, not a recipe",
            "turn it into one with `envgen import`",
        )
    document = RECIPE.read(node, "", problems) or {}
    chain = (*children, path)
    for name in document.pop("extends", []):
        try:
            parent = find_recipe(name, extended_by=path)
        except InputError as error:
            problems.add(name.where, "extends", error.message)
            continue
        if parent in chain:
            cycle = " -> ".join(file.stem for file in (*chain, parent))
            problems.add(name.where, "extends", f"a cycle: {cycle}")
        elif len(chain) > MAX_EXTENDS_DEPTH:
            problems.add(name.where, "extends", f"deeper than the limit of {MAX_EXTENDS_DEPTH}")
        elif parent not in layers:
            _read_layers(read_text(parent, MAX_RECIPE_BYTES), parent, chain, layers, problems)
    layers[path] = document


def _plain_mapping(document: Document, folder: Path) -> dict[str, object]:
    return {str(key): _plain(value, folder) for key, value in document.items()}


def _plain(value: object, folder: Path) -> object:
    if isinstance(value, dict):
        return _plain_mapping(value, folder)
    if isinstance(value, list):
        return [_plain(item, folder) for item in value]
    if isinstance(value, PipSpec):
        return value.written(folder)
    if isinstance(value, CondaSpec):
        return str(portable_channel(value, folder))
    if isinstance(value, Path):
        return local_path(value, folder)
    return str(value) if isinstance(value, str) else value
