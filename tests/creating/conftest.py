import functools

import pytest
from harness import routes


@pytest.fixture(params=routes.ROUTES)
def route(request):
    return request.param


@pytest.fixture
def install(project, route):
    return functools.partial(routes.install, project, route)
