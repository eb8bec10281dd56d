"""Which platforms a selector such as `# [linux and not aarch64]` or `sel(osx)` stands for."""

import ast

from envgen.importing.draft import Platforms
from envgen.recipe.schema import PLATFORMS

_MAX_LENGTH = 200


def _having(*parts: str) -> frozenset[str]:
    return frozenset(name for name in PLATFORMS if any(part in name for part in parts))


_ALL = frozenset(PLATFORMS)
_WORDS = {
    **{word: _having(word) for word in ("linux", "osx", "aarch64", "arm64", "ppc64le", "riscv64")},
    **{f"{system}64": _having(f"{system}-64") for system in ("linux", "osx", "win")},
    **dict.fromkeys(("win", "windows"), _having("win")),
    **dict.fromkeys(("x86", "x86_64"), _having("-64")),
    **dict.fromkeys(("linux32", "win32", "s390x", "armv6l", "armv7l"), frozenset()),
    "unix": _having("linux", "osx"),
}


def selected(expression: str) -> Platforms:
    """None where the text is not about platforms. It is parsed, never evaluated."""
    if len(expression) > _MAX_LENGTH or not expression.isascii():
        return None
    try:
        return _value(ast.parse(expression.strip(), mode="eval").body)
    except (SyntaxError, ValueError, LookupError):
        return None


def _value(node: ast.expr) -> frozenset[str]:
    match node:
        case ast.Name(word):
            return _WORDS[word]
        case ast.UnaryOp(ast.Not(), operand):
            return _ALL - _value(operand)
        case ast.BoolOp(ast.And(), operands):
            return _ALL.intersection(*map(_value, operands))
        case ast.BoolOp(ast.Or(), operands):
            return frozenset[str]().union(*map(_value, operands))
    raise LookupError
