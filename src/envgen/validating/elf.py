"""Adds to a loader's error what the ELF files say: who needs the thing, and who has it."""

import contextlib
import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from envgen.runtime.model.prefix import LIBRARY_LINKS, Prefix
from envgen.runtime.model.report import FAILED, Diagnosis, Report, Row

_SHOWN = 3


def explain_libraries(report: Report, prefix: Prefix, has_recipe: bool = True) -> Report:
    """With more said in each diagnosis that names a missing library or symbol."""
    explained: dict[Diagnosis, Diagnosis] = {}  # many nodes usually fail in one way

    def enriched(row: Row) -> Row:
        if not row.diagnosis or row.status != FAILED:
            return row
        if row.diagnosis not in explained:
            explained[row.diagnosis] = explain_diagnosis(row.diagnosis, row.log, prefix, has_recipe)
        return replace(row, diagnosis=explained[row.diagnosis])

    return replace(report, checks=tuple(map(enriched, report.checks)))


def explain_diagnosis(
    diagnosis: Diagnosis, log: str, prefix: Prefix, has_recipe: bool = True
) -> Diagnosis:
    if diagnosis.library:
        return _library(diagnosis, diagnosis.library, prefix, has_recipe)
    return _symbol(diagnosis, diagnosis.symbol, log, prefix) if diagnosis.symbol else diagnosis


def _library(diagnosis: Diagnosis, name: str, prefix: Prefix, has_recipe: bool) -> Diagnosis:
    files, fix = _shared_objects(prefix), diagnosis.fix
    users = [file for file in files if name in _needed(file)]
    copies = [file for file in files if file.name == name and file.exists()]
    stem = name.partition(".so")[0] + ".so."
    others = [file for file in files if file.name.startswith(stem)]
    facts = [f"it is needed by {_listed(users, prefix)}"] if users else []
    if not copies:
        facts.append("the environment does not have it")
        if others:
            facts[-1] += f", only {_listed(others, prefix)}"
        if fix.startswith("add the package"):
            fix = f"add the package that holds {name} to the recipe"
    elif diagnosis.id == "library-damaged":
        facts.append(f"the environment has {_listed(copies, prefix)}")
    elif not has_recipe:
        facts.append(f"the environment has {_listed(copies, prefix)}")
        first = shlex.quote(str(copies[0].parent))
        fix = f"run `export LD_LIBRARY_PATH={first}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}`"
    elif prefix.path / "lib" / name in copies:
        facts.append(f"the environment has {_listed([prefix.path / 'lib' / name], prefix)}")
        fix = f"add `{name}` to `libraries`"
    else:
        facts.append(f"the environment has {_listed(copies, prefix)}")
        folder = copies[0].parent.relative_to(prefix.path).as_posix()
        fix = f'add `LD_LIBRARY_PATH: ["${{prefix}}/{folder}"]` under paths'
    return replace(diagnosis, cause="; ".join([diagnosis.cause, *facts]), fix=fix)


def _symbol(diagnosis: Diagnosis, symbol: str, log: str, prefix: Prefix) -> Diagnosis:
    files = [file for file in _shared_objects(prefix) if not file.is_symlink()]
    defined = {file: _defines(file, symbol) for file in files}
    users = [file for file in files if defined[file] is False]
    users = [
        file for file in users if f"/{file.name}: " in log
    ] or users  # others may have found it
    providers = [file for file in files if defined[file]]
    facts = [f"it is needed by {_listed(users, prefix)}"] if users else []
    facts.append(
        f"it is defined in {_listed(providers, prefix)}"
        if providers
        else "no library in the environment defines it"
    )
    return replace(diagnosis, cause="; ".join([diagnosis.cause, *facts]))


def _shared_objects(prefix: Prefix) -> list[Path]:
    return sorted(
        Path(folder, name)
        for folder, _, names in os.walk(prefix.path)
        for name in names
        if (name.endswith(".so") or ".so." in name) and Path(folder).name != LIBRARY_LINKS
    )


@contextlib.contextmanager
def _elf(file: Path) -> Iterator[Any]:
    """The file, or None where it is a linker script or damaged."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    with contextlib.ExitStack() as stack:
        try:
            elf = ELFFile(stack.enter_context(file.open("rb")))
        except (OSError, ELFError):
            elf = None
        stack.enter_context(contextlib.suppress(ELFError))
        yield elf


def _needed(file: Path) -> list[str]:
    with _elf(file) as elf:
        if elf and not file.is_symlink():
            sections = elf.iter_sections("SHT_DYNAMIC")
            return [tag.needed for section in sections for tag in section.iter_tags("DT_NEEDED")]
    return []


def _defines(file: Path, symbol: str) -> bool | None:
    """False if the file only uses the symbol, and None if it does not know it."""
    with _elf(file) as elf:
        for table in elf.iter_sections("SHT_DYNSYM") if elf else ():
            # Parsing every symbol of every library takes minutes; the names alone take none.
            if symbol.encode() + b"\0" in table.stringtable.data():
                for found in table.iter_symbols():
                    if found.name == symbol:
                        return bool(found["st_shndx"] != "SHN_UNDEF")
    return None


def _listed(files: list[Path], prefix: Prefix) -> str:
    names = []
    for file in files[:_SHOWN]:
        owner = _owner(file, prefix)
        names.append(
            file.relative_to(prefix.path).as_posix() + (f" (from {owner})" if owner else "")
        )
    return ", ".join(names) + (f" and {len(files) - _SHOWN} more" if len(files) > _SHOWN else "")


def _owner(file: Path, prefix: Prefix) -> str | None:
    site = prefix.site_packages
    with contextlib.suppress(OSError):
        quoted = os.fsencode(f'"{file.relative_to(prefix.path).as_posix()}"')
        for record in prefix.path.glob("conda-meta/*.json"):
            if quoted in record.read_bytes():
                return " ".join(record.stem.rsplit("-", 2)[:2])
        line = os.fsencode(f"\n{Path(os.path.relpath(file, site)).as_posix()},")
        for record in site.glob("*.dist-info/RECORD"):
            if line in b"\n" + record.read_bytes():
                return record.parent.stem.replace("-", " ")
    return None
