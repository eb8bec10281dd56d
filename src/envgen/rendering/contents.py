"""Works out every file of the output folder, in memory."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from envgen.locking import formats, target
from envgen.locking.file import lock_digest, lock_text
from envgen.locking.model import Lock, PlatformLock
from envgen.recipe.model import Recipe, Variant
from envgen.rendering import lock_formats, stamp
from envgen.rendering.activation import activation_files
from envgen.rendering.lock_formats import Addresses, common_variables
from envgen.rendering.plan import copied_files, plan_of
from envgen.rendering.templating import Templates
from envgen.sources.network import Network
from envgen.support.parallel import in_parallel

PLAN_NAME = "plan.json"


class Output(NamedTuple):
    data: bytes
    executable: bool = False


def recipe_outputs(recipe: Recipe, folder: Path, templates: Templates) -> dict[str, Output]:
    """The files that need no lock, by their path in `folder`."""
    texts = {".gitattributes": templates.render("gitattributes", name=recipe.name)}
    for key, variant in recipe.variants.items():
        files = activation_files(variant, templates)
        if variant.kind == "conda":
            files["environment.yml"] = _environment_yml(variant, folder / key.folder, templates)
        texts |= {f"{key.folder}/{name}": text for name, text in files.items()}
    return stamped_outputs(texts)


def all_outputs(
    recipe: Recipe, lock: Lock, folder: Path, network: Network | None
) -> dict[str, Output]:
    """With no network, the three files that hold addresses get placeholders, for `--check`."""
    templates = Templates()
    digest = lock_digest(lock_text(lock))
    outputs = recipe_outputs(recipe, folder, templates)
    for key, variant in recipe.variants.items():
        locked, start = lock.variants[key], folder / key.folder
        files = lock_formats.requirements_files(
            variant, locked, start, templates
        ) | install_scripts(variant, locked, templates)
        outputs |= stamped_outputs({f"{key.folder}/{name}": text for name, text in files.items()})
        outputs |= runtime_outputs(
            variant, plan_of(variant, locked, digest, start), f"{key.folder}/"
        )
    return outputs | _address_outputs(recipe, lock, folder, network, templates)


def stamped_outputs(texts: Mapping[str, str]) -> dict[str, Output]:
    return {
        name: Output(stamp.stamped(name, text), text.startswith("#!"))
        for name, text in texts.items()
    }


def install_scripts(variant: Variant, locked: PlatformLock, templates: Templates) -> dict[str, str]:
    names = ["install.bat", "install.ps1"] if variant.is_windows else ["install.sh"]
    names += ["build.sh"] if variant.builds and not variant.is_windows else []
    python = target.minor_version(locked.python)
    return {
        name: templates.render(name, **common_variables(variant), python=python) for name in names
    }


def runtime_outputs(
    variant: Variant, plan: Mapping[str, Any], inside: str = ""
) -> dict[str, Output]:
    """post_create.py and all that it reads. The plan vouches for the copies, which have no stamp."""
    copies = {name: path.read_bytes() for name, path in copied_files(variant).items()}
    digests = {name: stamp.short_digest(stamp.normalised(data)) for name, data in copies.items()}
    text = json.dumps({**plan, "copies": digests}, indent=2)
    return {inside + name: Output(data) for name, data in copies.items()} | stamped_outputs(
        {inside + PLAN_NAME: text}
    )


def _environment_yml(variant: Variant, start: Path, templates: Templates) -> str:
    def here(location: str) -> str:
        return formats.rebased(location, variant.folder, start)

    pip = variant.pip
    options = [("--index-url", pip.index)] if pip.index else []
    options += [("--extra-index-url", url) for url in pip.extra_indexes]
    options += [("--find-links", url) for url in pip.find_links]
    lines = [f"{option} {formats.option_value(here(url))}" for option, url in options]
    lines += ["--pre"] * pip.pre + ["--only-binary :all:"] * pip.only_binary
    lines += [f"--no-binary {name}" for name in pip.no_binary]
    unsaid = {
        "conda.as-of": variant.conda.as_of,
        "pip.as-of": pip.as_of,
        "pip.constraints": pip.constraints,
        "pip's hashes": any(spec.hashes for spec in pip.packages),
        "builds": variant.builds,
    }
    return templates.render(
        "environment.yml",
        **common_variables(variant),
        environment_name=re.sub(r"^(base|root)$", r"\1-env", variant.name.replace(" ", "-")),
        channels=list(map(here, variant.conda.channels)),
        conda_specs=[
            (f"{here(spec.channel)}::" if spec.channel else "") + (spec.typed or spec.match)
            for spec in variant.conda.packages
        ],
        pip_specs=[*lines, *(spec.line(start) for spec in pip.packages)] if pip.packages else [],
        left_out=[key for key, value in unsaid.items() if value],
    )


def _address_outputs(
    recipe: Recipe, lock: Lock, folder: Path, network: Network | None, templates: Templates
) -> dict[str, Output]:
    def texts(book_of: Callable[[Variant], Addresses]) -> dict[str, str]:
        books = dict(
            zip(recipe.variants, in_parallel(book_of, recipe.variants.values()), strict=True)
        )
        found = {}
        for key, variant in recipe.variants.items():
            locked, book = lock.variants[key], books[key]
            found[f"{key.folder}/pylock.toml"] = lock_formats.pylock_toml(
                variant, locked, book, folder / key.folder, templates
            )
            if variant.kind == "conda":
                found[f"{key.folder}/explicit.txt"] = lock_formats.explicit_txt(
                    variant, locked, book, templates
                )
            else:
                del books[key]
        if books:
            found["conda-lock.yml"] = lock_formats.conda_lock_yml(recipe, lock, books, templates)
        return found

    blank = texts(lambda variant: Addresses.of(variant, lock.variants[variant.key], None))
    real = (
        texts(lambda variant: Addresses.of(variant, lock.variants[variant.key], network))
        if network
        else blank
    )
    return {
        name: Output(stamp.stamped(name, text, stamp.short_digest(blank[name])))
        for name, text in real.items()
    }
