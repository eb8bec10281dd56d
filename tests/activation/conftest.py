import pytest
from harness.shells import SHELLS


@pytest.fixture(params=SHELLS)
def shell(request):
    return SHELLS[request.param]
