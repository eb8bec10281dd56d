"""A pack: a rendered folder that also holds every package, and a checksum of each file."""

from pathlib import Path

from ..base.errors import EnvgenError
from ..base.files import file_digest

SUMS_NAME = "SHA256SUMS"
PACKED = "packages"


def is_pack(folder: Path) -> bool:
    return (folder / PACKED).is_dir()


def verify_pack(folder: Path) -> None:
    sums = folder / SUMS_NAME
    if not sums.is_file():
        raise EnvgenError(f"{SUMS_NAME} is missing", "unpack the archive again")
    faults = []
    for line in sums.read_text("utf-8").splitlines():
        sha256, _, name = line.partition("  ")
        if not (folder / name).is_file():
            faults.append(f"{name} is missing")
        elif file_digest(folder / name) != sha256:
            faults.append(f"{name} is altered")
    if faults:
        raise EnvgenError(
            "\n  ".join(["the pack is damaged, so nothing was installed:", *faults]),
            "copy and unpack the archive again",
        )
