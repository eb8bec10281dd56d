"""Runs scripts in real shells, and records the variables that a child sees along the way."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from envgen.recipe.load import parse_recipe
from envgen.rendering.activation import activation_files
from envgen.rendering.templating import Templates, quoted
from harness.tools import need

LOOK = object()  # as a step: record the variables here
BASE = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}


@dataclass(frozen=True)
class Shell:
    name: str
    extension: str
    flags: tuple
    strict: str  # the line that makes any error fatal

    def source(self, path):
        """For a path that needs no more than single quotes."""
        return f"{'source' if self.extension in ('fish', 'csh') else '.'} '{path}'"

    def export(self, name, text):
        """`text` is in double quotes, and may name variables as $NAME."""
        if self.extension == "ps1":
            return f'$env:{name} = "{text}"'.replace(f"${name}", f"${{env:{name}}}")
        if self.extension == "csh":
            return f'setenv {name} "{text}"'.replace(f"${name}", f"${{{name}}}")
        if self.extension == "fish":
            return f'set -gx {name} "{text}"'
        return f'export {name}="{text}"'.replace(f"${name}", f"${{{name}}}")

    def holds_emoji(self):
        """conda-forge's tcsh cuts short even a variable that it only inherits."""
        (seen,) = self.run("/", LOOK, env={"SAMPLE": "😀"})
        return seen["SAMPLE"] == "😀"

    def run(self, cwd, *steps, env=None, strict=True, stderr=""):
        """The variables at each LOOK. The shell must reach the end, and print only `stderr`."""
        with tempfile.TemporaryDirectory() as temporary:
            looks = [Path(temporary, str(index)) for index in range(steps.count(LOOK))]
            files = iter(looks)
            lines = [f"/usr/bin/env -0 > {next(files)}" if s is LOOK else s for s in steps]
            script = Path(temporary, f"script.{self.extension}")
            script.write_text("\n".join([self.strict * strict, *lines, "echo end", ""]), "utf-8")
            done = subprocess.run(
                [need(self.name), *self.flags, script],
                env={**BASE, "HOME": temporary, **_QUIET_PWSH, **(env or {})},
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=120,
            )
            assert (done.returncode, done.stdout) == (0, "end\n"), done.stdout + done.stderr
            assert stderr in done.stderr if stderr else not done.stderr, done.stderr
            return [_variables(look.read_bytes()) for look in looks]


_QUIET_PWSH = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
SHELLS = {
    shell.name: shell
    for shell in (
        Shell("dash", "sh", (), "set -eu"),
        Shell("bash", "sh", (), "set -euo pipefail"),
        Shell("zsh", "sh", ("-f",), "set -eu"),
        Shell("fish", "fish", ("--no-config",), ""),
        Shell("tcsh", "csh", ("-f",), ""),
        Shell(
            "pwsh",
            "ps1",
            ("-NoProfile", "-File"),
            "Set-StrictMode -Version Latest; $ErrorActionPreference = 'Stop'",
        ),
    )
}


def _variables(listing):
    pairs = (os.fsdecode(item).partition("=") for item in listing.split(b"\0")[:-1])
    return {name: value for name, _, value in pairs if name != "_"}


def visible(variables):
    """Without what the scripts keep for themselves."""
    return {name: value for name, value in variables.items() if not name.startswith("_ENVGEN")}


def recipe_text(env=None, paths=None, platform="linux-64", kind="conda"):
    def mapping(items, write):
        return "{" + ", ".join(f"{quoted(key)}: {write(items[key])}" for key in items or {}) + "}"

    lists = mapping(paths, lambda entries: "[" + ", ".join(map(quoted, entries)) + "]")
    return f"kind: {kind}\nplatforms: [{platform}]\nenv: {mapping(env, quoted)}\npaths: {lists}\n"


def render_scripts(folder, text, name="demo"):
    """Write a recipe's activation scripts alone, with no lock."""
    (variant,) = parse_recipe(text, folder / f"{name}.yaml").variants.values()
    for file, script in activation_files(variant, Templates()).items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        newline = "\r\n" if file.endswith((".bat", ".ps1")) else "\n"
        (folder / file).write_text(script, "utf-8", newline=newline)
    return folder
