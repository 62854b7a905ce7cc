import os
import signal
import uuid
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from prao.runtime.embedded import redis_server
from prao.runtime.embedded.conda import conda_program
from prao.runtime.embedded.redis_server import RedisServer
from prao.testing import Harness
from tests.support.agents import SHOP_TOOLS, Effects, write_agent
from tests.support.fleet import Fleet
from tests.support.rabbitmq import RabbitMQ

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--broker",
        choices=["redis", "valkey", "rabbitmq"],
        default="redis",
        help="what real workers run on: Valkey replaces Redis altogether, and RabbitMQ only as the broker",
    )


def pytest_configure(config):
    """A developer's own installation must not leak into the tests."""
    for name in [
        name for name in os.environ if name.startswith("PRAO_") and not name.startswith("PRAO_TEST_")
    ]:
        del os.environ[name]
    # A shell's background job ignores SIGINT, and the commands that the tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if config.getoption("broker") == "valkey":
        redis_server.redis_program = lambda: conda_program("valkey-server", "valkey-server >=8", "valkey")


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    """One real Redis for all the tests of a process. Each test has a namespace of its own."""
    with RedisServer(tmp_path_factory.mktemp("redis"), appendfsync="no") as server:
        yield server.url


@pytest.fixture(scope="session")
def broker_url(pytestconfig, tmp_path_factory):
    """None where Redis is the broker."""
    if pytestconfig.getoption("broker") == "rabbitmq":
        with RabbitMQ(tmp_path_factory.mktemp("rabbitmq")) as server:
            yield server.url
    else:
        yield None


@pytest.fixture
def namespace():
    return f"t{uuid.uuid4().hex[:10]}"


@pytest.fixture
def effects(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_LOG", str(tmp_path / "shop.log"))
    return Effects(tmp_path / "shop.log")


@pytest.fixture
def harness(tmp_path, redis_url, namespace, effects):
    """`harness(config)` is a Harness with the agent `shop`, and any others already in tmp_path/agents."""
    with ExitStack() as stack:

        def make(config="", *, code=SHOP_TOOLS, memory=False, **options):
            write_agent(tmp_path / "agents", "shop", config, code, memory=memory)
            options = {"redis_url": redis_url, "namespace": namespace} | options
            return stack.enter_context(Harness(tmp_path / "agents", **options))

        yield make


@pytest.fixture
def harness_for(redis_url, namespace):
    """`harness_for(agents)` is a Harness with `Agent` objects."""
    with ExitStack() as stack:
        yield lambda agents, **options: stack.enter_context(
            Harness(agents, redis_url=redis_url, namespace=namespace, **options)
        )


@pytest.fixture
def fleet(tmp_path, redis_url, namespace, broker_url, effects):
    made = Fleet(tmp_path, redis_url, namespace, broker_url)
    yield made
    made.close()


@pytest.fixture
def own_redis(tmp_path):
    """A Redis that the test may kill and start again."""
    with RedisServer(tmp_path / "redis", appendfsync="always") as server:
        yield server


@pytest.fixture
def fragile_fleet(tmp_path, own_redis, namespace, broker_url, effects):
    made = Fleet(tmp_path, own_redis.url, namespace, broker_url)
    yield made
    made.close()
