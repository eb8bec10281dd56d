import os

import pytest
from harness.project import Project
from harness.tools import TOOLS
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Downloads are shared between tests and runs, apart from the developer's own cache.
os.environ["ENVGEN_CACHE_DIR"] = os.environ.get("ENVGEN_TESTS_CACHE", str(TOOLS / "cache"))
for inherited in ("CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONPATH", "LD_LIBRARY_PATH", "PIP_FIND_LINKS"):
    os.environ.pop(inherited, None)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")
