"""Which variables a recipe may set: only those that every shell of the platform can hold exactly."""

import re
from collections.abc import Iterator, Mapping, Sequence

from envgen.support.text import Where
from envgen.support.yamltree import Text

# Each is read-only, a number or an array in some shell, or changes by itself.
_SHELLS_OWN = re.compile(
    r"""_ | PWD | OLDPWD | SHLVL | IFS | E?[UG]ID | PPID | S?RANDOM | LINENO | SECONDS | OPTIND
    # bash
    | BASH(OPTS|PID|_(ALIASES|ARG[CV]0?|CMDS|COMMAND|COMPAT|LINENO|SOURCE|SUBSHELL|VERSINFO|XTRACEFD))
    | DIRSTACK | EPOCH(REALTIME|SECONDS) | FUNCNAME | GROUPS | HISTCMD | PIPESTATUS | SHELLOPTS
    # zsh
    | ARGC | ARGV0 | COLUMNS | ERRNO | FUNCNEST | HISTCHARS | HISTSIZE | KEYBOARD_HACK | KEYTIMEOUT
    | LINES | LISTMAX | MAILCHECK | MODULE_PATH | SAVEHIST | TRY_BLOCK_\w+ | TTYIDLE | USERNAME
    | ZSH_EVAL_CONTEXT | ZSH_SUBSHELL | zsh_\w+ | (cd|f|mail|man|module_)?path
    | (dis_)?([gs]?aliases|builtins|functions|functions_source|patchars|reswords)
    | argv | commands | dirstack | fignore | func(filetrace|sourcetrace|stack|trace) | histchars
    | history | historywords | job(dirs|states|texts) | keymaps | modules | nameddirs | options
    | parameters | pipestatus | psvar | signals | status | termcap | terminfo | userdirs
    | usergroups | watch | widgets
    # fish
    | FISH_VERSION | fish_\w+ | hostname | status_generation | umask | version""",
    re.VERBOSE,
)
_ACTIVATIONS_OWN = re.compile(r"_ENVGEN\w*|CONDA_PREFIX|CONDA_SHLVL|VIRTUAL_ENV", re.IGNORECASE)
_CMDS_OWN = frozenset(
    {"CD", "CMDCMDLINE", "CMDEXTVERSION", "COMSPEC", "DATE", "ERRORLEVEL", "RANDOM", "SYSTEMROOT", "TIME"}
)  # fmt: skip

# cmd's line holds 8,191 characters, and an escape doubles one. Linux allows a variable 128 KiB.
_LONGEST_ON_WINDOWS = 3500
_LONGEST = 100_000

Fault = tuple[Where, str, str]  # the place, the key and why


def variable_name(text: Text) -> Text:
    if _SHELLS_OWN.fullmatch(text) or _ACTIVATIONS_OWN.fullmatch(text):
        raise ValueError(f"'{text}' belongs to a shell or to activation; choose another name")
    return text


def faults(
    env: Mapping[Text, Text], paths: Mapping[Text, Sequence[Text]], platform: str
) -> Iterator[Fault]:
    """Each name or value that could not arrive exactly on `platform`."""
    windows = platform.startswith("win-")
    if windows:
        yield from _windows_names(env, paths)
    for name, value in env.items():
        if name in ("PATH", "CDPATH") or name in paths:  # fish rewrites those two
            yield name.where, f"env.{name}", "set a path list under `paths` only"
        elif windows and not value:
            yield value.where, f"env.{name}", "cmd cannot hold an empty value"
        elif cause := _text_fault(value, windows):
            yield value.where, f"env.{name}", cause
    for name, entries in paths.items():
        for entry in entries:
            if cause := _entry_fault(entry, windows):
                yield entry.where, f"paths.{name}", cause
        if cause := _text_fault(" ".join(entries), windows):
            yield name.where, f"paths.{name}", cause


def _windows_names(env: Mapping[Text, Text], paths: Mapping[Text, object]) -> Iterator[Fault]:
    spelling = {"PATH": "PATH"}
    for section, names in (("env", env), ("paths", paths)):
        for name in names:
            first = spelling.setdefault(name.upper(), name)
            if name.upper() in _CMDS_OWN:
                yield (
                    name.where,
                    f"{section}.{name}",
                    f"'{name}' belongs to cmd; choose another name",
                )
            elif first != name:
                yield name.where, f"{section}.{name}", f"on Windows this is the same as {first}"


def _text_fault(text: str, windows: bool) -> str | None:
    if re.search("[\ud800-\udfff]", text):
        return "half of a surrogate pair is not text; write the character itself"
    if windows and re.search("[\n\r\x1a]", text):
        return "cmd cannot hold a line break or Ctrl-Z"
    longest = _LONGEST_ON_WINDOWS if windows else _LONGEST
    if len(text.encode()) > longest:
        return f"longer than {longest} bytes; keep it in a file"
    return None


def _entry_fault(entry: str, windows: bool) -> str | None:
    separator = ";" if windows else ":"
    if not entry or any(char in entry for char in (separator, "\n", "\r")):
        return f"give one folder for each entry, with no '{separator}' or line break"
    if windows and re.search(r'^=|["<>|]', entry):
        return "a Windows folder has no '\"', '<', '>' or '|', and cmd drops a leading '='"
    return None
