"""Recipes as people save them, and recipes that must do no harm."""

import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from envgen.recipe.load import MAX_RECIPE_BYTES, load_recipe, parse_recipe
from envgen.recipe.schema import RECIPE
from envgen.runtime.base.errors import InputError
from envgen.runtime.model.key import VariantKey
from envgen.support import yamltree

pytestmark = pytest.mark.quick

TEXT = "description: café\npython: 3.10\nconda:\n  packages:\n    - six\npip:\nsmoke:\n"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.encode("utf-16-be"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", " \t \n").encode(),
        TEXT.replace("\n", "\n\t\n").encode(),
        f"---\n{TEXT}---\n".encode(),
    ],
)
@pytest.mark.parametrize("suffix", [".yaml", ".yml"])
def test_any_usual_way_to_save_gives_the_same_recipe(tmp_path, data, suffix):
    path = tmp_path / f"demo{suffix}"
    path.write_bytes(data)
    assert load_recipe(path) == parse_recipe(TEXT, path)


@pytest.mark.parametrize("typed", ["3.10", "1.20", "on", "no", "010", "0:0", "1e3", "2024-01-02"])
def test_a_value_stays_as_typed(variant, typed):
    assert variant(f"env:\n  A: {typed}\n").env["A"].pieces == (typed,)


def test_anchors_and_merge_keys(load):
    recipe = load("""
        platforms: [linux-64, osx-64]
        per-platform:
          linux-64: &shared {python: 3.10, env: {A: b}}
          osx-64: {<<: *shared, python: 3.11}
    """)
    mac = recipe.variants[VariantKey("osx-64")]
    assert (mac.python, list(mac.env)) == ("3.11", ["A"])


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("python: 3.9\nenv: {}\npython: 3.10", ":3: duplicate key 'python', first given on line 1"),
        ("conda:\n\tpackages: []", ":2: indented with a tab"),
        ("a: 1\n<<<<<<< HEAD\nb: 2\n=======\n", ":2: a merge-conflict marker"),
        ("python: 3.9\n---\npython: 3.10", ":3: a second YAML document"),
        ("description: \x07", ":1: a control character"),
        ("```yaml\npython: 3.9\n```", ":1: a Markdown fence"),
        ("kind: venv\npython:\u00a03.9\nenv:", ":2: a non-breaking space"),
        ("env:\n\u00a0\u00a0A: b", ":2: a non-breaking space"),
        ("env: " + "[" * 100_000, "nested deeper than the limit of 50"),
        (BOMB, "aliases expand past the limit"),
        (f"a: &a {'x' * 100_000}\nb: [{'*a,' * 1000}]", "aliases expand past the limit"),
        ("a: &a [*a]", "names no YAML anchor"),
        ("#" * (MAX_RECIPE_BYTES + 1), "larger than the limit of 4 MiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_refusal_names_its_cause(error, text, cause):
    assert cause in error(text)


def test_reading_runs_none_of_the_text(load, error, project):
    error("description: !!python/object/apply:os.system ['touch ran']")
    recipe = load("{env: {A: '$(touch ran) {{ 6 * 7 }}'}, hooks: {post-create: [touch ran]}}")
    assert recipe.variants[VariantKey("linux-64")].env["A"].pieces == ("$(touch ran) {{ 6 * 7 }}",)
    assert not (project.path / "ran").exists()


WORDS = st.sampled_from(
    [
        *("a", "a>=1", "lab::a=1=b", "3.10", ">=3", "0", "true", "", "linux-64", "win-64", "venv"),
        *("./a", "-e .", "a @ git+https://example.org/a#egg=b", "file://[", "https://[", "${A}"),
        *("2024-01-02", "opencl-add", "gpu", "f" * 40, "a==1", "PATH", "a; os_name", "\0", "²"),
    ]
) | st.text(max_size=6)


def documents(schema):
    """Values of about the right shape, so that they get past the first check."""
    if "anyOf" in schema:
        return st.one_of(*map(documents, schema["anyOf"]))
    if "items" in schema:
        return st.lists(documents(schema["items"]), max_size=2)
    if "properties" in schema:
        fields = {key: documents(value) for key, value in schema["properties"].items()}
        keys = st.lists(st.sampled_from(sorted(fields)), max_size=2)
        required = schema.get("required", [])
        return keys.flatmap(
            lambda some: st.fixed_dictionaries({k: fields[k] for k in required + some})
        )
    if "propertyNames" in schema:
        return st.dictionaries(WORDS, documents(schema["additionalProperties"]), max_size=2)
    return st.sampled_from(schema["enum"]) if "enum" in schema else WORDS


@settings(max_examples=600)
@given(
    documents(RECIPE.schema()).map(yaml.safe_dump) | st.text("a:-[]{}&*!|>'\"#? \n\t", max_size=20)
)
def test_any_text_loads_or_is_refused_with_its_place(text):
    try:
        recipe = parse_recipe(text, Path("/absent/demo.yaml"))
    except InputError as error:
        assert re.search(r"demo\.yaml:\d+: ", str(error))
    else:
        # What `envgen show` prints is a recipe with the same meaning.
        again = parse_recipe(yamltree.dump(dict(recipe.document)), recipe.path)
        assert again.variants == recipe.variants


@given(st.text())
def test_dumped_text_reads_back_exactly(text):
    assert yamltree.parse(yamltree.dump({"a": [text]}), Path("a"))["a"] == [text]
