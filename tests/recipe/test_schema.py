import json
import re

import jsonschema
import pytest
import yaml
from harness.tools import ROOT

from envgen.recipe.load import parse_recipe
from envgen.recipe.schema import json_schema
from envgen.runtime.base.errors import InputError

pytestmark = pytest.mark.quick

PUBLISHED = json.loads((ROOT / "docs" / "recipe.schema.json").read_text())
MANUAL = (ROOT / "docs" / "recipes.md").read_text()


def verdicts(text, path=ROOT / "recipes" / "sample.yaml"):
    """Whether the schema accepts it, and whether the loader does."""
    by_schema = jsonschema.Draft202012Validator(PUBLISHED).is_valid(yaml.safe_load(text))
    try:
        return by_schema, bool(parse_recipe(text, path))
    except InputError:
        return by_schema, False


def test_the_published_schema_is_valid_and_fresh():
    jsonschema.Draft202012Validator.check_schema(PUBLISHED)
    assert json_schema() == PUBLISHED, (
        "run: python -m envgen.recipe.schema > docs/recipe.schema.json"
    )


@pytest.mark.parametrize("path", sorted(ROOT.glob("recipes/*.yaml")), ids=lambda path: path.stem)
def test_both_accept_the_bundled_recipes(path):
    # An editor reads a date as text, where PyYAML would convert it.
    text = re.sub(r"as-of: ([\d-]+)", r"as-of: '\1'", path.read_text())
    assert verdicts(text, path) == (True, True)


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("", True),
        ("{python: , kind: , conda: {packages: }, pip: {pre: }}", True),
        ("{python: 3.10, platforms: win-64, per-platform: {win-64: {pip: {packages: a}}}}", True),
        ("builds: [{name: a, source: {path: .}, steps: [make, {run: make, in: b}]}]", True),
        ("env: {A: 1, B: true}", True),
        ("pyhton: 3.10", False),
        ("kind: docker", False),
        ("platforms: [linux-32]", False),
        ("per-platform: {linux-64: {extends: a}}", False),
        ("system: {cuda: twelve}", False),
        ("pip: {pre: maybe}", False),
        ("env: {1A: b}", False),
        ("env: [A]", False),
        ("smoke: [{kernel: opencl-add, script: a.py}]", False),
        ("builds: [{name: a}]", False),
    ],
)
def test_the_schema_and_the_loader_agree(text, is_valid):
    assert verdicts(text) == (is_valid, is_valid)


def test_the_manual_names_every_key_and_its_examples_load():
    def keys(value):
        if isinstance(value, dict):
            yield from value.get("properties", ())
            value = list(value.values())
        for child in value if isinstance(value, list) else ():
            yield from keys(child)

    assert {key for key in keys(PUBLISHED) if not re.search(rf"[`.]{key}`", MANUAL)} == set()
    examples = re.findall(r"```yaml\n(.*?)```", MANUAL, re.S)
    assert examples and all(verdicts(example) == (True, True) for example in examples)
