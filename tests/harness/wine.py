"""A Windows machine emulated by Wine, with conda-forge's Python and Intel's OpenCL runtime.

wine = Wine()
project.env.update(wine.env)
wine.batch(project, folder / "install.bat", "env", env={"PYTHON": windows_path(wine.python())})
"""

import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from uv import find_uv_bin

from envgen.runtime.base.files import cache_dir
from envgen.runtime.base.folder_locks import exclusive
from harness.tools import missing, need

OPENCL_RUNTIME = "intel-opencl-rt==2026.2.1"
_ADDR_NO_RANDOMIZE = 0x40000
_IDLE_SECONDS = 20  # then the Wine server ends by itself


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """Set up once, in the tests' cache. Needs the network the first time.

    Wine's cmd reads text in its locale's code page whatever `chcp` says. So the locale is one
    whose Windows code page is UTF-8; pass `env=wine.plain_locale` for code page 437.
    """

    def __init__(self):
        self.program = need("wine")
        # Debian's Wine has no preloader, so a randomly placed heap now and then takes an address
        # that Windows needs, and that process fails to start. Children inherit this setting.
        ctypes.CDLL(None).personality(_ADDR_NO_RANDOMIZE)
        self.home = cache_dir() / "wine"
        self.plain_locale = {"LC_ALL": "C.UTF-8"}
        self.env = {
            "WINEPREFIX": str(self.home / "machine"),
            "WINEDEBUG": "-all",
            # Wine's own OpenCL.dll lacks the 2.x calls, and its debugger would wait for a click.
            "WINEDLLOVERRIDES": "winedbg.exe,winemenubuilder.exe,mscoree,mshtml=d;opencl,ucrtbase=n,b",
            "LOCPATH": str(self.home / "locales"),
            "LC_ALL": "hi_IN.UTF-8",
        }
        self._once("locales", self._make_locales)
        self._once("machine", self._make_machine)
        self.wake()

    def python(self, version="3.10"):
        """python.exe, as a path on the host."""

        def install(folder):
            create = [need("micromamba"), "create", "-qy", "--no-rc", "-r", self.home / "mamba"]
            wanted = ["--platform", "win-64", "-c", "conda-forge", f"python={version}"]
            self._run(*create, "-p", folder, *wanted)
            # From Linux, pure Python packages land in lib/, which would hide Lib/ from Wine.
            shutil.rmtree(folder / "lib", ignore_errors=True)

        return self._once(f"python-{version}", install) / "python.exe"

    def wake(self):
        """Start Wine's services apart from our pipes, which they would hold open for seconds."""
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        env = {**os.environ, **self.env}
        if subprocess.call([need("wineserver"), f"-p{_IDLE_SECONDS}"], env=env, **quiet) == 0:
            subprocess.call([self.program, "cmd", "/c", "rem"], env=env, timeout=300, **quiet)

    def run(self, project, *command, env=None, **options):
        """As `project.run`, for a Windows program."""
        self.wake()
        options.setdefault("timeout", 600)  # only to end a hang: other workers share the cores
        return project.run(self.program, *command, env={**self.env, **(env or {})}, **options)

    def batch(self, project, file, *arguments, **options):
        """Run a batch file as a user's own script would. A Path is given in Windows form."""
        words = [
            windows_path(word) if isinstance(word, Path) else word for word in (file, *arguments)
        ]
        call = " ".join(word if word.startswith("--") else f'"{word}"' for word in words)
        return self.cmd(project, call, **options)  # Wine's `call` would turn any failure into 1

    def cmd(self, project, *lines, **options):
        """Run lines of a batch file. Wine's `&&` and `||` ignore exit codes."""
        with tempfile.TemporaryDirectory() as temporary:
            script = Path(temporary, "script.bat")
            script.write_text("\n".join(["@echo off", *lines, ""]), "utf-8", newline="\r\n")
            return self.run(project, "cmd", "/c", windows_path(script), **options)

    def _once(self, name, make):
        folder, done = self.home / name, self.home / f"{name}.done"
        with exclusive(folder, print):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)
                self.home.mkdir(parents=True, exist_ok=True)
                make(folder)
                done.touch()
        return folder

    def _run(self, *command):
        subprocess.run(command, env={**os.environ, **self.env}, check=True, timeout=600)

    def _make_locales(self, folder):
        source = Path("/usr/lib/locale/C.utf8")
        if not source.is_dir():
            missing(source)
        folder.mkdir()
        for name in ("hi_IN.UTF-8", "C.UTF-8"):  # Wine goes by the name alone
            (folder / name).symlink_to(source)

    def _make_machine(self, folder):
        folder.mkdir()
        self.wake()
        intel = folder / "drive_c" / "intel"
        wheels = ["--python-platform", "windows", "--only-binary", ":all:", OPENCL_RUNTIME]
        install = [find_uv_bin(), "pip", "install", "-q", "--python", sys.executable]
        self._run(*install, "--target", intel, *wheels)
        # As a driver's installer does: the loader in System32, and the driver in the registry.
        loader = folder / "drive_c" / "windows" / "system32" / "opencl.dll"
        loader.unlink()
        shutil.copy(intel / "Library" / "bin" / "OpenCL.dll", loader)
        vendors, driver = (
            r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors",
            r"C:\intel\Library\bin\intelocl64.dll",
        )
        self._run(
            self.program, "reg", "add", vendors, "/v", driver, "/t", "REG_DWORD", "/d", "0", "/f"
        )
