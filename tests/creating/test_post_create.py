"""post_create.py and install.py, in environments that another installer made."""

import sys

import pytest
from harness.drift import module
from uv import find_uv_bin


@pytest.fixture
def foreign(local):
    local.venv_recipe("[]", "smoke: [{import: [theirs]}]")
    local.envgen("render", "demo")
    local.run(sys.executable, "-m", "venv", "--without-pip", local.prefix())
    (site_packages,) = local.prefix().glob("lib/*/site-packages")
    local.write(site_packages / "theirs.py", "")
    local.env.pop("PYTHONDONTWRITEBYTECODE", None)
    return local


def post_create(project, prefix, *flags, **options):
    script = project.output() / "post_create.py"
    return project.run(sys.executable, script, "--prefix", prefix, *flags, **options)


def test_validate_only_writes_nothing_in_a_foreign_or_mistyped_prefix(foreign):
    before = sorted(foreign.path.rglob("*"))
    assert "proven" in post_create(foreign, foreign.prefix(), "--validate-only").stdout
    for mistyped in ("nowhere", "recipes"):
        post_create(foreign, mistyped, "--validate-only", code=1)
    assert sorted(foreign.path.rglob("*")) == before


def test_validate_only_leaves_another_targets_report_alone(foreign):
    foreign.venv_recipe("[]", name="other")
    foreign.envgen("create", "other")
    before = foreign.snapshot(".envgen/other/envgen-meta")
    post_create(foreign, foreign.prefix("other"), "--validate-only", code=1)
    assert foreign.snapshot(".envgen/other/envgen-meta") == before


def test_what_a_hook_installed_goes_with_that_hook(foreign, server):
    server.index.add("hooked", "1.0")
    hook = f"{find_uv_bin()} pip install --no-cache -i {server.index.url} hooked"
    for hooks in ([hook], [f"{hook} --quiet"], []):
        foreign.venv_recipe("[]", f"hooks: {{post-create: {hooks}}}")
        foreign.envgen("render", "demo")
        post_create(foreign, foreign.prefix())
        assert bool(module(foreign, "hooked")) == bool(hooks)
