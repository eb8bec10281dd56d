"""The commands about recipes: `list`, `show` and `init`."""

from typing import Annotated, Any

import typer

from envgen.cli.options import Json, Target


def list_targets(as_json: Json = False) -> None:
    """List the project's recipes and the bundled ones."""
    import json

    from envgen.recipe.find import known_recipes
    from envgen.recipe.load import load_recipe
    from envgen.runtime.base.errors import EXIT_BAD_INPUT, InputError
    from envgen.support import bundled, ui
    from envgen.support.table import aligned

    rows: list[dict[str, Any]] = []
    is_whole = True
    for name, path in known_recipes().items():
        try:
            recipe = load_recipe(path)
        except InputError as error:
            ui.error(str(error))
            is_whole = False
            continue
        source = "bundled" if path.parent == bundled.RECIPES else "project"
        rows += [
            {
                "target": name,
                "platform": variant.platform,
                "kind": variant.kind,
                "gpu": any(check.device == "gpu" for check in variant.smoke),
                "source": source,
                "description": recipe.description,
            }
            for variant in recipe.variants.values()
        ]
    columns = ("target", "platform", "source", "description")
    print(
        json.dumps(rows, indent=2)
        if as_json
        else aligned([columns, *([row[c] for c in columns] for row in rows)])
    )
    raise typer.Exit(0 if is_whole else EXIT_BAD_INPUT)


def show(target: Target, as_json: Json = False) -> None:
    """Print a recipe with `extends` merged in."""
    import json

    from envgen.recipe.load import load_recipe
    from envgen.support import yamltree

    document = dict(load_recipe(target).document)
    print(json.dumps(document, indent=2) if as_json else yamltree.dump(document).rstrip("\n"))


def init(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new recipe's name.")],
    start: Annotated[
        str | None,
        typer.Option("--from", metavar="TARGET", help="Start from a copy of this recipe."),
    ] = None,
) -> None:
    """Write a new recipe, recipes/NAME.yaml."""
    from envgen.rendering.starter import write_starter
    from envgen.support import ui
    from envgen.support.text import shown

    path = write_starter(name, start)
    ui.say(f"Wrote {shown(path)}. Edit it, then run `envgen create {path.stem}`.")
