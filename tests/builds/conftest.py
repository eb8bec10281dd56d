import pytest
from harness.builds import Bench
from harness.tools import need


@pytest.fixture
def bench(tmp_path, monkeypatch):
    return Bench(tmp_path / "bench", monkeypatch)


@pytest.fixture(autouse=True)
def _no_byte_compiling(monkeypatch):
    """It only slows down the rendered scripts."""
    monkeypatch.setenv("PIP_COMPILE", "0")


@pytest.fixture
def patchelf(project, tmp_path, monkeypatch):
    """On PATH by itself: the folder that it comes from may hold conda too."""
    folder = tmp_path / "patchelf-alone"
    folder.mkdir()
    (folder / "patchelf").symlink_to(need("patchelf"))
    project.env["PATH"] += f":{folder}"
    monkeypatch.setenv("PATH", project.env["PATH"])
    return folder
