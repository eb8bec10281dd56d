"""Typed values as JSON, and back."""

import json

import pytest

from envgen.runtime.base.records import UNKNOWN, from_json, to_json
from envgen.runtime.model.host import Gpu, Host, Nvidia
from envgen.runtime.model.prefix import Prefix
from envgen.runtime.model.state import Foundation, Installed, State

pytestmark = pytest.mark.quick


def test_a_nested_value_comes_back_equal():
    state = State(
        base=Foundation("linux-64", "venv", "3.12", "/here"),
        pip={"tool": Installed("a", "b")},
        by_hook={"make": ("x", "y")},
    )
    assert from_json(State, json.loads(json.dumps(to_json(state)))) == state


def test_absent_and_null_stay_apart():
    assert to_json(Host("linux-64")) == {"platform": "linux-64"}
    assert to_json(Host("linux-64", nvidia=None)) == {"platform": "linux-64", "nvidia": None}
    assert from_json(Host, {"platform": "linux-64", "later": 1}).nvidia is UNKNOWN
    read = from_json(Host, {"platform": "x", "nvidia": {"gpus": [{"name": "A"}]}})
    assert read.nvidia == Nvidia(None, None, (Gpu("A", None),))


@pytest.mark.parametrize(
    "data",
    [
        None,
        [],
        {},
        {"platform": 1},
        {"platform": "x", "opencl": {}},
        {"platform": "x", "tools": []},
    ],
)
def test_another_shape_is_refused(data):
    with pytest.raises(ValueError, match="expected"):
        from_json(Host, data)


@pytest.mark.parametrize("text", ["", "[1]", '{"stage": "ready", "pip": {"a": 1}}'])
def test_a_damaged_state_is_not_ready(tmp_path, text):
    prefix = Prefix(tmp_path)
    prefix.meta.mkdir()
    prefix.state_file.write_text(text)
    assert prefix.state() == State()
