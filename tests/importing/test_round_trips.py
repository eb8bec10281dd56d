"""What envgen and its peers write, imported and locked again, gives the same packages."""

import json

import pytest
from harness.packages import source_folder
from harness.project import THIS_PYTHON, Project
from harness.tools import need
from harness.venvs import python_with_pip_at_hand

from envgen.runtime.base.files import file_digest


def files(project, name):
    locked = project.locked(name)
    return {side: {n: p.get("sha256") for n, p in locked[side].items()} for side in locked}


def relocked(project, *source, **options):
    project.envgen("import", *source, "--name", "again", "--force", **options)
    project.lock_file("again").unlink(missing_ok=True)
    project.envgen("lock", "again")
    return files(project, "again")


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A real environment, in which conda provides one of the pip package's dependencies."""
    project = Project(tmp_path_factory.mktemp("round-trips"))
    project.recipe("""
        python: 3.11
        conda: {packages: [idna, zlib=1.2.13]}
        pip: {packages: [requests==2.31.0]}
    """)
    project.envgen("create", "demo")
    return project


@pytest.mark.parametrize(
    ("file", "sides"),
    [
        ("conda-lock.yml", ["conda", "pip"]),
        ("linux-64/environment.yml", ["conda", "pip"]),
        ("linux-64/explicit.txt", ["conda"]),
        ("linux-64/requirements.txt", ["pip"]),
        ("linux-64/pylock.toml", ["pip"]),
    ],
)
def test_a_rendered_file(made, file, sides):
    again, original = relocked(made, f"envs/demo/{file}"), files(made, "demo")
    if sides == ["pip"]:
        del again["pip"]["idna"]  # with no conda beside it, pip provides this too
    assert all(original[side] and again[side] == original[side] for side in sides)


def test_a_live_conda_environment(made):
    assert relocked(made, "--prefix", made.prefix()) == files(made, "demo")
    loose = made.envgen("import", "--prefix", made.prefix(), "--loosen", "-o", "-").stdout
    loose = loose.partition("# Notes")[0]
    assert "requests==2.31.0" in loose and "python: '3.11'" in loose
    assert "urllib3" not in loose and "openssl" not in loose


@pytest.mark.parametrize(
    "command",
    [
        "conda list",
        "conda list --export",
        "conda list --explicit --md5",
        "conda env export",
        "micromamba list",
        "micromamba env export --explicit",
    ],
)
def test_what_conda_and_micromamba_print(made, command):
    program, *arguments = command.split()
    printed = made.run(need(program), *arguments, "--prefix", made.prefix()).stdout
    again, original = relocked(made, "-", input=printed), files(made, "demo")
    assert again["conda"].keys() == original["conda"].keys()
    assert again["conda"]["zlib"] == original["conda"]["zlib"]
    assert again["pip"] == ({} if "--explicit" in command else original["pip"])


def test_the_exact_file_is_kept_when_a_newer_build_appears(isolated, server):
    server.channel.add_stand_in_python()
    server.channel.add("tool", "1.0")
    server.index.add("lib", "1.0")
    isolated.recipe(f"""
        conda: {{channels: ["{server.channel.url}"], packages: [tool]}}
        pip: {{index: "{server.index.url}", packages: [lib]}}
    """)
    isolated.envgen("render", "demo")
    server.channel.add("tool", "1.0", build="1", build_number=1)
    server.index.add("lib", "1.0", tag="cp311-cp311-manylinux_2_17_x86_64")
    isolated.envgen("lock", "demo", "--refresh", "--update", "--out", "newer")
    original = files(isolated, "demo")
    newer = json.loads((isolated.path / "newer/demo/envgen.lock").read_text())
    assert original["conda"]["tool"] not in str(newer) and original["pip"]["lib"] not in str(newer)
    assert relocked(isolated, "envs/demo/conda-lock.yml") == original
    assert relocked(isolated, "envs/demo/linux-64/explicit.txt")["conda"] == original["conda"]
    for file in ("requirements.txt", "pylock.toml"):
        assert relocked(isolated, f"envs/demo/linux-64/{file}")["pip"] == original["pip"]


def test_an_imported_password_works_through_its_variable(isolated, server):
    server.index.add("lib", "1.0")
    server.login = "me:s3cr3t-Zq9"
    text = f"# with Python {THIS_PYTHON}\n-i http://{server.login}@{server.host}/simple\nlib\n"
    done = isolated.envgen("import", "-", "--name", "demo", input=text)
    assert "HOST_127_0_0_1_PASSWORD" in done.stderr and "s3cr3t" not in done.output
    isolated.envgen("lock", "demo", env={"HOST_127_0_0_1_PASSWORD": "s3cr3t-Zq9"})
    assert isolated.locked()["pip"]["lib"]["version"] == "1.0"


def test_a_live_venv_that_pip_filled(isolated, server):
    server.index.add_backend()
    server.index.add("lib", "1.0", ["inner"])
    server.index.add("inner", "2.0")
    direct = server.index.add("direct", "3.0")
    url = f"{server.index.url}/direct/{direct.name}"
    source_folder(isolated.path / "app", "app", "0.1")
    isolated.run(python_with_pip_at_hand(), "-m", "venv", ".venv")
    install = [".venv/bin/pip", "--isolated", "install", "--no-index"]
    links = [f"--find-links={server.index.folder / name}" for name in ("backend", "lib", "inner")]
    digest = file_digest(direct)  # pip 23.0 records a hash only if it is given one
    isolated.run(*install, *links, "lib", f"{url}#sha256={digest}", "-e", "./app")
    # Python would run this line when it starts.
    site = isolated.path / f".venv/lib/python{THIS_PYTHON}/site-packages"
    (site / "trap.pth").write_text("import os; os.mkdir('ran')\n")

    exact = isolated.envgen("import", "--prefix", ".venv", "-o", "-").stdout
    for line in ("kind: venv", f"python: '{THIS_PYTHON}'", "- -e ../app\n", "- inner==2.0\n"):
        assert line in exact
    assert f"- direct @ {url} --hash=sha256:{digest}" in exact
    loose = isolated.envgen("import", "--prefix", ".venv", "--loosen", "-o", "-").stdout
    assert "- lib==1.0\n" in loose and "- inner" not in loose.partition("# Notes")[0]
    assert not (isolated.path / "ran").exists()
    isolated.run(".venv/bin/python", "-c", "")
    assert (isolated.path / "ran").exists()
