import pytest
from harness.builds import Bench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    return Bench(tmp_path / "bench", monkeypatch)


@pytest.fixture(autouse=True)
def _no_byte_compiling(monkeypatch):
    """It only slows down the rendered scripts."""
    monkeypatch.setenv("PIP_COMPILE", "0")
