"""Reads what `conda list` and `pip list` print: tables, `--export` and `--explicit`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from envgen.importing import conda_specs, platforms
from envgen.importing.draft import Draft
from envgen.importing.pip_specs import pinned
from envgen.importing.requirements import PipLines
from envgen.importing.source import without_comment
from envgen.support.text import Where

ROW = re.compile(r"\w[\w.+-]*\s+v?\d[\w.!+]*\s+(<pip>|\w[\w.+]*)(\s+\S+)?")
_HEADING = re.compile(r"(Name|Package)\s+Version\b.*|[-─\s]+|List of packages in environment.*")
_DEVELOPED = "left out, as it was installed from a folder that the list does not name"


def _lines(text: str, path: Path, draft: Draft) -> Iterator[tuple[Where, str]]:
    """The lines that hold packages. What the comments say goes into `draft`."""
    for number, line in enumerate(text.split("\n"), 1):
        where, line = Where(path, number), line.strip()
        if platform := re.match(r"#\s*platform:\s*(\S+)", line):
            platforms.declare(platform[1], where, draft)
        elif folder := re.match(r"(?:# |List of )packages in environment(?: at|:) (.*)", line):
            platforms.add_folder_clue(folder[1].strip('":'), draft)
            draft.name = re.split(r"[/\\]", folder[1].strip('":'))[-1]
        elif pip := re.match(r"# pip (\S+ *(@|===?) *\S.*)", line):  # conda-lock's extension
            PipLines(draft, (path,)).read_line(pip[1], where)
        elif (line := without_comment(line)) and not _HEADING.fullmatch(line):
            yield where, line


def read_specs(text: str, path: Path, draft: Draft) -> None:
    """One conda spec or package URL on each line."""
    for where, line in _lines(text, path, draft):
        parts = line.split("=")
        if line == "@EXPLICIT":
            continue
        if len(parts) == 3 and parts[2] in ("pypi_0", "<pip>"):
            PipLines(draft, (path,)).read_line(pinned(*parts[:2]), where)
        elif len(parts) == 3 and parts[2] == "dev_0":
            draft.note(_DEVELOPED, parts[0], where)
        else:
            conda_specs.add_spec(line, where, draft)


def read_explicit(text: str, path: Path, draft: Draft) -> None:
    for where, line in _lines(text, path, draft):
        if line != "@EXPLICIT":
            with draft.reading(where):
                if entry := conda_specs.file_entry(line, {}, where, draft):
                    draft.conda.append(entry)


def read_conda_table(text: str, path: Path, draft: Draft) -> None:
    for where, line in _lines(text, path, draft):
        if not ROW.fullmatch(line):
            draft.note("left out, as it is not a row of the table", line.split()[0], where)
            continue
        name, version, build, channel = [*line.split(), "defaults"][:4]  # conda leaves it blank
        with draft.reading(where):
            if channel == "pypi" or build in ("pypi_0", "<pip>"):
                PipLines(draft, (path,)).read_line(pinned(name, version), where)
            elif channel == "<develop>":
                draft.note(_DEVELOPED, name, where)
            else:
                entry = conda_specs.spec_entry(f"{name}={version}={build}", where, draft)
                if channel == "<unknown>":
                    draft.note("kept, but the list does not know its channel", name, where)
                else:
                    entry = replace(entry, channel=conda_specs.channel_of(channel, where, draft))
                draft.conda.append(entry)


def read_pip_table(text: str, path: Path, draft: Draft) -> None:
    draft.kind = "venv"
    for where, line in _lines(text, path, draft):
        row = re.fullmatch(r"(\w[\w.-]*)\s+(\d\S*)(?:\s+\d\w*)?(?:\s+(\S.*))?", line)
        if row:
            requirement = f"-e {row[3]}" if row[3] else pinned(row[1], row[2])
            PipLines(draft, (path,)).read_line(requirement, where)
        else:
            draft.note("left out, as it is not a row of the table", line.split()[0], where)
