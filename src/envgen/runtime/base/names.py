"""Compares the names and versions of Python distributions, where `packaging` is not at hand."""

from __future__ import annotations

import re

_VERSION = re.compile(
    r"""v? (?: (\d+)! )? (\d+(?:\.\d+)*)
    (?: [-_.]? (alpha|a|beta|b|preview|pre|rc|c) [-_.]? (\d*) )?
    (?: -(\d+) | [-_.]? (post|rev|r) [-_.]? (\d*) )?
    (?: [-_.]? (dev) [-_.]? (\d*) )?
    (?: [+_] ([a-z0-9]+(?:[-_.][a-z0-9]+)*) )?  # old tools wrote the + of a folder's name as _""",
    re.VERBOSE,
)
_PHASES = {"alpha": "a", "beta": "b", "c": "rc", "pre": "rc", "preview": "rc"}


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def requirement_name(line: str) -> str:
    """The normalised name that a requirement starts with."""
    return canonical(re.split(r"[^\w.-]", line.strip())[0])


def same_version(one: str, other: str) -> bool:
    """Whether these are two spellings of one version, by PEP 440."""
    return _parts(one) == _parts(other)


def minor_version(python: str) -> str:
    return ".".join(re.findall(r"\d+", python)[:2])


def _parts(version: str) -> object:
    found = _VERSION.fullmatch(version.strip().lower())
    if not found:
        return version
    epoch, release, phase, pre, bare_post, post_word, post, dev_word, dev, local = found.groups("")
    numbers = [int(number) for number in release.split(".")]
    while numbers and not numbers[-1]:
        numbers.pop()
    return (
        int(epoch or 0),
        numbers,
        phase and (_PHASES.get(phase, phase), int(pre or 0)),
        (bare_post or post_word) and int(bare_post or post or 0),
        dev_word and int(dev or 0),
        [int(word) if word.isdigit() else word for word in re.split(r"[-_.]", local)],
    )
