import pytest
from harness.shells import SHELLS


@pytest.fixture(params=SHELLS, scope="session")
def shell(request):
    return SHELLS[request.param]
