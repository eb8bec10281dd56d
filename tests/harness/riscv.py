"""A riscv64 Debian with Python, run by qemu's user-mode emulator. Both are unpacked into .tools/."""

import shutil
import subprocess
import zipfile

from envgen.runtime.base.folder_locks import exclusive
from harness.tools import TOOLS, missing, need

HOME = TOOLS / "riscv"
ROOT = HOME / "root"
QEMU = HOME / "qemu-riscv64-static"
PYTHON_VERSION = "3.13"
PYTHON = ROOT / "usr" / "bin" / "python3"
_SUITE = "trixie"  # the first release of Debian with riscv64
_PACKAGES = "python3,python3-pip,python3-venv,libpython3-dev,python3-numpy,libatomic1,libstdc++6"
_LIBRARIES = ROOT / "usr" / "lib" / "riscv64-linux-gnu"


def launcher():
    """The command that runs a riscv64 program. The first call downloads what it needs."""
    with exclusive(HOME, print):
        if not (HOME / "complete").exists():
            shutil.rmtree(HOME, ignore_errors=True)
            HOME.mkdir(parents=True)
            _unpack_qemu()
            _unpack_debian()
            (HOME / "complete").touch()
    return [str(QEMU), "-L", str(ROOT)]


def _run(*command):
    done = subprocess.run(command, cwd=HOME, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _unpack_qemu():
    """Installing the package would register it with the kernel, for the whole machine."""
    need("mmdebstrap")
    _mirror()
    _run("apt-get", "download", "qemu-user-static")
    (package,) = HOME.glob("*.deb")
    _run("dpkg-deb", "-x", package, "unpacked")
    shutil.copy2(HOME / "unpacked" / "usr" / "bin" / QEMU.name, QEMU)
    shutil.rmtree(HOME / "unpacked")
    package.unlink()


def _mirror():
    listed = _run(need("apt-get"), "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
    return listed.split()[0] if listed.strip() else missing("a Debian mirror in apt's lists")


def _unpack_debian():
    _run(
        need("mmdebstrap"),
        "--variant=extract",
        "--mode=chrootless",
        "--arch=riscv64",
        f"--include={_PACKAGES}",
        _SUITE,
        ROOT,
        _mirror(),
    )
    # No package's scripts have run, so make the links that they would.
    if not (ROOT / "lib").exists():
        (ROOT / "lib").symlink_to("usr/lib")
    for name in ("blas", "lapack"):
        (_LIBRARIES / f"lib{name}.so.3").symlink_to(f"{name}/lib{name}.so.3")


def numpy_wheel(folder):
    """Debian's riscv64 NumPy as a wheel: the index has none, and compiling it takes too long."""
    installed = ROOT / "usr" / "lib" / "python3" / "dist-packages"
    (info,) = installed.glob("numpy-*.dist-info")
    tag = "cp{0}-cp{0}-linux_riscv64".format(PYTHON_VERSION.replace(".", ""))
    files = [path for path in (installed / "numpy").rglob("*") if path.is_file()]
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{info.stem}-{tag}.whl", "w") as wheel:
        for path in [*files, info / "METADATA"]:
            if not {"tests", "__pycache__"} & set(path.relative_to(installed).parts):
                wheel.write(path, path.relative_to(installed))
        wheel.writestr(
            f"{info.name}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        listed = [*wheel.namelist(), f"{info.name}/RECORD"]
        wheel.writestr(f"{info.name}/RECORD", "".join(f"{name},,\n" for name in listed))
    return info.stem.partition("-")[2]
