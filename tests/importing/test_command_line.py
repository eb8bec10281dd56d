import pytest

from envgen.recipe.load import load_recipe
from envgen.runtime.model.key import VariantKey

ENVIRONMENT = (
    "name: my lab!\nprefix: /opt/lab\ndependencies:\n- python=3.11\n- pip:\n  - -e ../app\n"
)


@pytest.mark.quick
def test_the_recipe_is_written_and_the_report_goes_to_stderr(project):
    project.write("ci/environment.yml", ENVIRONMENT)
    done = project.envgen("import", "ci/environment.yml")
    file = project.path / "recipes" / "my-lab.yaml"
    assert done.stdout == ""
    assert "environment.yml:2: prefix: left out" in done.stderr
    assert "envgen create recipes/my-lab.yaml" in done.stderr
    assert "# - environment.yml:2: prefix: left out" in file.read_text()
    [spec] = load_recipe(file).variants[VariantKey("linux-64")].pip.packages
    assert spec.location == str(project.path / "app")


@pytest.mark.quick
def test_standard_input_to_standard_output(project):
    done = project.envgen("import", "-", "-o", "-", input="pip install six\nls\n")
    assert "    - six\n" in done.stdout and "<stdin>:2: ls" in done.stderr
    assert list(project.path.iterdir()) == []


@pytest.mark.parametrize("existing", ["recipes/project.yaml", "recipes/project.yml"])
def test_an_existing_recipe_is_replaced_only_with_force(project, existing):
    project.write("requirements.txt", "six\n")
    mine = project.write(existing, "python: 3.9\n")
    assert "--force" in project.envgen("import", "requirements.txt", code=2).stderr
    assert mine.read_text() == "python: 3.9\n"
    project.envgen("import", "requirements.txt", "--force")
    assert "six" in project.envgen("show", "project").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give one thing to import"),
        ("absent.txt", "cannot read absent.txt"),
        (".", "--prefix DIR"),
        ("--prefix .", "neither a conda environment nor a venv"),
        ("env.yml --name ../up", "cannot name a recipe"),
        ("env.yml -o env.yml --force", "would replace env.yml itself"),
    ],
)
def test_bad_arguments_change_nothing(project, arguments, cause):
    project.write("env.yml", ENVIRONMENT)
    before = project.snapshot(".")
    assert cause in project.envgen("import", *arguments.split(), code=2).stderr
    assert project.snapshot(".") == before


def test_a_name_that_the_locale_cannot_spell(project):
    project.write("env.yml", "name: café\ndependencies: [six]\n")
    project.envgen(
        "import", "env.yml", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    )
    assert [path.name for path in (project.path / "recipes").iterdir()] == ["caf.yaml"]
