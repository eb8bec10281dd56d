"""Diagnoses a log from anywhere."""

import sys
from pathlib import Path
from typing import Any

from envgen.runtime.base.errors import InputError
from envgen.runtime.base.secrets import redact, register_environment
from envgen.runtime.checks.report import printable
from envgen.runtime.diagnosis.matching import diagnose, relevant_end
from envgen.runtime.machine.host import host_platform
from envgen.runtime.model.key import VariantKey
from envgen.support.text import MAX_FILE_BYTES, decode, shown
from envgen.validating.elf import explain_diagnosis
from envgen.workspace import Workspace


def explain_log(path: Path, workspace: Workspace | None) -> dict[str, Any]:
    """`diagnosis` is None where no signature matches; `log` is the relevant end."""
    register_environment()
    text = redact(_read_log(path))
    diagnosis = diagnose(text, _packages(workspace) if workspace else None)
    if diagnosis and workspace and workspace.prefix.path.is_dir():
        explain_diagnosis(diagnosis, text, workspace.prefix)
    return {"diagnosis": diagnosis, "log": printable(relevant_end(text))}


def worded(found: dict[str, Any]) -> str:
    if found["diagnosis"]:
        return "\n".join(f"{key}: {found['diagnosis'][key]}" for key in ("id", "cause", "fix"))
    if not found["log"]:
        return "The log is empty."
    quoted = (f"| {line}" for line in found["log"].splitlines())
    return "\n".join(["No known signature matches. The log ends:", *quoted])


def _read_log(path: Path) -> str:
    """Unlike a recipe, a log may be of any length and may mix encodings. Its end is what counts."""
    data = b""
    try:
        with open(sys.stdin.fileno() if str(path) == "-" else path, "rb") as file:
            data = end = file.read(MAX_FILE_BYTES)
            while block := file.read(MAX_FILE_BYTES):
                data, end = end + block, block
    except OSError as error:
        raise InputError(f"cannot read {shown(path)}: {error.strerror}") from None
    try:
        return decode(data, path)
    except InputError:
        return "\n".join(map(_decode_line, data.splitlines()))


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace")


def _packages(workspace: Workspace) -> dict[str, Any]:
    """The part of a plan that a fix is fitted to: from the lock, or else from the recipe."""
    variants, lock = workspace.recipe.variants, workspace.existing_lock()
    variant = variants.get(VariantKey(host_platform())) or next(iter(variants.values()))
    locked = lock.variants.get(variant.key) if lock else None
    conda = locked.conda if locked else variant.conda.packages
    return {
        "name": variant.name,
        "kind": variant.kind,
        "conda": [package.name for package in conda],
        "pip": variant.pip.packages,
    }
