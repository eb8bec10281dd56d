"""The two ways to install a lock: `envgen create`, and the rendered install script."""

from harness.tools import TOOLS, need
from harness.venvs import python_with_pip_at_hand

ROUTES = ("create", "script")


def install(project, route, *flags, installer="micromamba", **options):
    """Bring the prefix of `demo` up to date with its recipe."""
    if route == "create":
        return project.envgen("create", "demo", *flags, **options)
    project.envgen("render", "demo")
    env = {"PYTHON": python_with_pip_at_hand()}
    if (project.output() / "explicit.txt").exists():
        env |= {
            "MAMBA_EXE": need(installer),
            "MAMBA_ROOT_PREFIX": str(TOOLS / "mamba"),
            "CONDA_PKGS_DIRS": str(TOOLS / "mamba" / "pkgs"),
            "CONDA_REGISTER_ENVS": "false",
        }
    return project.run(
        project.output() / "install.sh", project.prefix(), *flags, env=env, **options
    )
