import os

import pytest
from harness.builds import dynamic_entries
from harness.tools import need
from harness.venvs import python_with_pip_at_hand

from envgen.runtime.base.errors import EnvgenError
from envgen.runtime.base.files import file_digest
from envgen.runtime.install.fixups import apply_fixups
from envgen.runtime.model.actions import Fixup
from envgen.runtime.model.prefix import Prefix

pytestmark = pytest.mark.usefixtures("patchelf")
INSTALLED = "lib/python3.11/site-packages/pkg/core.so"


def install(project, *link_options):
    """A library in a prefix, hard-linked from a package cache as installers do."""
    source = project.write("core.c", "int one(void) { return 1; }")
    project.run(need("cc"), "-shared", "-fPIC", source, "-o", "cached.so", *link_options)
    library = project.path / "the env" / INSTALLED
    library.parent.mkdir(parents=True)
    os.link(project.path / "cached.so", library)
    return Prefix(project.path / "the env"), library


def fixup(file="pkg/*", add_needed=("libatomic.so.1",), rpath=()):
    return [Fixup(file, tuple(add_needed), tuple(rpath))]


def test_a_fixup_can_be_repeated_and_leaves_the_cache_alone(project):
    prefix, library = install(project)
    (library.parent / "alias.so").symlink_to("core.so")
    (library.parent / "__init__.py").touch()
    before, mode = library.read_bytes(), library.stat().st_mode
    fixups = fixup(rpath=["$ORIGIN/../libs", "${prefix}/lib"])
    first = apply_fixups(prefix, fixups)
    assert apply_fixups(prefix, fixups) == first == {INSTALLED: file_digest(library)}
    assert dynamic_entries(library, "needed").count("libatomic.so.1") == 1
    assert dynamic_entries(library, "runpath") == [f"$ORIGIN/../libs:{prefix.path}/lib"]
    assert (project.path / "cached.so").read_bytes() == before
    assert library.stat().st_mode == mode
    assert (library.parent / "alias.so").is_symlink()


@pytest.mark.parametrize(("tags", "kind"), [("disable", "rpath"), ("enable", "runpath")])
def test_an_existing_search_path_keeps_its_entries_and_its_kind(project, tags, kind):
    prefix, library = install(project, f"-Wl,--{tags}-new-dtags,-rpath,/old")
    apply_fixups(prefix, fixup(INSTALLED, [], ["/new"]))
    assert dynamic_entries(library, kind) == ["/old:/new"]


def test_a_pattern_must_match_and_must_stay_in_the_prefix(project):
    prefix, library = install(project)
    with pytest.raises(EnvgenError, match="matches no ELF file"):
        apply_fixups(prefix, fixup("pkg/typo.so"))
    (library.parent / "outside.so").symlink_to(project.path / "cached.so")
    with pytest.raises(EnvgenError, match="outside the environment"):
        apply_fixups(prefix, fixup())


def test_patchelf_comes_from_the_prefix_or_is_asked_for(project, monkeypatch):
    prefix, library = install(project)
    monkeypatch.setenv("PATH", str(project.path))
    with pytest.raises(EnvgenError, match="need patchelf"):
        apply_fixups(prefix, fixup())
    (prefix.path / "bin").mkdir()
    (prefix.path / "bin" / "patchelf").symlink_to(need("patchelf"))
    apply_fixups(prefix, fixup())
    assert "libatomic.so.1" in dynamic_entries(library, "needed")


def test_the_rendered_scripts_fix_up_a_recipe_that_has_no_builds(project):
    project.venv_recipe(
        "[markupsafe]", "fixups: [{file: markupsafe/*.so, add-needed: [libdl.so.2]}]"
    )
    project.envgen("render", "demo")
    project.run(project.output() / "install.sh", "env", env={"PYTHON": python_with_pip_at_hand()})
    (library,) = project.path.glob("env/lib/*/site-packages/markupsafe/*.so")
    assert "libdl.so.2" in dynamic_entries(library, "needed")
