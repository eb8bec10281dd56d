"""Chooses the platform of a recipe to install."""

from envgen.recipe.model import Recipe, Variant
from envgen.runtime.base.errors import InputError, UnprovenError
from envgen.runtime.machine.platform import host_platform
from envgen.runtime.model.key import VariantKey


def variant_for(recipe: Recipe, platform: str | None) -> Variant:
    if found := recipe.variants.get(VariantKey(platform or host_platform())):
        return found
    has = f"{recipe.name} is for {', '.join(recipe.platforms)}"
    if platform:
        raise InputError(f"{has}, not for {platform}", "add it to the recipe's `platforms`")
    raise UnprovenError(
        f"{has}, but this machine is {host_platform()}",
        f"add that to the recipe's `platforms`, or pass --platform {recipe.platforms[0]}",
    )
