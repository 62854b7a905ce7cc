"""What must not cost more as it grows: a quota, a conversation, a backlog and a list."""

import time
from contextlib import contextmanager

import pytest
import redis

from prao import Conflict
from prao.run.jobs import job_for
from prao.run.signals import Signal
from prao.runtime.embedded.redis_server import RedisServer
from tests.support.agents import write_agent
from tests.support.fleet import Fleet
from tests.support.runs import entries, play
from tests.support.waiting import until

AGENTS = {
    "rationed": """
        tools: [{name: send, needs_approval: false, quota: {max: 100003, per: 1d}}]
        playbook: {on_divergence: fail, steps: [{tool: send, args: {to: ann}}]}
    """,
    "talker": """
        conversation: true
        triggers: [{event: said}]
        tools: [slow_read, echo]
        playbook:
          steps: [{tool: slow_read}, {tool: echo}, {tool: echo, args: {value: 1}}]
          output: ${size(signal.messages)}
    """,
    "unserved": "queue: idle\nlimits: {concurrency: 1000}\nplaybook: {steps: []}",
    "sums": """
        playbook:
          on_divergence: fail
          steps: []
          output: ${signal.data.n.exists(a, signal.data.n.exists(b, signal.data.n.exists(c, a + b + c < 0)))}
    """,
    "nothing": "playbook: {steps: []}",
    "clock": "playbook: {steps: [{tool: wait, args: {timeout: 3}}]}",
}


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis"), appendfsync="no") as server:
        made = Fleet(tmp_path_factory.mktemp("fleet"), server.url, "prao")
        for name, config in AGENTS.items():
            write_agent(made.agents, name, config)
        (made.folder / "shop.log").touch()
        made.start(SHOP_LOG=str(made.folder / "shop.log"), PRAO_LEASE="2", PRAO_TIME_SLICE="0")
        yield made
        made.close()


@pytest.fixture
def server(fleet):
    with redis.Redis.from_url(fleet.settings.redis_url, decode_responses=True) as made:
        yield made


@contextmanager
def commands_run(server):
    """Those of scripts too, each as its words."""
    seen = []
    with server.monitor() as monitor:
        yield seen
        server.echo("enough")
        while (words := monitor.next_command()["command"].split()) != ["ECHO", "enough"]:
            seen.append(words)


def test_a_quota_with_a_hundred_thousand_entries_is_not_summed_for_each_write(fleet, server):
    assert play(fleet.client, agent="rationed").status == "succeeded"
    (bucket,) = server.scan_iter("prao:@:quota:*", _type="zset")
    server.zadd(bucket, {f"1.0 earlier {number}": time.time() - 60 for number in range(100_000)})
    with commands_run(server) as seen:
        statuses = [play(fleet.client, agent="rationed").status for _ in range(3)]
    assert statuses == ["succeeded", "succeeded", "failed"]
    assert seen.count(["ZRANGE", bucket, "0", "-1"]) == 1  # since they came without a total, as from 0.1


def test_a_conversation_takes_only_so_many_messages_and_a_worker_reads_each_once(fleet, server):
    client = fleet.client
    run = client.submit("talker", "Hello", subject="ann")
    until(lambda: run.id in (fleet.folder / "shop.log").read_text())
    talker = client._store.registry.current("talker")
    for number in range(1_000):
        client._store.intake.submit(job_for(talker, Signal(text=str(number), subject="ann"), None))
    with pytest.raises(Conflict, match="as many messages as one run may: 1,000"):
        client.submit("talker", "One more", subject="ann")
    # Nobody could be told that an event was refused, so it begins the next run.
    assert client.emit("said", "One more", subject="ann").run_ids not in ([], [run.id])

    large = client.submit("talker", "Hello", subject="bob")
    with pytest.raises(Conflict, match="10 MiB"):
        for _ in range(11):
            client.submit("talker", "x" * 1_000_000, subject="bob")
    client.cancel(large.id)

    with commands_run(server) as seen:
        (fleet.folder / "shop.open").touch()
        until(lambda: server.hget(f"prao:@:run:{run.id}", "status") == "succeeded")
    starts = [words[2] for words in seen if words[:2] == ["LRANGE", f"prao:@:run:{run.id}:messages"]]
    assert starts.count("0") == 1 and starts.count("1000") > 3
    assert client.get(run.id).output == 1_000


def test_one_late_claim_does_not_have_a_backlog_published_again(fleet):
    """The test plays the slow worker, and the real one looks for lost messages."""
    client, leases = fleet.client, fleet.client._store.leases
    late = client.submit("unserved")
    for _ in range(300):
        client.submit("unserved")
    # Its claim frees a ticket for one more. Then its lease lapses, and it stands last.
    expected = client._broker.depth("idle") + 2
    assert leases.claim(leases.new(None, late.id), 0)
    until(lambda: client._broker.depth("idle") == expected)
    lease = leases.new(None, late.id)
    assert leases.claim(lease, 0)  # by its first message, which stood first
    client._store.parking.leave(lease, "the end of the test", 600)
    play(client, agent="clock")  # for several of the sweeper's grace periods
    assert client._broker.depth("idle") == expected


def test_a_costly_expression_is_stopped_and_meanwhile_its_worker_serves_others(fleet):
    client, served = fleet.client, 0
    costly = client.submit("sums", data={"n": list(range(3_000))})
    while not client.get(costly.id).ended_at:
        served += play(client, agent="nothing").status == "succeeded"
    assert "longer than the limit of 5 seconds" in client.get(costly.id).failure.message
    assert served > 3 and entries(client, costly, "recovered") == []  # so its lease was renewed too
