import asyncio
import dataclasses

import pytest

import envgen


def test_the_five_functions(project, monkeypatch, capfd):
    monkeypatch.chdir(project.path)
    project.venv_recipe("[six]", "smoke: [{import: [six]}]")
    recipe = envgen.load("demo")
    assert (recipe.name, recipe.platforms) == ("demo", ("linux-64",))
    with pytest.raises(dataclasses.FrozenInstanceError):
        recipe.name = "other"
    assert envgen.lock(recipe) == project.lock_file()
    assert envgen.render("demo") == project.output().parent
    assert envgen.create("demo", prefix="mine")["verdict"] == "proven"
    project.venv_recipe("[six]", "smoke: [{import: [absent]}]")
    assert envgen.validate("demo", prefix="mine")["verdict"] == "failed"
    assert capfd.readouterr() == ("", "")


def test_it_works_inside_an_event_loop_as_in_a_notebook(project, monkeypatch):
    monkeypatch.chdir(project.path)
    project.recipe("python: 3.12")

    async def cell():
        return envgen.lock("demo")

    assert asyncio.run(cell()).is_file()


@pytest.mark.quick
def test_errors_carry_the_commands_exit_code():
    with pytest.raises(envgen.EnvgenError) as caught:
        envgen.load("no-such-target")
    assert isinstance(caught.value, envgen.InputError)
    assert caught.value.exit_code == 2
