"""The manual's table of which commands run a recipe's code."""

from harness.packages import BACKEND, source_folder
from harness.project import THIS_PYTHON


def test_code_runs_only_under_the_commands_that_the_manual_names(isolated, server):
    marks = isolated.path / "marks"
    marks.mkdir()

    def ran(*command, code=0):
        isolated.envgen(*command, code=code)
        names = {mark.name for mark in marks.iterdir()}
        for name in names:
            (marks / name).unlink()
        return names

    server.index.add("backend", "1.0", code=f"open({str(marks / 'backend')!r}, 'w')\n{BACKEND}")
    source_folder(isolated.path / "app", "app", "1.0")
    isolated.write("recipes/check.py", f"open({str(marks / 'check')!r}, 'w')")
    isolated.write("requirements.txt", "./app\n")
    isolated.recipe(f"""
        kind: venv
        python: {THIS_PYTHON}
        pip: {{index: "{server.index.url}", packages: [../app]}}
        smoke: [{{script: check.py}}]
        hooks: {{post-create: ["touch {marks}/hook"]}}
    """)
    for command in ("list", "show demo", "init copy --from demo", "import requirements.txt"):
        assert ran(*command.split()) == set()
    assert ran("lock", "demo", "--check", code=1) == set()
    assert ran("render", "demo") == {"backend"}
    lock = "envs/demo/envgen.lock"
    for command in (
        "lock demo --check",
        "render demo --check",
        "doctor demo",
        f"diff {lock} {lock}",
    ):
        assert ran(*command.split()) == set()
    assert ran("create", "demo") == {"backend", "hook", "check"}
    assert ran("validate", "demo") == {"check"}
    assert ran("run", "demo", "--", "true") == set()
