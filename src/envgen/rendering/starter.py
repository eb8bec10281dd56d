"""Writes a new recipe for `envgen init`."""

from pathlib import Path

from envgen.recipe.find import PROJECT_RECIPES, SUFFIXES, recipes_in
from envgen.recipe.load import load_recipe, require_valid_name
from envgen.rendering.templating import Templates
from envgen.runtime.base.errors import InputError
from envgen.runtime.base.files import write_atomic
from envgen.support import bundled, yamltree
from envgen.support.text import read_text, relative, shown


def write_starter(name: str, start: str | None) -> Path:
    name = name.removesuffix(SUFFIXES[0]).removesuffix(SUFFIXES[1])
    require_valid_name(name)
    if existing := recipes_in(PROJECT_RECIPES).get(name):
        raise InputError(f"{shown(existing)} already exists", "choose another name, or edit it")
    path = (PROJECT_RECIPES / f"{name}.yaml").absolute()
    if start is None:
        write_atomic(path, Templates().render("recipe.yaml", name=name))
        return path
    source = load_recipe(start).path
    if source.parent in (bundled.RECIPES, path.parent):
        write_atomic(path, read_text(source))
        proven = source.with_suffix(".lock")
        if proven.is_file() and not path.with_suffix(".lock").exists():
            write_atomic(path.with_suffix(".lock"), proven.read_bytes())
    else:  # a copy would lose the files that it names by relative paths
        write_atomic(path, yamltree.dump({"extends": [relative(source, path.parent)]}))
    return path
