import os
import sys

import pytest
from harness.builds import PACK, edit, planned_build
from harness.tools import need

from envgen.recipe.load import load_recipe
from envgen.runtime.base.errors import EnvgenError, InputError
from envgen.runtime.building.builder import require_tools
from envgen.runtime.building.jobs import job_count
from envgen.runtime.building.tools import missing_tools


def in_build(command):
    return {"run": command, "folder": "build"}


@pytest.fixture
def cmake_source(bench):
    need("cmake"), need("make")
    bench.write(
        "src/CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.15)
        project(demo NONE)
        option(WITH_GOOD "" OFF)
        if(EXISTS "$ENV{TRACE}.absent")
          message(FATAL_ERROR "Could NOT find PY_google.protobuf")
        endif()
        add_custom_target(work ALL COMMAND sleep 1
          COMMAND sh -c "echo good=${WITH_GOOD} >>'$ENV{TRACE}'" VERBATIM)
        """,
    )


@pytest.mark.quick
def test_values_reach_the_steps_as_variables_and_stay_text(bench, monkeypatch):
    monkeypatch.setenv("ENVGEN_JOBS", "7")
    prefix = bench.path / 'it\'s $(touch ran) "here"'
    bench.toolbox = bench.toolbox._replace(prefix=prefix)
    show = (
        'printf "%s\\n" "${jobs}" "${python}" "${prefix}" "$FLAGS" "${PWD#"${source}"}" >"$TRACE"'
    )
    bench.build(in_build(show), PACK, env={"FLAGS": "-L${prefix} $HOME `id`"})
    expected = ["7", sys.executable, str(prefix), f"-L{prefix} $HOME `id`", "/build"]
    assert bench.trace_file.read_text().splitlines() == expected


def test_a_failed_line_ends_a_step_of_several_lines(bench):
    assert "exit code 1" in bench.failure('false\necho ran >"$TRACE"')
    assert bench.trace() == []


@pytest.mark.quick
@pytest.mark.parametrize(
    ("files", "jobs"),
    [
        ({"proc/meminfo": "MemAvailable: 999000000 kB"}, len(os.sched_getaffinity(0))),
        ({"proc/meminfo": "MemAvailable: 3000000 kB"}, 1),
        ({"proc/meminfo": "MemAvailable: 10 kB"}, 1),
        ({"proc/self/cgroup": "0::/job/step", "sys/fs/cgroup/job/memory.max": "3000000000"}, 1),
        ({"sys/fs/cgroup/cpu.max": "50000 100000", "sys/fs/cgroup/memory.max": "max"}, 1),
    ],
)
def test_jobs_fit_the_cores_and_the_memory(project, monkeypatch, files, jobs):
    monkeypatch.delenv("ENVGEN_JOBS", raising=False)
    for name, text in {"proc/meminfo": "MemAvailable: 999000000 kB", **files}.items():
        project.write(name, text)
    assert job_count(2, project.path) == jobs


def test_tools_are_checked_by_version_before_the_source_is_fetched(bench):
    need("cmake")
    assert missing_tools(["sh", "cmake>=3.9", "cmake >= 3"]) == []
    source = {"url": (bench.path / "absent").as_uri(), "sha256": "0" * 64}
    message = bench.failure(PACK, source=source, tools=["no-such-tool", "cmake>=99.1"])
    assert "needs no-such-tool, cmake>=99.1 (" in message
    assert bench.downloads == 0


def test_a_tool_can_come_from_the_prefix_or_a_build_package(project):
    project.write("bin/own-tool", "#!/bin/sh\necho 'own (Vendor 1.2) 10.0'").chmod(0o755)
    build = {"tools": ["own-tool>=9", "later"]}
    require_tools([planned_build(**build, packages=["later==1.0"])], [project.path / "bin"])
    with pytest.raises(EnvgenError, match="demo needs later\n"):
        require_tools([planned_build(**build)], [project.path / "bin"])


@pytest.mark.parametrize(("generator", "last"), [("Unix Makefiles", (100, 100)), ("Ninja", (1, 1))])
@pytest.mark.usefixtures("cmake_source")
def test_progress_comes_from_make_and_from_ninja(bench, generator, last):
    need("ninja")
    bench.write(
        "src/CMakeLists.txt",
        "project(p NONE)\nadd_custom_command(OUTPUT o COMMAND touch o)\nadd_custom_target(t ALL DEPENDS o)",
    )
    bench.build(in_build(f"cmake .. -G '{generator}' && cmake --build ."), PACK)
    assert bench.progress[-1][:2] == last


def test_the_first_error_is_shown_with_its_diagnosis_and_the_log_is_whole(bench):
    need("make"), need("riscv64-linux-gnu-g++")
    bench.write("src/a.cc", "int a;")
    (bench.source / "Makefile").write_text(
        "all: probe first noise second\n"
        "probe:\n\t-@no-such-probe\n"
        "first:\n\t@riscv64-linux-gnu-g++ -m64 -c a.cc\n"
        "noise:\n\t@seq 30000\n"
        "second:\n\t@echo 'b.cc:1:1: error: a later one'; false\n"
    )
    message = bench.failure("make -k")
    assert "unrecognized command-line option" in message
    assert "cause (" in message
    assert "a later one" not in message
    assert len(message.splitlines()) < 20
    assert "\n1\n2\n" in bench.log()
    assert "a later one" in bench.log()


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (
            "echo 'int f(); int main() { return f(); }' | cc -xc -; seq 99; false",
            "undefined reference",
        ),
        (
            "echo 'int a = ;' >a.c; cc -fdiagnostics-color -c a.c || seq 99; false",
            "a.c:1:9: error:",
        ),
        ("no-such-probe || seq 99; no-such-packer", "no-such-packer: not found"),
        ("seq 99; \"${python}\" -c 'import absent'", "No module named 'absent'"),
        ("seq 99; echo it went wrong; false", "it went wrong"),
    ],
)
def test_other_kinds_of_failure_are_found(bench, command, shown):
    need("cc")
    assert shown in bench.failure(f"set +e; {command}")


@pytest.mark.quick
def test_secrets_reach_neither_the_log_nor_the_error(bench, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "s3cret-s3cret")
    message = bench.failure('echo "error: $DEPLOY_TOKEN"; false')
    assert "error: ${DEPLOY_TOKEN}" in bench.log()
    assert "s3cret" not in message + bench.log()


@pytest.mark.parametrize(
    "commands",
    [
        ["cmake .. -DWITH_GOOD=ON -DWITH_BAD=ON", "make"],
        ["cmake .. -D WITH_BAD:BOOL=ON && make"],
        ["cmake ..", "cmake .. -DWITH_BAD=ON; make"],
        ["cmake .. $OPTIONS && make"],
    ],
)
@pytest.mark.usefixtures("cmake_source")
def test_an_ignored_cmake_option_stops_the_build_every_time(bench, commands):
    env = {"OPTIONS": "-DWITH_BAD=ON"} if "$" in commands[0] else {}
    for _ in range(2):
        assert "cmake ignored WITH_BAD:" in bench.failure(*map(in_build, commands), PACK, env=env)
    bench.build(in_build("cmake .. && make"), PACK)
    assert bench.trace() == ["good=OFF"]


@pytest.mark.usefixtures("cmake_source")
def test_an_ignored_option_is_still_noticed_after_a_failed_configure(bench):
    step = in_build("cmake .. -DWITH_BAD=ON && make")
    marker = bench.write("trace.absent", "")
    assert "Could NOT find PY_google.protobuf" in bench.failure(step)
    marker.unlink()
    assert "cmake ignored WITH_BAD" in bench.failure(step)


@pytest.mark.usefixtures("cmake_source")
def test_an_option_is_noticed_when_the_edit_that_used_it_is_removed(bench):
    steps = (in_build("cmake .. -DWITH_NEW=ON"), "false")
    using = edit("CMakeLists.txt", "option(", "if(WITH_NEW)\nendif()\n", "before")
    assert "step 2 of 2" in bench.failure(*steps, edits=[using])
    assert "cmake ignored WITH_NEW" in bench.failure(*steps)


@pytest.mark.usefixtures("cmake_source")
def test_an_unused_option_of_the_sources_own_does_not_stop_it(bench):
    bench.write("src/configure", 'cmake .. -DTHEIR_OWN=1 "$@"')
    bench.build(in_build("sh ../configure -DWITH_GOOD=ON"), PACK)
    assert "THEIR_OWN" in bench.log()


def test_an_option_without_its_d_is_refused_when_the_recipe_loads(project):
    recipe = project.recipe("""
        builds:
          - name: demo
            source: {path: .}
            steps: [cmake .. -DWITH_GPU=OFF -WITH_RISCV=ON]
        """)
    with pytest.raises(InputError, match=r"demo.yaml:4.*write '-DWITH_RISCV=ON'"):
        load_recipe(recipe)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("true", "add a step that makes the wheel"),
        (PACK.replace("demo py3", "other py3"), "another distribution"),
        (PACK.replace("py3-none-any", "py3-none-linux_riscv64"), "does not fit"),
        (PACK.replace("py3-none-any", "cp36-cp36m-linux_x86_64"), "does not fit"),
        ("mkdir dist; touch dist/demo-1-py3-none-any.whl", "is not a wheel"),
    ],
)
def test_a_wrong_wheel_is_refused_and_never_cached(bench, command, message):
    assert message in bench.failure(command)
    right = bench.build(PACK)
    assert list(right.parents[1].glob("*/*.whl")) == [right]


@pytest.mark.quick
def test_a_need_that_is_not_locked_is_named_and_costs_no_second_build(bench):
    steps, env = ('echo ran >>"$TRACE"', PACK), {"NEEDS": "Opt_Einsum>=3,six; extra == 'x'"}
    message = bench.failure(*steps, env=env)
    assert "needs Opt_Einsum>=3, which" in message
    assert "`requires`" in message
    bench.lock("opt-einsum")
    bench.build(*steps, env=env)
    assert bench.trace() == ["ran"]
