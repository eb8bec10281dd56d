"""Splits a command line into words. Nothing is expanded or run.

`shlex` does not serve: it forgets which `$` were quoted, and drops the backslashes of Windows paths.
"""

import re

# Stand-ins for the characters that quotes keep from expanding. Input holds no NUL.
_MASKS = {"$": "\0D", "`": "\0B", "~": "\0T", "%": "\0C"}

_PIECE = r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.?"""
_SUBSTITUTION = r"\$\([^()]*\)|`[^`]*`"  # stays one word, whatever it holds
_TOKEN = re.compile(
    rf"""(?P<end>&&|[;|]+)|(?P<comment>#.*)|(?P<word>(?:{_PIECE}|{_SUBSTITUTION}|&(?!&)|[^\s;|&'"\\])+)|['"]"""
)


def split_commands(line: str) -> list[list[str]]:
    """The commands of one line, each as its words."""
    commands: list[list[str]] = [[]]
    for token in _TOKEN.finditer(line):
        if token["word"]:
            commands[-1].append(re.sub(_PIECE, _unquoted, token["word"]))
        elif token["end"]:
            commands.append([])
        elif not token["comment"]:
            raise ValueError("a quote is not closed")
    return [words for words in commands if words]


def _unquoted(match: re.Match[str]) -> str:
    piece = match[0]
    if piece[0] == "'":
        return _literal(piece[1:-1])
    if piece[0] == '"':
        return re.sub(r'\\(["$`\\])|[~%]', lambda part: _literal(part[0][-1]), piece[1:-1])
    return _literal(piece[1]) if piece[1:] in tuple(" \"'$`\\;&|<>[]()*!#") else piece


def _literal(text: str) -> str:
    return text.translate(str.maketrans(_MASKS))


def plain(word: str) -> str:
    """The word as a program would get it, if nothing in it were expanded."""
    for character, mask in _MASKS.items():
        word = word.replace(mask, character)
    return word


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def split_options(words: list[str], valued: frozenset[str]) -> list[tuple[str, str]]:
    """Pairs of an option and its value. A positional word has the option ""."""
    pairs = []
    rest = map(plain, words)
    for word in rest:
        option, equals, value = word.partition("=")
        if not word.startswith("-"):
            pairs.append(("", word))
        elif re.fullmatch(r"-[qyUv]+[a-zA-Z]", word) and f"-{word[-1]}" in valued:  # as in -qr FILE
            pairs.append((f"-{word[-1]}", next(rest, "")))
        elif word[:2] in valued and len(word) > 2:
            pairs.append((word[:2], word[2:].removeprefix("=")))
        elif option in valued and not equals:
            if not (value := next(rest, "")):
                raise ValueError(f"'{option}' needs a value")
            pairs.append((option, value))
        else:
            pairs.append((option, value))
    return pairs


def joined_lines(text: str, marks: str = "\\") -> list[tuple[int, str]]:
    """Each line with its number. One that ends in one of `marks` goes on in the next."""
    lines: list[tuple[int, list[str]]] = []
    is_open = False
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip()
        if line.startswith("#") and is_open:
            continue
        if not is_open:
            lines.append((number, []))
        is_open = line.endswith(tuple(marks)) and not line.startswith(("#", "```"))
        lines[-1][1].append(line[:-1] if is_open else line)
    return [(number, " ".join(parts).strip()) for number, parts in lines]
