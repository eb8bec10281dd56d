"""Reads pasted `conda create`, `conda install`, `pip install` and `export` lines. It runs none."""

import os
import re
from pathlib import Path
from typing import TypeVar

from envgen.importing import conda_specs, listings, platforms, requirements, source, words
from envgen.importing.draft import CondaEntry, Draft, PipEntry
from envgen.importing.variables import add_variable
from envgen.support.text import Where

PROMPT = re.compile(
    r"(?:\([\w./-]+\) ?)?"
    r"(?:\[?[\w.-]+@[\w.-]+[^$#%]{0,200}[$#%] ?|(?:PS )?[A-Z]:\\[^>]{0,200}> ?|[$%>❯](?: |$))"
)
_CONDA = r"(?:\S{0,200}[/\\])?(?:conda|mamba|micromamba)(?:\.exe)?"
_PYTHON = r"(?:\S{0,200}[/\\])?(?:python|py)([\d.]*)(?:\.exe)?"
_PIP = rf"(?:(?:\S{{0,200}}[/\\])?pip[\d.]*(?:\.exe)?|uv pip|{_PYTHON}(?: -[\d.]+)? -m pip)"
_LEAD = r"(?:[!%]|(?:RUN|sudo|call) )*"
# What marks a text as commands.
COMMAND = re.compile(
    rf"(?:^|&& |; ){_LEAD}(?:\w+=\S* ){{0,20}}(?:{_CONDA} (?:create|install)\b|{_PIP} install\b|export \w+=)"
)
_CONDA_VALUED = words.word_set(
    """-n --name -p --prefix -c --channel -f --file --platform --subdir --solver --clone -r
    --root-prefix --repodata-fn --revision"""
)
_CONDA_IDLE = words.word_set(
    """-y --yes -q --quiet -v --verbose -qy -yq --strict-channel-priority --solver -r
    --root-prefix --no-default-packages"""
)
_REDIRECTION = re.compile(r"[\d&]?>[>&]?|<")
_Entry = TypeVar("_Entry", CondaEntry, PipEntry)


def read(text: str, path: Path, draft: Draft) -> None:
    reader = _Reader(path, draft)
    for number, line in words.joined_lines(text, "\\^`"):
        where = Where(path, number)
        if prompt := PROMPT.match(line):
            line = line[prompt.end() :].strip()
        if assignment := re.fullmatch(r'(?i:set) "?(\w+)=(.*?)"?', line):  # cmd quotes nothing
            add_variable(assignment[1], assignment[2], where, draft, expands=True)
            continue
        try:
            commands = words.split_commands(re.sub(f"^{_LEAD}", "", line))
        except ValueError as error:
            if COMMAND.search(line):
                draft.problems.add(where, "", str(error))
            commands = [line.split()]
        for command in commands:
            with draft.reading(where):
                reader.command(command, where)
    draft.conda, draft.pip = _latest(draft.conda, draft), _latest(draft.pip, draft)
    if not draft.conda and not draft.channels:
        draft.kind = "venv"
    if len(reader.indexes) > 1:
        # Each index applied to one command, but a recipe's `index` applies to every package.
        draft.extra_indexes += [index for index in reader.indexes if index]
    else:
        draft.index = next(iter(reader.indexes), None)


