import pytest
from harness.wine import Wine


@pytest.fixture(scope="session")
def wine():
    return Wine()
