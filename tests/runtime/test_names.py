"""The runtime has no `packaging`, so its own reading of versions is held to that library's."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from envgen.runtime.base.names import same_version

pytestmark = pytest.mark.quick


def part(*pieces):
    return st.tuples(*map(st.sampled_from, pieces)).map("".join)


SEPARATORS, NUMBERS = ["", ".", "-", "_"], ["0", "1", "01", "10"]
SPELLINGS = st.tuples(
    part(["", "v", "V"], ["", "0!", "1!"], NUMBERS, ["", ".0", ".00.0", ".1"]),
    st.just("")
    | part(SEPARATORS, ["a", "alpha", "b", "RC", "c", "pre", "preview"], ["", *NUMBERS]),
    st.sampled_from(["", "-1"]) | part(SEPARATORS, ["post", "r", "rev"], ["", *NUMBERS]),
    st.just("") | part(SEPARATORS, ["dev"], ["", *NUMBERS]),
    st.just("") | part(["+"], ["cu126", "CPU", "1", "01"], ["", ".1", "_01", "-x"]),
).map("".join)


@given(SPELLINGS, st.lists(SPELLINGS, max_size=20))
def test_two_spellings_are_the_same_exactly_where_packaging_says_so(one, others):
    for other in (str(Version(one)), Version(one).base_version, Version(one).public, *others):
        assert same_version(one, other) == (Version(one) == Version(other)), other


def test_what_is_no_version_is_compared_as_text():
    assert same_version("2.1_cu118", "2.1+cu118")
    assert same_version("abc123", "abc123")
    assert not same_version("abc123", "abc124")
