"""Tenants take turns, whatever made their work."""

import pytest

from tests.support.agents import write_agent
from tests.support.runs import as_tenant, play

MANY = 120
WORK = "{tool: echo, args: {value: '${signal.text}'}}"


def shop(*steps, more=""):
    return f"tools: [echo, delegate]\nplaybook: {{steps: [{', '.join([*steps, WORK])}]}}\n{more}"


@pytest.fixture
def done():
    return []


@pytest.fixture
def make(harness, done):
    return lambda config: harness(config, tools={"echo": lambda value: done.append(value)})


@pytest.mark.parametrize("source", ["submits", "urgency", "limit", "fan-out", "event"])
def test_one_job_waits_for_a_handful_of_another_tenants(make, done, tmp_path, source):
    waiting = "{tool: wait, when: signal.text == 'a', args: {event: go}}"
    write_agent(
        tmp_path / "agents",
        "parent",
        "playbook: "
        f"{{steps: [{{for_each: {list(range(MANY))}, tool: delegate, args: {{agent: shop, text: a}}}}]}}",
    )
    h = make(shop(*[waiting] * (source == "event"), more="limits: {concurrency: 2}" * (source == "limit")))
    acme, bolt = as_tenant(h, "acme"), as_tenant(h, "bolt")
    if source == "fan-out":
        acme.submit("parent")
    for _ in range(MANY * (source != "fan-out")):
        acme.submit("shop", "a", urgency=1 if source == "urgency" else None)
    if source == "event":
        h.work()
        acme.emit("go")
    for _ in range(10):
        h.step()
    bolt.submit("shop", "b", urgency=0)
    h.work()
    assert len(done) == MANY + 1
    assert done.index("b") < 20
    left = h._store.connection.call("KEYS", f"{h._keys.namespace}:*")
    assert [
        key for key in left if any(kind in key for kind in (b":ready:", b":tickets:", b":turns", b":parked"))
    ] == []


def test_urgency_orders_a_tenants_own_work_and_what_has_waited_long_rises(make, done):
    h = make(shop(more="limits: {concurrency: 1}"))
    h.submit("shop", "first")
    h.submit("shop", "old", urgency=0, impact=0)
    h._store.connection.clock_offset += 600
    for name, urgency in (("calm", 0.1), ("urgent", 1)):
        h.submit("shop", name, urgency=urgency)
    h.work()
    assert done == ["first", "old", "urgent", "calm"]


@pytest.mark.parametrize("overall", ["", "concurrency: 3, "])
def test_a_tenant_has_at_most_so_many_runs_at_work(make, done, overall):
    h = make(shop(more=f"limits: {{{overall}concurrency_per_tenant: 2}}"))
    clients = [as_tenant(h, name) for name in ("acme", "bolt")]
    for client in clients:
        for _ in range(6):
            client.submit("shop", client.tenant)
    most = [0, 0, 0]
    while h.step():
        running = [len(list(client.runs(status="running"))) for client in clients]
        most = list(map(max, most, [*running, sum(running)]))
    assert (len(done), most[0] <= 2, most[1] <= 2, most[2] <= (3 if overall else 4), max(most[:2])) == (
        12,
        True,
        True,
        True,
        2,
    )


def test_beyond_its_rate_a_tenants_jobs_wait(make, done):
    h = make(shop(more="limits: {runs_per_tenant: {max: 2, per: 1h}}"))
    runs = [play(h, str(number)) for number in range(5)]
    as_tenant(h, "bolt").submit("shop", "b")
    h.advance("59m")
    assert (done, "runs_per_tenant" in runs[2].waiting_for) == (["0", "1", "b"], True)
    h.advance("2m")
    assert done[3:] == ["2", "3"]
    assert h.cancel(runs[4].id).status == "cancelled"


def test_an_event_costs_a_step_only_for_the_waiters_that_it_matches(make, done):
    h = make(shop("{tool: wait, args: {event: paid, where: 'event.data.order == signal.data.order'}}"))
    for order in range(30):
        h.submit("shop", str(order), data={"order": order})
    h.work()
    h.emit("paid", data={"order": 7})
    h._store.sifter.sift()
    assert len(h._offered) == 1
    h.emit("paid", data={"order": 9})
    h.work()
    assert done == ["7", "9"]
