"""Imports a text and lets a test look at the recipe that it loads as."""

import textwrap

from envgen.importing.convert import import_file
from envgen.runtime.model.key import VariantKey

SHA_A, SHA_B, MD5 = "a1" * 32, "b2" * 32, "c3" * 16
# The layout of the default index's files, on a host that nothing contacts.
INDEX_FILES = f"https://files.example.org/packages/ab/cd/{'e' * 60}"


class Result:
    def __init__(self, imported):
        self.text, self.format, self.recipe = imported.text, imported.format, imported.recipe
        self.report = "\n".join(imported.findings)
        self.variant = next(iter(self.recipe.variants.values()))

    def on(self, platform):
        return self.recipe.variants[VariantKey(platform)] if platform else self.variant

    def conda(self, platform=None):
        """The specs from the input, without the python and pip that loading implies."""
        return [str(spec) for spec in self.on(platform).conda.packages if spec.where]

    def pip(self, platform=None):
        variant = self.on(platform)
        return [spec.written(variant.folder) for spec in variant.pip.packages]


def import_path(file, folder, **options):
    (folder / "recipes").mkdir(exist_ok=True)
    return Result(import_file(file, output=folder / "recipes", **options))


def import_text(text, folder, **options):
    """The file's name says nothing of its format."""
    file = folder / "input"
    file.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return import_path(file, folder, **options)
