"""What is sent to a Qdrant server. No package has the server, so its faults are put on the imitation."""

import math
from datetime import UTC, datetime, timedelta

import pytest
from qdrant_client import QdrantClient, models

from prao.base.errors import Unavailable
from prao.base.settings import Settings
from prao.memory.episodes import Episodes
from prao.memory.episodes.server import ServerBackend
from tests.support.episodes import NOW, serving_embeddings, write

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")


class Misreading(QdrantClient):
    """Reads each bound of a range one bit off, as the server does with about half of the large floats."""

    toward = math.inf

    def query_batch_points(self, collection, requests):
        for condition in (one for request in requests if request.filter for one in request.filter.must):
            if bounds := getattr(condition, "range", None):
                assert bounds.gte != bounds.lte
                bounds.gte = bounds.gte and math.nextafter(bounds.gte, self.toward)
                bounds.lte = bounds.lte and math.nextafter(bounds.lte, self.toward)
        return super().query_batch_points(collection, requests)


@pytest.mark.parametrize("toward", [math.inf, -math.inf])
@pytest.mark.parametrize("year", [2025, 2027, 2050, 2200])
def test_the_newest_episodes_are_found_although_the_server_misreads_times(year, toward):
    client, at = Misreading(":memory:"), datetime(year, 3, 1, 0, 0, 0, 7, tzinfo=UTC)
    client.toward = toward
    with serving_embeddings() as endpoint:
        episodes = Episodes(ServerBackend(client, "episodes"), endpoint.embedder())
        times = {"old": at - timedelta(days=1), "tied": at, "also": at, "new": at + timedelta(microseconds=1)}
        episodes.add([write(name, at=time) for name, time in times.items()])

        def ids(**asked):
            return [one.id for one in episodes.recall("", spaces=["shop"], subject=None, now=NOW, **asked)]

        assert [ids(limit=limit) for limit in (1, 2)] == [["new"], ["new", "also"]]
        assert ids(since=at) == ["new", "also", "tied"]


@pytest.mark.parametrize(("version", "works"), [("1.9.7", False), ("1.18.3", False), ("1.19.0-dev", True)])
def test_a_server_that_is_too_old_is_refused(version, works):
    client = QdrantClient(":memory:")
    client.info = lambda: models.VersionInfo(title="qdrant", version=version)
    if works:
        assert ServerBackend(client, "episodes").vector_names()
    else:
        with pytest.raises(Unavailable, match=rf"is {version}, and prao needs 1\.19 or later"):
            ServerBackend(client, "episodes").vector_names()
        assert not client.collection_exists("episodes")


@pytest.mark.parametrize(
    ("url", "used"),
    [
        ("https://127.0.0.1", "https://127.0.0.1:443"),
        ("https://127.0.0.1/qdrant", "https://127.0.0.1:443/qdrant"),
        ("https://127.0.0.1:6333", "https://127.0.0.1:6333"),
        ("http://127.0.0.1", "http://127.0.0.1:6333"),
    ],
)
def test_the_port_of_an_address(url, used):
    backend = ServerBackend.connect(Settings(qdrant_url=url), "episodes")  # Nothing is sent yet.
    assert backend._qdrant._client.rest_uri == used
