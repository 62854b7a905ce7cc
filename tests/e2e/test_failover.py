"""A real worker on a primary, two replicas and three Sentinels, which are also its broker."""

import asyncio
from collections import Counter

import pytest
from celery import Celery
from flower.utils.broker import Broker as FlowersBroker

from ops.sentinel_servers import SentinelServers
from prao import Client, NotFound, Unavailable
from prao.client.broker import celery_app
from prao.runtime.doctor import examine
from prao.store.pubsub import ChangeFeed
from prao.store.readiness import why_refused
from tests.support.agents import Effects, write_agent
from tests.support.fleet import Fleet
from tests.support.runs import play
from tests.support.waiting import until

AGENTS = {
    "mail": """
        tools: [slow_read, {name: send, needs_approval: false}]
        playbook: {steps: [{tool: slow_read}, {tool: send, args: {to: "${signal.text}"}}]}
    """,
    "refund": """
        tools: [{name: refund, needs_approval: false}]
        playbook: {steps: [{tool: refund, args: {order_id: "${signal.text}", hold: true}}]}
    """,
    "asks": "tools: [send]\nplaybook: {steps: [{tool: send, args: {to: approved}}]}",
    "echo": "playbook: {steps: [], output: '${signal.text}'}",
}


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """With no `min-replicas-to-write`, so that only prao stands between a lone primary and a write."""
    with SentinelServers(tmp_path_factory.mktemp("servers")) as made:
        yield made


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, servers):
    made = Fleet(tmp_path_factory.mktemp("fleet"), servers.url, "prao")
    made.settings = made.settings.model_copy(update={"min_replicas": 1})
    made.client = Client(settings=made.settings)
    for name, config in AGENTS.items():
        write_agent(made.agents, name, config)
    made.start(concurrency=8, SHOP_LOG=str(made.folder / "shop.log"), PRAO_MIN_REPLICAS="1")
    yield made
    made.close()


@pytest.fixture
def effects(fleet, servers):
    servers.wait_until_whole()
    for leftover in fleet.folder.glob("shop.*"):
        leftover.unlink()
    return Effects(fleet.folder / "shop.log")


def findings(fleet, **changes):
    found = examine(fleet.settings.model_copy(update=changes), only=["redis"])
    return [(each.status, each.detail) for each in found if each.service in ("failover", "sentinels")]


def intents_on(server, run):
    return server.admin.hexists(f"prao:@:run:{run.id}", "writing")


def status(client, run):
    """A client fails fast while there is no primary."""
    try:
        return client.get(run.id).status
    except Unavailable:
        return None


def test_every_kind_of_connection_finds_the_primary(fleet, servers):
    async def hears():
        changes = ChangeFeed(servers.url)
        with changes.watching("prao:anything") as bell:
            heard = await bell.wait(30)
        await changes.close()
        return heard

    assert asyncio.run(hears())
    with celery_app(fleet.settings) as app:
        assert app.control.inspect(timeout=30, limit=1).ping()
        broker = FlowersBroker(
            app.connection().as_uri(include_password=True),
            broker_options=app.conf.broker_transport_options,
            broker_use_ssl=app.conf.broker_use_ssl,
        )
        assert asyncio.run(broker.queues(["prao"])) == [{"name": "prao", "messages": 0}]
        options, urls = app.conf.broker_transport_options, app.url
    with Celery(broker=urls, broker_transport_options=options, set_as_current=False) as theirs:
        task = theirs.send_task("prao.submit", ["echo", "Hi"], queue="prao")
    assert fleet.client.wait(task.id, 30).output == "Hi"


def test_doctor_counts_replicas_and_sentinels(fleet):
    enough, unguarded, watching = findings(fleet)
    assert enough == ("ok", "PRAO_MIN_REPLICAS is 1, and the primary has 2 connected.")
    assert unguarded[0] == "warning" and "min-replicas-to-write 1" in unguarded[1]
    assert watching == ("ok", "3 watch prao, and can agree to replace its primary.")
    assert [findings(fleet, min_replicas=wanted)[0][0] for wanted in (0, 2, 3)] == ["warning"] * 2 + [
        "failed"
    ]


def test_while_the_replicas_lag_nothing_is_accepted_and_no_write_begins(fleet, servers, effects):
    client, primary = fleet.client, servers.primary
    asking, mailing = play(client, agent="asks"), client.submit("mail", "ann")
    until(lambda: effects.all("reading"))
    primary.shut_out("replica")
    try:
        effects.open_gate()
        for unconfirmed in (
            lambda: client.submit("echo", "Once", key="lagging"),
            lambda: client.submit("echo", "Once", key="lagging"),  # which writes nothing new
            lambda: client.resolve(asking.escalation_id, "approve"),
        ):
            with pytest.raises(Unavailable, match="Only 0 of the 1 replicas"):
                unconfirmed()
        assert "PRAO_MIN_REPLICAS" in why_refused(client._store)
        until(lambda: intents_on(primary, mailing))
        assert effects.all("send") == []
    finally:
        primary.let_in()
    assert {client.wait(run.id, 60).status for run in (asking, mailing)} == {"succeeded"}
    assert sorted(effects.values("send", "to")) == ["ann", "approved"]
    client.submit("echo", "Once", key="lagging")
    assert [run.key for run in client.runs(agent="echo")].count("lagging") == 1


def test_a_primary_that_is_cut_off_begins_no_write_and_its_successor_makes_each_once(fleet, servers, effects):
    client, old, names = fleet.client, servers.primary, ["ann", "bob", "cy"]
    runs = [client.submit("mail", name) for name in names]
    until(lambda: len(effects.all("reading")) == 3)
    old.shut_out("replica")
    effects.open_gate()
    until(lambda: all(intents_on(old, run) for run in runs))
    with pytest.raises(Unavailable):
        client.submit("echo", key="never-accepted")
    (lost,) = [run for run in client.runs(agent="echo") if run.key == "never-accepted"]
    old.shut_out("sentinel")
    servers.wait_for_failover(old)
    until(lambda: {status(client, run) for run in runs} == {"succeeded"}, 90)
    with pytest.raises(NotFound):
        client.get(lost.id)
    assert Counter(effects.values("send", "to")) == Counter(names)
    assert old.admin.role()[0] == b"master"  # so the worker has left it without being told to
    old.let_in()
    old.admin.replicaof("127.0.0.1", servers.primary.port)  # as the Sentinels would, ten seconds later


def test_writes_in_flight_outlast_the_death_of_the_primary_and_of_a_sentinel(fleet, servers, effects):
    client, old, names = fleet.client, servers.primary, ["1", "2", "3"]
    runs = [client.submit("refund", name) for name in names]
    until(lambda: len(effects.all("refund")) == 3)
    old.kill()
    servers.sentinels[0].kill()
    effects.open_gate()
    until(lambda: {status(client, run) for run in runs} == {"succeeded"}, 120)
    assert sorted(effects.values("refund_call", "order_id")) == names
    until(lambda: why_refused(client._store) is None, 60)  # once the other replica follows the new primary
    assert play(client, "Still here", agent="echo").output == "Still here"
    assert "Only 2 in the URL could replace the primary" in findings(fleet)[-1][1]
