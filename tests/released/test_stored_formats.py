"""Files in a released format keep working. Add a folder for a new format; never edit an old one."""

from pathlib import Path


def test_a_recipe_and_a_lock_of_format_1_are_current_and_install(project):
    recipe = Path(__file__).with_name("format1") / "stored.yaml"
    assert "stored: proven" in project.envgen("create", recipe, "--locked").stdout
    unchanged = project.envgen("diff", recipe.with_suffix(".lock"), project.lock_file("stored"))
    assert unchanged.stdout == "No changes.\n"
