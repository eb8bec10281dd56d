import pytest

from envgen.recipe.load import load_recipe
from envgen.runtime.base.errors import InputError
from envgen.runtime.model.key import VariantKey


@pytest.fixture
def load(project, monkeypatch):
    """Loads a recipe's text in a project folder. Keywords are further recipes, by name."""
    monkeypatch.chdir(project.path)

    def loaded(text, **others):
        for name, content in {"demo": text, **others}.items():
            project.recipe(content, name)
        return load_recipe("demo")

    return loaded


@pytest.fixture
def variant(load):
    return lambda text, **others: load(text, **others).variants[VariantKey("linux-64")]


@pytest.fixture
def error(load):
    def message(text, **others):
        with pytest.raises(InputError) as caught:
            load(text, **others)
        return str(caught.value)

    return message
