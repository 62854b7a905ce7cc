"""A real worker on a Redis that answers, but takes no writes: it is read-only, short of replicas, or full."""

import socket
from collections import Counter
from contextlib import contextmanager

import pytest
import redis
from celery import Celery

from prao import Unavailable
from prao.base.errors import NotFound
from prao.runtime.backups.taking import back_up
from prao.runtime.embedded.redis_server import RedisServer
from tests.support.agents import Effects, write_agent
from tests.support.fleet import Fleet
from tests.support.runs import entries, play
from tests.support.waiting import until

AGENTS = {
    "mail": """
        tools: [{name: send, needs_approval: false}]
        playbook: {steps: [{tool: send, args: {to: "${signal.text}", hold: true}}]}
    """,
    "echo": "triggers: [{event: ping}]\nplaybook: {steps: [], output: '${signal.text}'}",
    "asks": "tools: [send]\nplaybook: {steps: [{tool: send, args: {to: ann}}]}",
    "waits": "playbook: {steps: [{tool: wait, args: {timeout: 1d}}]}",
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with (
        RedisServer(tmp_path_factory.mktemp("redis"), appendfsync="no") as made,
        redis.Redis.from_url(made.url) as admin,
    ):
        admin.url = made.url
        yield admin


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, server):
    made = Fleet(tmp_path_factory.mktemp("fleet"), server.url, "prao")
    for name, config in AGENTS.items():
        write_agent(made.agents, name, config)
    made.env["SHOP_LOG"] = str(made.folder / "shop.log")
    made.start(concurrency=20)
    yield made
    made.close()


@pytest.fixture
def effects(fleet):
    for leftover in fleet.folder.glob("shop.*"):
        leftover.unlink()
    return Effects(fleet.folder / "shop.log")


@contextmanager
def read_only(server):
    with socket.socket() as no_primary:
        no_primary.bind(("127.0.0.1", 0))
        server.replicaof(*no_primary.getsockname())
        try:
            yield
        finally:
            server.replicaof("NO", "ONE")


@contextmanager
def setting(server, name, value):
    server.config_set(name, value)
    try:
        yield
    finally:
        server.config_set(name, 0)


def short_of_replicas(server):
    return setting(server, "min-replicas-to-write", 1)


def full(server):
    return setting(server, "maxmemory", 1)


def nearly_full(server):
    server.setrange("ballast", 20_000_000, "x")  # beside which Redis's own buffers hardly count
    return setting(server, "maxmemory", int(server.info("memory")["used_memory"] / 0.95))


def send_task(fleet, *args):
    with Celery(broker=fleet.broker_url, set_as_current=False) as app:
        return app.send_task("prao.submit", args, queue="prao").id


@pytest.mark.parametrize("refusing", [read_only, short_of_replicas, full])
def test_finished_writes_are_held_until_redis_takes_them(fleet, server, effects, refusing):
    client, names = fleet.client, [f"to-{number}" for number in range(10)]
    runs = [client.submit("mail", name) for name in names]
    until(lambda: len(effects.all("send")) == 10)
    with refusing(server):
        lapsed = server.time()[0] + fleet.settings.lease + 1
        effects.open_gate()
        with pytest.raises(Unavailable):
            client.submit("echo")
        assert {client.get(run.id).status for run in runs} == {"running"}
        until(lambda: server.time()[0] >= lapsed)
    assert {client.wait(run.id, 60).status for run in runs} == {"succeeded"}
    assert Counter(effects.values("send", "to")) == Counter(names)
    assert [entry for run in runs for entry in entries(client, run, "recovered")] == []


