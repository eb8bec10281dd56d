import pytest
from harness.builds import Bench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    return Bench(tmp_path / "bench", monkeypatch)


@pytest.fixture(autouse=True)
def _no_byte_compiling(monkeypatch):
    """It is most of the time that pip takes in the rendered scripts."""
    monkeypatch.setenv("PIP_COMPILE", "0")
