"""Which variables a recipe may set: only those that every shell of the platform can hold exactly."""

from collections.abc import Iterator, Mapping, Sequence

from envgen.support.text import Where
from envgen.support.yamltree import Text

# A shell or the activation itself owns these.
_RESERVED = frozenset(
    {"_", "PWD", "OLDPWD", "SHLVL", "IFS", "UID", "EUID", "PPID", "RANDOM", "LINENO", "SECONDS"}
    | {"CONDA_PREFIX", "VIRTUAL_ENV", "status", "path"}
)


def variable_name(text: Text) -> Text:
    if text in _RESERVED or text.upper().startswith("_ENVGEN"):
        raise ValueError(f"'{text}' belongs to the shell or to activation; choose another name")
    return text


def faults(
    env: Mapping[Text, Text], paths: Mapping[Text, Sequence[Text]], platform: str
) -> Iterator[tuple[Where, str, str]]:
    """Each value that could not arrive exactly on `platform`: its place, its key and why."""
    windows = platform.startswith("win-")
    separator = ";" if windows else ":"
    for name, value in env.items():
        key = f"env.{name}"
        if name == "PATH" or name in paths:
            yield name.where, key, "set a path list under `paths` only"
        if windows and (not value or "\n" in value or "\r" in value):
            yield value.where, key, "cmd cannot hold an empty value or a line break"
    for name, entries in paths.items():
        for entry in entries:
            if not entry or separator in entry or "\n" in entry:
                cause = f"give one folder for each entry, with no '{separator}' or line break"
                yield entry.where, f"paths.{name}", cause
