import pytest
from harness.releases import FIRST_RELEASE, python_of


@pytest.fixture(scope="session")
def released_python():
    return python_of(FIRST_RELEASE)


@pytest.fixture(scope="session")
def released(released_python):
    """Runs the first release's command line in a project."""
    return lambda project, *arguments, **options: project.run(
        released_python, "-m", "envgen", *arguments, **options
    )
