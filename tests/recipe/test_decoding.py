"""Bytes become text in whichever encoding an editor or a shell saved them."""

import codecs
from pathlib import Path

import pytest

from envgen.recipe.load import load_recipe
from envgen.runtime.base.errors import InputError
from envgen.support.text import decode

pytestmark = pytest.mark.quick

FILE = Path("notes.txt")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff", "\ufeff\ufeff"])
@pytest.mark.parametrize("text", ["", "a", "ab", "abc", "é", "a: é 中 😀\n"])
def test_every_encoding_with_and_without_its_mark(encoding, mark, text):
    assert decode((mark + text).encode(encoding), FILE) == text


def test_line_ends_become_one_kind():
    assert decode(b"a\r\nb\rc\n", FILE) == "a\nb\nc\n"


@pytest.mark.parametrize(
    ("data", "line"),
    [
        (b"\xff", 1),
        (b"\xef\xbb", 1),
        (b"\xff\xfea", 1),
        (b"a\nb\ncaf\xe9\n", 3),
        (codecs.BOM_UTF8 + b"a\nb\n\xe9\n", 3),
        ("a\nb\nc".encode("utf-16")[:-1], 3),
    ],
)
def test_undecodable_bytes_are_refused_with_their_line(data, line):
    with pytest.raises(InputError) as error:
        decode(data, FILE)
    assert error.value.message == f"notes.txt:{line}: this is not UTF-8 or UTF-16 text"
    assert error.value.hint == "save it as UTF-8"


@pytest.mark.parametrize("data", [b"\0", b"\0\0", b"a\0b", b"\0a\0"])
def test_a_recipe_of_less_than_two_utf_16_characters_is_refused(tmp_path, data):
    (tmp_path / "demo.yaml").write_bytes(data)
    with pytest.raises(InputError, match=r"demo\.yaml:1: "):
        load_recipe(tmp_path / "demo.yaml")
