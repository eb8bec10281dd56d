import dataclasses
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.builds import PACK, edit
from harness.tools import need

CONFIGURE = 'echo configure >>"$TRACE"'
MAKE = "make -j1"


@pytest.fixture(autouse=True)
def _makefile(bench):
    need("make")
    bench.write("src/a.c", "a")
    bench.write("src/b.c", "b")
    rules = 'all: a.o b.o\n%.o: %.c\n\techo $@ >>"$$TRACE"\n\t! grep bug $<\n\tcp $< $@\n'
    (bench.source / "Makefile").write_text(rules)


def test_a_second_build_uses_the_cache_and_only_the_log_is_left(bench):
    assert bench.build(CONFIGURE, PACK) == bench.build(CONFIGURE, PACK)
    assert bench.trace() == ["configure"]
    assert [path.name for path in bench.cache.glob("builds/*/*")] == ["build.log"]


def test_every_input_keys_the_cache(bench):
    wheels = [bench.build(PACK), bench.build("true", PACK), bench.build(PACK, env={"A": "1"})]
    wheels.append(bench.build(PACK, edits=[edit("demo.py", "original", "new")]))
    for change in ({"python": "3.9"}, {"platform": "linux-riscv64"}):
        bench.plan = dataclasses.replace(bench.plan, **change)
        wheels.append(bench.build(PACK))
    bench.write("src/a.c", "changed")
    wheels.append(bench.build(PACK))
    assert len(set(wheels)) == 7


def test_only_a_build_that_names_the_prefix_is_tied_to_it(bench):
    steps = [(PACK,), ('echo "${prefix}"', PACK)]
    first = [bench.build(*each) for each in steps]
    bench.toolbox = bench.toolbox._replace(prefix=bench.path / "another")
    assert [bench.build(*each) in first for each in steps] == [True, False]
    bench.toolbox = bench.toolbox._replace(prefix=None)
    assert "uses ${prefix}" in bench.failure(*steps[1])


def test_two_builds_at_once_take_turns(bench):
    with ThreadPoolExecutor() as pool:
        wheels = list(pool.map(lambda _: bench.build(CONFIGURE, MAKE, PACK), range(2)))
    assert wheels[0] == wheels[1]
    assert bench.trace() == ["configure", "a.o", "b.o"]


def test_correcting_the_last_step_repeats_nothing(bench):
    assert "step 3 of 3" in bench.failure(CONFIGURE, MAKE, "echo first try; false")
    bench.build(CONFIGURE, MAKE, PACK)
    assert bench.trace() == ["configure", "a.o", "b.o"]
    assert "first try" in bench.log()


def test_correcting_the_wheel_pattern_repeats_nothing(bench):
    assert "set `wheel` to find dist/demo" in bench.failure(CONFIGURE, PACK, wheel="out/*.whl")
    bench.build(CONFIGURE, PACK)
    assert bench.trace() == ["configure"]


@pytest.mark.parametrize("by_edit", [True, False])
def test_correcting_one_file_recompiles_that_file_alone(bench, by_edit):
    kept = edit("a.c", "a", "edited")
    bench.write("src/b.c", "bug")
    bench.failure(CONFIGURE, MAKE, PACK, edits=[kept])
    if not by_edit:
        bench.write("src/b.c", "b")
    bench.build(CONFIGURE, MAKE, PACK, edits=[kept] + by_edit * [edit("b.c", "bug", "b")])
    assert bench.trace() == ["configure", "a.o", "b.o", "configure", "b.o"]


def test_a_removed_edit_and_a_removed_file_are_undone(bench):
    extra = bench.write("src/extra.c", "x")
    bench.failure(MAKE, "false", edits=[edit("a.c", "a", "edited")])
    extra.unlink()
    wheel = bench.build(MAKE, f"test ! -e extra.c; {PACK} a.o")
    assert zipfile.Path(wheel, "a.o").read_text() == "a"


@pytest.mark.parametrize(
    ("first", "env", "cause"),
    [("true", {}, "a step that had finished"), (CONFIGURE, {"CFLAGS": "-O0"}, "its `env`")],
)
def test_a_change_that_make_cannot_see_starts_afresh(bench, first, env, cause):
    bench.failure(CONFIGURE, MAKE, "false")
    bench.build(first, MAKE, PACK, env=env)
    assert bench.trace().count("a.o") == 2
    assert any(f"afresh: {cause}" in line for line in bench.said)


def test_an_object_that_a_killed_compiler_left_empty_is_made_again(bench):
    assert "signal 9" in bench.failure("make a.o; touch b.o; kill -9 $$")
    wheel = bench.build(MAKE, f"{PACK} b.o")
    assert zipfile.Path(wheel, "b.o").read_text() == "b"
    assert bench.trace() == ["a.o", "b.o"]
