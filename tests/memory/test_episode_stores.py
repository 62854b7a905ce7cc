"""What only one back end can show: crashes, locks, outages and formats."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from qdrant_client import QdrantClient, models

from prao.base.errors import NewerFormat, Unavailable
from prao.base.settings import Settings
from prao.memory.episodes import Episodes, open_episodes
from prao.memory.episodes.server import ServerBackend
from tests.support.episodes import NOW, serving_embeddings, write
from tests.support.needs import ROOT
from tests.support.waiting import free_port

CHILD = """
import itertools, os, sys
from prao.base.settings import Settings
from prao.memory.episodes import open_episodes
from prao.models.embeddings import Embedder
from tests.support.episodes import write

def opened(model):
    settings = Settings(home=sys.argv[1], embedding_url=sys.argv[2], embedding_model=model, qdrant_url=None)
    return open_episodes(settings, Embedder(settings))
"""


@pytest.fixture
def endpoint():
    with serving_embeddings() as endpoint:
        yield endpoint


@pytest.fixture
def opened(tmp_path, endpoint):
    def open_store(model="words-16", **given):
        settings = Settings(**{"home": tmp_path, "qdrant_url": None, **given})
        return closing(open_episodes(settings, endpoint.embedder(model)))

    return open_store


@pytest.fixture
def child(tmp_path, endpoint):
    def start(script):
        command = [sys.executable, "-c", CHILD + script, tmp_path, endpoint.url]
        return subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)

    return start


def ids(episodes, query="note", limit=10_000):
    return {e.id for e in episodes.recall(query, spaces=["shop"], subject=None, now=NOW, limit=limit)}


def test_sigkill_loses_no_write_that_had_returned(opened, child):
    script = """
episodes = opened("words-16")
for n in itertools.count():
    episodes.add([write(f"{n}-{k}", f"note {n}x{k}") for k in range(5)])
    print(n, flush=True)
"""
    with child(script) as writer:
        returned = [writer.stdout.readline() for _ in range(20)]
        writer.kill()
        returned += writer.stdout.readlines()
    with opened() as episodes:
        assert ids(episodes) >= {f"{int(n)}-{k}" for n in returned for k in range(5)}
        assert ids(episodes, "19x4", limit=1) == {"19-4"}


def test_sigkill_brings_back_nothing_that_was_erased_or_reembedded(opened, child):
    with opened() as episodes:
        episodes.add([write("kept", "note"), write("erased", "note", subject="ann")])
    script = """
episodes = opened("words-16")
episodes.add([write("late", "note")])
episodes.close()
episodes = opened("words-8")
episodes.erase(["shop"], "ann")
episodes.reembed()
episodes.add([write("last", "note")])
os.kill(os.getpid(), 9)
"""
    with child(script) as writer:
        assert writer.wait() == -signal.SIGKILL
    with opened("words-8") as episodes:
        assert ids(episodes, "unheard") == {"kept", "late", "last"}


def test_reembedding_goes_on_after_sigkill(opened, child, endpoint):
    with opened() as episodes:
        episodes.add([write(str(n), f"note {n}") for n in range(300)])
    endpoint.requests.clear()
    with child('opened("words-8").reembed()') as writer:
        endpoint.alter = lambda rows: (len(endpoint.requests) == 7 and writer.kill()) or rows
        assert writer.wait() == -signal.SIGKILL
    with opened("words-8") as episodes:
        with pytest.raises(Unavailable, match="prao memory reembed"):
            episodes.check()
        assert 0 < episodes.reembed() < 300
        assert len(ids(episodes, "unheard")) == 300


def test_threads_share_one_store(opened):
    def work(n):
        episodes.add([write(str(n), f"note {n}")])
        return str(n) in ids(episodes)

    with opened() as episodes, ThreadPoolExecutor(4) as threads:
        assert all(threads.map(work, range(24)))


def test_a_store_that_another_holds_is_unavailable_until_it_is_closed(opened):
    with opened() as second:
        with opened() as first:
            first.add([write("a")])
            with pytest.raises(Unavailable, match="no other process"):
                ids(second)
        assert ids(second) == {"a"}


def test_namespaces_are_apart(opened):
    with opened(namespace="one") as one, opened(namespace="..") as two:
        one.add([write("a")])
        assert ids(two) == set()


def test_a_server_that_is_down_is_unavailable(opened):
    with opened(qdrant_url=f"http://127.0.0.1:{free_port()}") as episodes:
        for call in (lambda: ids(episodes), lambda: episodes.add([write("a")]), episodes.reembed):
            with pytest.raises(Unavailable, match="PRAO_QDRANT_URL"):
                call()


@pytest.mark.filterwarnings("ignore:Payload indexes have no effect")
def test_a_newer_format_is_refused(endpoint):
    client = QdrantClient(":memory:")
    client.create_collection("later", {}, sparse_vectors_config={"words-2": models.SparseVectorParams()})
    episodes = Episodes(ServerBackend(client, "later"), endpoint.embedder())
    for call in (lambda: ids(episodes), lambda: episodes.erase(["shop"], "ann"), episodes.reembed):
        with pytest.raises(NewerFormat):
            call()
