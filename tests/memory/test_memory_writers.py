"""Several processes that write to one Qdrant server take turns."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from threading import Event

import pytest
from qdrant_client import QdrantClient

from prao.memory.episodes import Episodes
from prao.memory.episodes.server import ServerBackend
from prao.memory.redis.locks import Locks
from prao.store.connection import Connection
from tests.support.episodes import NOW, serving_embeddings, write
from tests.support.waiting import until

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")


@pytest.fixture
def connection(redis_url, namespace):
    with closing(Connection(redis_url, namespace)) as made:
        yield made


def key(connection, name):
    return connection.keys().fleet("outbox", "lock", name)


def test_two_runs_forgotten_at_once_both_leave_the_digest(connection):
    with closing(QdrantClient(":memory:")) as qdrant, serving_embeddings() as endpoint:
        turn = partial(Locks(connection, lease=30).in_turn, "episodes")
        one, other = (Episodes(ServerBackend(qdrant, "shared"), endpoint.embedder(), turn) for _ in range(2))
        one.add([write(run, f"told by {run}", run_id=run, days_ago=40) for run in ("a", "b", "c")])
        one.compact(NOW)
        other.check()
        rewriting, go_on = Event(), Event()

        def hold_the_first(rows):
            if not rewriting.is_set():
                rewriting.set()
                go_on.wait(60)
            return rows

        endpoint.alter = hold_the_first
        with ThreadPoolExecutor() as pool:
            first = pool.submit(one.forget, ["shop"], "a")
            assert rewriting.wait(60)
            second = pool.submit(other.forget, ["shop"], "b")
            until(lambda: second.done() or connection.call("EXISTS", key(connection, "next:episodes")))
            go_on.set()
        assert (first.result(), second.result()) == (1, 1)
        [digest] = one.recall("", spaces=["shop"], subject=None, now=NOW)
        assert digest.text.splitlines()[1:] == ["- told by c"]


def test_a_lock_is_renewed_for_as_long_as_it_is_held(connection):
    lapses_at = partial(connection.call, "PEXPIRETIME", key(connection, "slow"))
    with Locks(connection, lease=3).holding("slow"):
        at_first = lapses_at()
        until(lambda: lapses_at() > at_first)
    assert not connection.call("EXISTS", key(connection, "slow"))
