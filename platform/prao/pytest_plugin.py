"""Fixtures for testing agents. pytest loads this in every suite, so each imports what it needs."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from prao.testing import Harness


@pytest.fixture(scope="session")
def prao_redis_url(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """One private Redis for the session. Override this fixture to use another."""
    from prao.runtime.embedded.redis_server import RedisServer

    with RedisServer(tmp_path_factory.mktemp("prao-redis"), appendfsync="no") as server:
        yield server.url


@pytest.fixture
def prao_harness(prao_redis_url: str) -> Iterator[Callable[..., "Harness"]]:
    """Takes prao.testing.Harness's arguments. Each has its own namespace, and ends with the test."""
    from prao.testing import Harness

    with ExitStack() as stack:

        def make(agents: Any = "agents", **options: Any) -> Harness:
            options = {"redis_url": prao_redis_url, "namespace": f"test-{uuid.uuid4().hex[:12]}"} | options
            return stack.enter_context(Harness(agents, **options))

        yield make
