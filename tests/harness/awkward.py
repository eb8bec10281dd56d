"""Text that shells like to change or run. Whatever runs leaves a file named `ran`."""

from hypothesis import strategies as st

FRAGMENTS = [
    *"'\"`$\\!%&|^<>(){}[]*?~#;=, \t\n\ré漢😀‘’“”\u2028\uf601\ufdd2\x85\x01\x7f\x1b-",
    *("$(touch ran)", "`touch ran`", "(touch ran)", "'; touch ran; '", '"; touch ran; "'),
    *("& echo > ran", '" & echo > ran & "', "$(New-Item ran)", "some$value", "$HOME", "${HOME}"),
    *("%PATH%", "%%", "%1", "!PATH!", "!!", "!$", "\\n", "\\\n", "\r\n", "\nendif\n", "=ls", "-n"),
    *("{{ 1 }}", "{% raw %}", "C:\\new\\table\\", "word"),
]


def texts(without="", min_size=0):
    """Strings made of the fragments and of any other characters, but none of `without`."""
    usable = [text for text in FRAGMENTS if not set(text) & set(without)]
    others = st.characters(codec="utf-8", exclude_characters="\0" + without)
    parts = st.one_of(st.sampled_from(usable), st.sampled_from(usable), others)
    return st.lists(parts, min_size=min_size, max_size=6).map("".join)


def everything(without=""):
    return "".join(text for text in FRAGMENTS if not set(text) & set(without))