class _Reader:
    def __init__(self, path: Path, draft: Draft) -> None:
        self.draft = draft
        self.path = path
        self.folder = Path()  # where `cd` has led, from the file's own folder
        self.indexes: dict[str | Path | None, None] = {}  # of each pip command

    def command(self, command: list[str], where: Where) -> None:
        draft = self.draft
        command = self.without_wrapping(command, where)
        line = " ".join(command)
        if not command or re.match(rf"({_CONDA}|source|\.) (\S*(de)?activate\b|init\b)", line):
            return
        if command[0] == "export" or re.match(rf"{_CONDA} env config vars set ", line):
            for word in command:
                name, equals, value = word.partition("=")
                if equals:
                    add_variable(words.plain(name), value, where, draft, expands=True)
        elif powershell := re.fullmatch(r"\$env:(\w+) ?= ?(.*)", line, re.I):
            add_variable(powershell[1], powershell[2], where, draft, expands=True)
        elif re.match(rf"{_CONDA} (create|install)\b", line):
            self.conda(command[2:], where)
        elif re.match(rf"{_CONDA} config (--env )?--(add|prepend|append) channels \S+$", line):
            count = len(draft.channels)
            conda_specs.add_channel(words.plain(command[-1]), where, draft)
            if "--append" not in command:
                draft.channels[:] = draft.channels[count:] + draft.channels[:count]
        elif pip := re.match(rf"{_PIP} install\b", line):
            self.pip(command[len(pip[0].split()) :], where)
        elif venv := re.match(rf"{_PYTHON} -m venv\b", line):
            draft.python = venv[1] if re.fullmatch(r"3\.[0-9]+", venv[1]) else None
        elif command[0] == "cd" and len(command) == 2 and not re.search(r"[~$`]", command[1]):
            self.folder /= words.plain(command[1])
        else:
            # Only its name is repeated: the arguments may hold a password.
            is_packaging = re.fullmatch(rf"{_CONDA}|{_PIP}", command[0])
            name = words.plain(" ".join(command[: 2 if is_packaging else 1])).partition("=")[0]
            draft.note("left out; a command that must run goes in hooks.post-create", name, where)

    def without_wrapping(self, command: list[str], where: Where) -> list[str]:
        """The command without `sudo`, leading assignments and redirections."""
        start = 0
        for word in command[:-1]:
            if assignment := re.match(r"(\w+)=", word):
                self.draft.note("left out, as it was set for one command", assignment[1], where)
            elif word != "sudo":
                break
            start += 1
        ends = (index for index, word in enumerate(command) if _REDIRECTION.match(word))
        end = next(ends, len(command))
        if re.match(r"[<>]=?\s*\d", " ".join(command[end : end + 2])):
            raise ValueError("a shell reads '<' and '>' as files; put the whole spec in quotes")
        return [word for word in command[start:end] if word != "&"]

    def is_computed(self, word: str, where: Where) -> bool:
        computed = "`" in word or "$(" in word or ("$" in word and "://" not in word)
        if computed:
            self.draft.note("left out, as only a shell can say what it stands for", word, where)
        return computed

    def local(self, word: str) -> str:
        """A relative path as seen from the file, and no longer from where `cd` led."""
        if self.folder == Path() or "://" in word:
            return word
        return os.path.join(self.path.parent, self.folder, word)

    def conda(self, arguments: list[str], where: Where) -> None:
        draft = self.draft
        for option, value in words.split_options(arguments, _CONDA_VALUED):
            if self.is_computed(value, where):
                continue
            if not option:
                conda_specs.add_spec(value, where, draft)
            elif option in ("-c", "--channel"):
                conda_specs.add_channel(value, where, draft)
            elif option in ("-n", "--name", "-p", "--prefix"):
                name = re.split(r"[/\\]", value.rstrip("/\\"))[-1]
                if draft.name not in (None, name):
                    draft.note("another environment, merged into this recipe", name, where)
                draft.name = draft.name or name
            elif option == "--override-channels":
                draft.has_defaults = False
            elif option in ("--platform", "--subdir"):
                platforms.declare(value, where, draft)
            elif option in ("-f", "--file") and value.endswith((".yml", ".yaml")):
                draft.note("left out; import that file by itself", value, where)
            elif option in ("-f", "--file"):
                if found := source.include(self.local(value), where, (self.path,), "conda", draft):
                    listings.read_specs(found[1], found[0], draft)
            elif option not in _CONDA_IDLE:
                draft.note(requirements.NO_PLACE, option, where)

    def pip(self, arguments: list[str], where: Where) -> None:
        draft = self.draft
        lines = requirements.PipLines(draft, (self.path,))
        for option, value in words.split_options(arguments, requirements.VALUED_OPTIONS):
            if self.is_computed(value, where):
                continue
            is_path = option in ("-r", "--requirement", "-c", "--constraint", "-e", "--editable")
            is_path = is_path or bool(re.match(r"\.|[\w./-]+(/|\.whl$)", value))
            lines.add_option(option, self.local(value) if is_path else value, where)
        self.indexes[draft.index], draft.index = None, None


def _latest(entries: list[_Entry], draft: Draft) -> list[_Entry]:
    """A later line that gives a version replaces what an earlier one installed."""
    last = {entry.name: entry.where for entry in entries if _has_version(entry)}
    kept = []
    for entry in entries:
        if _has_version(entry) and entry.where != last[entry.name]:
            draft.note("replaced by a later line", entry.name, entry.where)
        else:
            kept.append(entry)
    return kept


def _has_version(entry: CondaEntry | PipEntry) -> bool:
    if isinstance(entry, CondaEntry):
        return bool(entry.version)
    return bool(entry.spec.specifier or entry.spec.location) and not entry.spec.marker
