"""Memory on a real Redis and the embedded stores, with no loop around it. Import both fixtures."""

import uuid
from contextlib import contextmanager

import kombu
import pytest

from prao.agent.config import AgentConfig
from prao.agent.definitions import Definition
from prao.base.settings import Settings
from prao.memory.redis.write_commands import commands_for
from prao.memory.remote.access import erase_subject, memory_for
from prao.memory.service.service import MemoryService
from prao.run.signals import Signal
from prao.run.state import RunState
from prao.store.connection import Connection
from tests.support.episodes import serving_embeddings


def defined(name="shop", **config):
    return Definition(agent=AgentConfig(name=name, **config))


class Rig:
    def __init__(self, redis_url, home, endpoint):
        self.endpoint = endpoint
        self.settings = Settings(
            home=home,
            namespace=uuid.uuid4().hex,
            redis_url=redis_url,
            qdrant_url=None,
            neo4j_url=None,
            embedding_model="words-64",
            embedding_url=endpoint.url,
        )
        self.connection = Connection(redis_url, self.settings.namespace)
        self.services = []
        self.service = self.another_service()

    def broker(self):
        return kombu.Connection(self.settings.redis_url)

    def another_service(self, embedded=True, **changes):
        settings = self.settings.model_copy(update=changes)
        service = MemoryService(settings, self.connection, broker=self.broker, chat=None, embedded=embedded)
        self.services.append(service)
        return service

    def memory(self, name="shop", tenant=None, *, remote=False, **config):
        way = self.broker if remote else self.service
        return memory_for(self.connection, way, tenant, defined(name, **config))

    def erase(self, subject, tenant=None):
        erase_subject(self.connection, self.service, tenant, subject)

    def run(self, name="shop", tenant=None, *, id=None, tainted=False, **signal):
        run_id = id or uuid.uuid4().hex
        return RunState(id=run_id, agent=name, tenant=tenant, tainted=tainted, signal=Signal(**signal))

    @contextmanager
    def call(self, run, **config):
        """`ctx.memory`, committed at the end of the block."""
        definition, now = defined(run.agent, **config), self.connection.now()
        memory = self.service.remembering.for_call(run, definition, uuid.uuid4().hex, now)
        yield memory
        self.commit(run, memory.writes)

    def commit(self, run, writes):
        commands = commands_for(self.connection.keys(run.tenant), run.id, writes, self.connection.now())
        assert all(len(command) < 5_000 for command in commands)
        self.connection.batch(commands)

    def recollect(self, run, **config):
        return self.service.remembering.recollect(run, defined(run.agent, **config), self.connection.now())[0]

    def advance(self, days):
        self.connection.clock_offset += days * 86_400

    def all_in_redis(self):
        redis = self.connection.redis
        readers = {
            b"string": redis.get,
            b"hash": redis.hgetall,
            b"set": redis.smembers,
            b"list": lambda key: redis.lrange(key, 0, -1),
            b"zset": lambda key: redis.zrange(key, 0, -1),
        }
        return repr({key: readers[redis.type(key)](key) for key in redis.keys(f"{self.settings.namespace}*")})


@pytest.fixture
def embeddings():
    with serving_embeddings() as endpoint:
        yield endpoint


@pytest.fixture
def rig(redis_url, embeddings, tmp_path):
    made = Rig(redis_url, tmp_path, embeddings)
    yield made
    for service in made.services:
        service.stop()
