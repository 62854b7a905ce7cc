"""/readyz says why a job would be refused, and is ready again as soon as one would not."""

import pytest
import redis

from prao.base.errors import Unavailable
from tests.support.http_api import REFUNDS
from tests.support.waiting import until


def nearly_full(server):
    # Made inside Redis, since sending it would swell buffers that count now and are freed later.
    server.setrange("ballast", 50_000_000, "x")
    server.config_set("maxmemory", int(server.info("memory")["used_memory"] / 0.95))


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (nearly_full, "of its maxmemory"),
        (lambda server: server.config_set("maxmemory", 1), "is full"),
        (lambda server: server.config_set("min-replicas-to-write", 1), "too few replicas"),
        # A replica of itself, which never syncs.
        (lambda server: server.replicaof("127.0.0.1", server.config_get("port")["port"]), "read-only"),
    ],
)
def test_not_ready_while_jobs_are_refused(harness, serve, own_redis, fault, reason):
    api = serve(harness(REFUNDS, redis_url=own_redis.url))
    assert api.get("/readyz").json() == {"status": "ready"}
    with redis.Redis.from_url(own_redis.url, decode_responses=True) as server:
        fault(server)
        until(lambda: api.get("/readyz").status_code == 503)
        assert reason in api.get("/readyz").json()["reason"]
        with pytest.raises((Unavailable, redis.ResponseError)):
            api.backend.root.submit("shop")
        server.replicaof("NO", "ONE")
        server.config_set("maxmemory", 0, "min-replicas-to-write", 0)
    assert api.get("/readyz").status_code == 200
    assert api.post("/v1/runs", json={"agent": "shop"}).is_success