@pytest.mark.parametrize("filling", [nearly_full, full])
def test_every_way_in_refuses_new_work(fleet, server, filling):
    client = fleet.client
    ended, before = play(client, agent="echo"), len(list(client.runs()))
    with filling(server):
        until(client._store.capacity.is_short)  # a client that has just seen plenty of room asks less often
        for way_in in (
            lambda: client.submit("echo"),
            lambda: client.emit("ping"),
            lambda: client.undo(ended.id),
        ):
            with pytest.raises(Unavailable, match="maxmemory"):
                way_in()
    assert len(list(client.runs())) == before


def test_a_celery_task_stays_in_its_queue_while_redis_is_nearly_full(fleet, server):
    with nearly_full(server):
        task = send_task(fleet, "echo", "Kept")
        until(lambda: f"{task} stays in the queue" in fleet.workers[0].output)
        with pytest.raises(NotFound):
            fleet.client.get(task)
        # Now Redis also refuses the worker's attempts to hand the task back.
        server.config_set("maxmemory", 1)
        lapsed = server.time()[0] + 3
        until(lambda: server.time()[0] >= lapsed)
    assert fleet.client.wait(task, 60).output == "Kept"


def test_a_celery_task_that_is_taken_from_a_full_redis_is_not_lost(fleet, server):
    with Celery(broker=fleet.broker_url, set_as_current=False) as app:
        task = app.send_task("prao.submit", ["echo", "Kept"], queue="aside").id
    with server.pipeline() as at_once:
        at_once.lmove("aside", "prao").config_set("maxmemory", 1).execute()
    try:
        lapsed = server.time()[0] + 3
        until(lambda: server.time()[0] >= lapsed)
    finally:
        server.config_set("maxmemory", 0)
    assert fleet.client.wait(task, 60).output == "Kept"


def test_a_full_redis_can_be_read_and_backed_up_and_its_runs_cancelled_and_erased(fleet, server, tmp_path):
    client = fleet.client
    done, asking = play(client, "Hi", agent="echo", subject="ann"), play(client, agent="asks")
    waiting = client.submit("waits")
    until(lambda: client.get(waiting.id).status == "waiting")
    with full(server):
        assert client.get(done.id).output == "Hi"
        assert [run.id for run in client.runs(subject="ann")] == [done.id]
        assert list(client.trace(done.id, follow=True))[-1].type == "ended"
        assert [each.run_id for each in client.escalations()] == [asking.id]
        assert client.stats() and client.agents() and client.fleet().inbox.size == 1
        assert (client.prompts(done.id), dict(client.files(done.id))) == ([], {})
        assert back_up(fleet.settings, tmp_path / "backup").runs["escalated"] == 1
        assert [client.cancel(run.id).status for run in (asking, waiting)] == ["cancelled", "cancelled"]
        assert client.erase(subject="ann") == 1
    assert list(client.runs(subject="ann")) == []


def test_a_worker_starts_on_a_full_redis_and_frees_it(fragile_fleet, own_redis):
    fleet, client = fragile_fleet, fragile_fleet.client
    write_agent(fleet.agents, "echo", AGENTS["echo"])
    first = fleet.start()
    for run in [client.submit("echo", files={"big": b"x" * 1_000_000}) for _ in range(12)]:
        client.wait(run.id, 60)
    first.kill()
    with redis.Redis.from_url(own_redis.url) as server:
        server.config_set("maxmemory", int(server.info("memory")["used_memory"] * 0.8))
    with pytest.raises(Unavailable, match="PRAO_RETENTION"):
        client.submit("echo")
    fleet.start(PRAO_RETENTION="1s")
    until(lambda: not list(client.runs()))
    assert client.submit("echo").status == "queued"


def test_a_timer_stays_due_until_there_is_room(harness, server):
    h = harness("triggers: [{every: 1h}]\nplaybook: {steps: []}", redis_url=server.url)
    with nearly_full(server):
        until(h._store.capacity.is_short)
        h._store.connection.clock_offset += 3_700
        h._store.sweeper.sweep()
        assert list(h.runs()) == []
    h.advance("1s")
    assert [run.status for run in h.runs()] == ["succeeded"]
