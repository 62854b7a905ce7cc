from contextlib import ExitStack

import pytest

from tests.support.http_api import REFUNDS, api_for


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda harness, **settings: stack.enter_context(api_for(harness, **settings))


@pytest.fixture
def api(harness, serve):
    return serve(harness(REFUNDS))
