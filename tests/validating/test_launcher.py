"""Checks through a launcher: a real Slurm, and shell scripts that misbehave as launchers can."""

import subprocess

import pytest
from harness import slurm
from harness.native import stand_in_driver
from harness.project import THIS_PYTHON, Project

CHECK = """
    import os, random, signal
    node = os.environ.get("SLURMD_NODENAME", "here")
    if os.environ.get("DIE_ON") == node:
        os.kill(os.getppid(), signal.SIGKILL)
    if os.environ.get("FAIL_ON") in (node, "all"):
        print(random.randbytes(20000).hex("\\n", 40))
        raise SystemExit("broken on " + node)
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("launcher") / "with space")
    project.write("recipes/check.py", CHECK)
    project.recipe(f"""
        kind: venv
        python: "{THIS_PYTHON}"
        smoke: [{{script: check.py, timeout: 4}}]
    """)
    project.envgen("create", "demo", "--no-validate")
    return project


@pytest.fixture(scope="module")
def cluster():
    with slurm.cluster() as running:
        yield running


def launched(project, launcher, code=0, **env):
    return project.report("demo", "--launcher", launcher, code=code, env=env)


def by_node(report, name="check.py"):
    return {
        check.get("node"): check["status"] for check in report["checks"] if check["name"] == name
    }


def test_slurm_gives_a_row_for_each_task(made, cluster):
    report = launched(made, cluster.launcher("--ntasks=2"))
    assert by_node(report) == {"left": "passed", "right": "passed"}
    assert [node["name"] for node in report["nodes"]] == ["left", "right"]


def test_one_failing_node_fails_the_report(made, cluster):
    launcher = cluster.launcher("--ntasks=2", "--label")
    report = launched(made, launcher, code=1, FAIL_ON="right")
    assert by_node(report) == {"left": "passed", "right": "failed"}
    table = made.envgen("validate", "demo", "--launcher", launcher, code=1, env={"FAIL_ON": "left"})
    assert "check.py on left:" in table.output


def test_a_task_that_dies_silently_is_named(made, cluster):
    report = launched(made, cluster.launcher("--ntasks=2"), code=1, DIE_ON="left")
    assert by_node(report, "launcher") == {"left": "failed"}


def test_time_in_the_queue_does_not_count(made, cluster):
    with subprocess.Popen(cluster.command("srun", "--nodes=2", "sleep", "7")):
        slurm.wait_for(lambda: cluster.ask("squeue", "-h", "-o%t") == "R", lambda: "no job runs")
        done = made.envgen("validate", "demo", "--launcher", cluster.launcher("--ntasks=2"))
    assert "queued and waiting" in done.stderr


def test_a_refused_job_fails_with_the_schedulers_words(made, cluster):
    check = launched(made, cluster.launcher("--gres=gpu:1"), code=1)["checks"][-1]
    assert check["diagnosis"]["id"] == "launcher-failed"
    assert "gres" in check["log"].lower()


def test_host_facts_come_from_the_node(made, tmp_path):
    folder = stand_in_driver(tmp_path)["LD_LIBRARY_PATH"]
    gpus = launched(made, f"env LD_LIBRARY_PATH={folder}")["host"]["nvidia"]["gpus"]
    assert [gpu["name"] for gpu in gpus] == ["Stand-in 0", "Stand-in 1"]


def test_long_answers_from_tasks_that_share_a_pipe(made):
    launcher = """sh -c 'for n in 1 2 3 4; do "$@" & printf noise; done; wait' sh"""
    report = launched(made, launcher, code=1, FAIL_ON="all")
    assert list(by_node(report).values()) == ["failed"] * 4
    logs = [check["log"] for check in report["checks"] if check["name"] == "check.py"]
    assert [log.splitlines()[-1] for log in logs] == ["broken on here"] * 4


@pytest.mark.parametrize("launcher", ["true", "echo", """sh -c '"$@"; exit 9' sh"""])
def test_a_launcher_that_runs_nothing_or_fails_proves_nothing(made, launcher):
    assert launched(made, launcher, code=1)["checks"][-1]["diagnosis"]["id"] == "launcher-failed"


@pytest.mark.parametrize("launcher", ["no-such-launcher -n 2", "srun 'unclosed", " "])
def test_a_bad_launcher_is_bad_input(made, launcher):
    assert "--launcher" in made.envgen("validate", "demo", "--launcher", launcher, code=2).stderr
