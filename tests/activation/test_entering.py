"""Real environments, entered through envgen, conda, micromamba and a venv's own scripts."""

import json
import signal
import sys

import pytest
from harness.packages import Channel
from harness.project import ENVGEN, THIS_PYTHON, Project
from harness.shells import LOOK, SHELLS, visible
from harness.tools import need

VALUE = 'it\'s "$here" `too` 100%!'
VARIABLES = f"""
env: {{Odd: {json.dumps(VALUE)}, DATA: "${{prefix}}/data"}}
paths: {{PATH: ["${{prefix}}/tools"]}}
"""
# A package's own scripts. Like many real ones, the first is not safe under `set -u`.
PACKAGE = {
    "activate.d/tool.sh": 'export TOOL="on$TOOL" DATA=from-the-package',
    "deactivate.d/tool.sh": "unset TOOL DATA",
    "activate.d/tool.fish": "set -gx TOOL on",
    "deactivate.d/tool.fish": "set -e TOOL",
    "activate.d/tool.csh": "setenv TOOL on",
    "deactivate.d/tool.csh": "unsetenv TOOL",
    "activate.d/tool.ps1": "$env:TOOL = 'on'",
    "deactivate.d/tool.ps1": "$env:TOOL = $null",
    "env_vars.d/tool.json": '{"STORED": "yes"}',
}
ENTER = {
    "sh": 'eval "$({})"',
    "fish": "{} | source",
    "csh": 'eval "`{}`"',
    "ps1": "{} | Out-String | Invoke-Expression",
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A conda environment and a venv, behind a symlink, in a folder with an awkward name."""
    root = tmp_path_factory.mktemp("entering")
    project = Project(root / "my prôject 环境")
    (root / "real").mkdir()
    (project.path / ".envgen").symlink_to(root / "real")
    files = {f"etc/conda/{name}": f"{text}\n" for name, text in PACKAGE.items()}
    Channel(project.path / "channel").add("tool", "1", files=files)
    conda = "conda: {channels: [../channel, conda-forge], packages: [tool]}"
    project.recipe(f"python: '3.12'\n{conda}\nlibraries: [libsqlite3.so.0]{VARIABLES}")
    project.recipe(f"kind: venv\npython: '{THIS_PYTHON}'\n{VARIABLES}", "plain")
    project.envgen("create", "demo")
    project.envgen("create", "plain")
    return project


def enter(shell, target, *options):
    command = " ".join([*ENVGEN, "activate", target, *options])
    return ENTER[shell.extension].format(command)


def in_shell(shell, home, *steps, **options):
    env = {"ENVGEN_CACHE_DIR": home.env["ENVGEN_CACHE_DIR"]}
    return shell.run(home.path, *steps, env=env, **options)


def assert_active(variables, prefix):
    assert (variables["Odd"], variables["DATA"]) == (VALUE, f"{prefix}/data")
    entries = variables["PATH"].split(":")
    assert entries[:2] == [f"{prefix}/tools", f"{prefix}/bin"]
    assert entries.count(f"{prefix}/tools") == 1


def test_envgen_activate(shell, home):
    demo, plain = (enter(shell, target, "--shell", shell.name) for target in ("demo", "plain"))
    steps = [LOOK, demo, LOOK, demo, LOOK, plain, LOOK, "envgen_deactivate", LOOK]
    before, once, twice, other, after = in_shell(shell, home, *steps)
    assert_active(once, home.prefix())
    assert (once["CONDA_PREFIX"], once["TOOL"], once["STORED"]) == (str(home.prefix()), "on", "yes")
    assert twice == once
    assert visible(other) == before | {
        "VIRTUAL_ENV": str(home.prefix("plain")),
        "Odd": VALUE,
        "DATA": f"{home.prefix('plain')}/data",
        "PATH": f"{home.prefix('plain')}/tools:{home.prefix('plain')}/bin:{before['PATH']}",
    }
    assert after == before


def test_the_calling_shell_is_the_default(home):
    (active,) = in_shell(SHELLS["fish"], home, enter(SHELLS["fish"], "plain"), LOOK)
    assert_active(active, home.prefix("plain"))


def test_a_child_shell_leaves_the_environment_that_it_inherited(home):
    bash = SHELLS["bash"]
    before, first = in_shell(bash, home, LOOK, enter(bash, "demo"), LOOK)
    del first["HOME"]
    (after,) = bash.run(home.path, enter(bash, "plain"), "envgen_deactivate", LOOK, env=first)
    assert (after.keys(), after["PATH"]) == (before.keys(), before["PATH"])


@pytest.mark.parametrize(
    ("tool", "name", "hook"),
    [
        ("conda", "bash", 'eval "$({} shell.bash hook)"'),
        ("conda", "fish", "{} shell.fish hook | source"),
        ("micromamba", "bash", 'eval "$({} shell hook -s bash)"'),
        ("micromamba", "zsh", 'eval "$({} shell hook -s posix)"'),
    ],
)
def test_other_tools_activate_it_too(tool, name, hook, home):
    on = f"{tool} activate '{home.prefix()}'"
    steps = [hook.format(need(tool)), LOOK, on, LOOK, on, LOOK, f"{tool} deactivate", LOOK]
    before, once, twice, after = in_shell(SHELLS[name], home, *steps, strict=False)
    assert home.prefix().samefile(once["CONDA_PREFIX"])
    assert_active(once, once["CONDA_PREFIX"])
    assert_active(twice, once["CONDA_PREFIX"])
    assert after["PATH"] == before["PATH"]
    assert after == visible(after)
    assert not {"Odd", "DATA", "LD_LIBRARY_PATH"} & after.keys()


@pytest.fixture(scope="module")
def venvs(home):
    prefix = home.path.parent / "by install.sh"
    home.run("sh", home.output("plain") / "install.sh", prefix, env={"PYTHON": sys.executable})
    return {"uv": home.prefix("plain"), "venv": prefix}


@pytest.mark.parametrize("maker", ["uv", "venv"])
def test_a_venvs_own_scripts(shell, maker, venvs, home):
    venv = venvs[maker]
    scripts = {script.name.lower(): script for script in (venv / "bin").iterdir()}
    script = scripts[f"activate.{shell.extension}".removesuffix(".sh")]
    hooked = script.read_bytes()
    home.run(venv / "bin" / "python", home.output("plain") / "post_create.py", "--no-validate")
    assert script.read_bytes() == hooked

    on = shell.source(script)
    prompt = "set prompt = x" if shell.name == "tcsh" else ""
    steps = [prompt, LOOK, on, LOOK, on, LOOK, "deactivate", LOOK]
    before, once, twice, after = in_shell(shell, home, *steps, strict=False)
    for variables in (before, once, twice, after):
        variables.pop("PS1", None)  # the venv's own business
    assert_active(once, once["VIRTUAL_ENV"])
    assert twice == once
    assert after == before


def test_system_programs_work_with_libraries_active(home):
    variables = json.loads(run_python(home, "print(json.dumps(dict(os.environ)))").stdout)
    assert variables["LD_LIBRARY_PATH"] == f"{home.prefix()}/envgen-lib"
    assert (home.prefix() / "lib" / "libcrypto.so.3").exists()  # what would replace the system's
    for program, flag in (("ssh", "-V"), ("git", "--version"), ("apt-get", "--version")):
        inside = home.envgen("run", "demo", "--", need(program), flag)
        assert inside.output == home.run(need(program), flag).output
        loaded = home.envgen("run", "demo", "--", "ldd", need(program)).stdout
        assert str(home.prefix()) not in loaded


def run_python(home, source, *arguments, target="demo", **options):
    program = ["python", "-c", f"import json, os, sys; {source}", *arguments]
    return home.envgen("run", target, "--", *program, **options)


def test_run_applies_every_script(home):
    show = "print(json.dumps([sys.prefix, sys.argv[1:], dict(os.environ)]))"
    inherited = {"PYTHONHOME": "", "odd-name": "kept", "SHLVL": "7"}
    done = run_python(home, show, "--help", "", "a b", env=inherited)
    prefix, arguments, variables = json.loads(done.stdout)
    assert home.prefix().samefile(prefix)
    assert arguments == ["--help", "", "a b"]
    assert_active(variables, home.prefix())
    assert (variables["TOOL"], variables["STORED"]) == ("on", "yes")
    assert (variables["odd-name"], variables["SHLVL"]) == ("kept", "7")


def test_run_leaves_the_active_environment_first(home):
    inner = [*ENVGEN, "run", "plain", "--", "env", "-0"]
    listing = home.envgen("run", "demo", "--", *inner).stdout
    variables = dict(item.split("=", 1) for item in listing.split("\0")[:-1])
    assert_active(variables, home.prefix("plain"))
    assert "LD_LIBRARY_PATH" not in variables


def test_run_passes_on_stdin_exit_codes_and_signals(home):
    done = run_python(home, "print(input()[::-1]); sys.exit(42)", input="abc\n", code=42)
    assert done.stdout == "cba\n"
    assert "cannot start absent" in home.envgen("run", "demo", "--", "absent", code=127).stderr
    waiting = "trap 'exit 7' TERM; echo ready; while :; do sleep 0.05; done"
    with home.start("run", "demo", "--", "sh", "-c", waiting) as child:
        assert child.stdout.readline() == "ready\n"
        child.terminate()
        assert child.wait(30) == 7
    home.envgen("run", "demo", "--", "sh", "-c", "kill -PIPE $$", code=-signal.SIGPIPE)


def test_run_survives_a_noisy_script_and_names_one_that_exits(home):
    script = home.prefix("plain") / "etc" / "conda" / "activate.d" / "rude.sh"
    try:
        script.write_text("exit 0")
        done = run_python(home, "print(os.getcwd())", target="plain", code=None)
        assert (done.returncode, "ended the shell" in done.stderr) == (1, True)
        script.write_text("set -eu; echo hello; cd /; read -r line || :")
        done = run_python(home, "print(os.getcwd(), input())", target="plain", input="mine\n")
        assert (done.stdout, done.stderr) == (f"{home.path} mine\n", "hello\n")
    finally:
        script.unlink()


def test_run_with_a_prefix_needs_no_recipe(home):
    done = home.envgen("run", "gone", "--prefix", home.prefix("plain"), "--", "printenv", "Odd")
    assert done.stdout == VALUE + "\n"


def test_run_loads_no_heavy_library(home):
    command = [sys.executable, "-X", "importtime", "-m", "envgen", "run", "plain", "--", "true"]
    loaded = {line.split("|")[-1].strip() for line in home.run(*command).stderr.splitlines()}
    assert "envgen.runtime.activation" in loaded
    assert not loaded & {"yaml", "jinja2", "rattler", "rich", "pydantic"}


def test_bad_requests(home):
    assert "did you mean" in home.envgen("activate", "demo", "--shell", "bsh", code=2).stderr
    assert "on this system" in home.envgen("activate", "demo", "--shell", "cmd", code=2).stderr
    for command in (["activate", "absent"], ["run", "absent", "--", "true"]):
        done = home.envgen(*command, code=2)
        assert (done.stdout, "envgen create absent" in done.stderr) == ("", True)
