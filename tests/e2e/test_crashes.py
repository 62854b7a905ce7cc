"""Real workers that are killed, paused or cut off. The shop's own log is the judge."""

import signal
import sys
from collections import Counter

import pytest
from celery import Celery

from prao import Unavailable
from prao.base.fault_points import POINTS
from prao.client.broker import Broker
from tests.support.agents import write_agent
from tests.support.runs import answer, asked, entries
from tests.support.waiting import until

STEP_POINTS = [point for point in POINTS if point.startswith(("perceive", "reason", "act", "observe"))]

THREE_WRITES = """
    tools: [{name: refund, needs_approval: false}, {name: pay, needs_approval: false},
       {name: send, needs_approval: false}]
    playbook:
      steps:
        - {tool: refund, args: {order_id: "${signal.text}", hold: "${has(signal.data.hold)}"}}
        - {tool: pay, args: {account: "${signal.text}"}}
        - {tool: send, args: {to: "${signal.text}"}}
"""


def assert_each_written_once(effects, names):
    for kind, field in (("refund", "order_id"), ("pay", "account"), ("send", "to")):
        assert Counter(effects.values(kind, field)) == Counter(names), kind


# One worker for each point. They are forked, which spares each of them the seconds that imports take.
DOOMED = """
import os, signal, sys
from prao.base import fault_points
from prao.base.settings import Settings
from prao.agent.loading import load_catalog
from prao.runtime.celery.workers import run_worker
load_catalog(Settings.load())
for point in sys.argv[1:]:
    if os.fork() == 0:
        signal.alarm(170)
        fault_points.armed[point] = lambda: os.kill(os.getpid(), signal.SIGKILL)
        run_worker(Settings.load(), concurrency=1, queues=[point])
sys.exit(sum(os.wait()[1] == signal.SIGKILL for _ in sys.argv[1:]))
"""


def test_a_worker_killed_at_any_fault_point_loses_nothing_and_repeats_nothing(fleet, effects):
    for point in STEP_POINTS:
        write_agent(fleet.agents, point, f"{THREE_WRITES}    queue: {point}")
    doomed = fleet.start(command=[sys.executable, "-c", DOOMED, *STEP_POINTS])
    # By send_task, so that a worker is the one to publish even the first step.
    with Celery(broker=fleet.broker_url, set_as_current=False) as app:
        ids = [
            app.send_task("prao.submit", [point, point], queue=f"{fleet.settings.namespace}.{point}").id
            for point in STEP_POINTS
        ]
    assert doomed.process.wait(120) == len(STEP_POINTS)
    fleet.start(queues=STEP_POINTS)
    assert {fleet.client.wait(run_id, 90).status for run_id in ids} == {"succeeded"}
    assert_each_written_once(effects, STEP_POINTS)


def test_thirty_writes_in_flight_are_taken_over_under_their_keys(fleet, effects):
    write_agent(fleet.agents, "shop", THREE_WRITES)
    first = fleet.start(concurrency=30)
    names = [f"order-{n}" for n in range(30)]
    runs = [fleet.client.submit("shop", name, data={"hold": True}) for name in names]
    until(lambda: len(effects.all("refund")) == 30)
    second = fleet.start(concurrency=30)
    first.kill()
    effects.open_gate()
    assert {fleet.client.wait(run.id, 90).status for run in runs} == {"succeeded"}
    assert_each_written_once(effects, names)
    assert Counter(effects.values("refund_call", "pid")) == {first.pid: 30, second.pid: 30}


HELD_SEND = """
    tools: [{name: send, needs_approval: false}]
    playbook: {steps: [{tool: send, args: {to: a, hold: true}}]}
"""


def test_a_live_worker_keeps_a_slow_step_and_a_paused_one_still_reports_its_result(fleet, effects):
    write_agent(fleet.agents, "shop", HELD_SEND)
    write_agent(fleet.agents, "clock", "playbook: {steps: [{tool: wait, args: {timeout: 7}}]}")
    slow, client = fleet.start(), fleet.client
    run = client.submit("shop")
    until(lambda: effects.all("send"))
    fleet.start()
    client.wait(client.submit("clock").id, 60)  # more than two leases
    assert (client.get(run.id).status, entries(client, run, "recovered")) == ("running", [])

    slow.signal(signal.SIGSTOP)
    question = asked(client, client.wait(run.id, 60))
    assert question.reason == "uncertain"
    effects.open_gate()
    slow.signal(signal.SIGCONT)
    until(lambda: client.get(run.id).status == "succeeded")
    assert (client.escalation(question.id).status, len(effects.all("send"))) == ("withdrawn", 1)


def test_sigterm_lets_a_step_in_flight_finish(fleet, effects):
    write_agent(fleet.agents, "shop", HELD_SEND)
    worker = fleet.start()
    run = fleet.client.submit("shop")
    until(lambda: effects.all("send"))
    worker.signal(signal.SIGTERM)
    until(lambda: "shutdown" in worker.output.lower())
    effects.open_gate()
    assert worker.process.wait(60) == 0
    assert [call.status for call in fleet.client.get(run.id).calls] == ["done"]


DOUBLING = """
from prao.client.broker import Broker
from prao.base.settings import Settings
from prao.runtime.celery.workers import run_worker
publish = Broker.publish
Broker.publish = lambda broker, hint: [publish(broker, hint), publish(broker, hint)]
run_worker(Settings.load(), concurrency=4)
"""


def test_every_message_delivered_twice_changes_nothing(fleet, effects, monkeypatch):
    publish = Broker.publish
    monkeypatch.setattr(
        Broker, "publish", lambda broker, hint: [publish(broker, hint), publish(broker, hint)]
    )
    write_agent(fleet.agents, "shop", THREE_WRITES)
    for worker in [fleet.start(command=[sys.executable, "-c", DOUBLING], wait=False) for _ in range(2)]:
        worker.wait_until_ready()
    names = [f"order-{n}" for n in range(20)]
    runs = [fleet.client.submit("shop", name) for name in names]
    assert {len(fleet.client.wait(run.id, 60).calls) for run in runs} == {3}
    assert_each_written_once(effects, names)
    assert len(effects.all("refund_call")) == 20


def test_a_tool_that_kills_its_worker_ends_in_the_inbox(fleet):
    write_agent(fleet.agents, "shop", "tools: [poison]\nplaybook: {steps: [{tool: poison}]}")
    for worker in [fleet.start(wait=False) for _ in range(4)]:
        worker.wait_until_ready()
    run = fleet.client.wait(fleet.client.submit("shop").id, 90)
    assert asked(fleet.client, run).reason == "crashed"
    assert sum(worker.alive for worker in fleet.workers) == 1
    assert answer(fleet.client, run, "abort").failure.reason == "aborted"


def test_redis_killed_in_the_middle_of_a_write_loses_nothing(fragile_fleet, own_redis, effects):
    fleet = fragile_fleet
    write_agent(fleet.agents, "shop", THREE_WRITES)
    fleet.start(concurrency=2)
    names = [f"order-{n}" for n in range(6)]
    runs = [fleet.client.submit("shop", name, data={"hold": True}) for name in names]
    until(lambda: len(effects.all("refund")) == 2)
    own_redis.kill()
    effects.open_gate()
    with pytest.raises(Unavailable):
        fleet.client.submit("shop", "refused")
    own_redis.start()
    assert {fleet.client.wait(run.id, 90).status for run in runs} == {"succeeded"}
    assert_each_written_once(effects, names)


FOLLOW_UP = """
    tools: [{name: send, needs_approval: false}, tag]
    playbook:
      steps:
        - {tool: send, args: {to: "${signal.subject}", body: follow-up}}
        - {id: reply, tool: wait,
           args: {event: replied, subject: "${signal.subject}", timeout: "${signal.data.wait}"}}
        - {tool: tag, when: "!steps.reply.result.timed_out",
           args: {label: "${signal.subject + ':' + steps.reply.result.event.text}"}}
        - {tool: finish, when: "!steps.reply.result.timed_out"}
        - {tool: wait, args: {timeout: 1}}
        - {tool: send, args: {to: "${signal.subject}", body: another angle}}
"""


def test_the_follow_up_plan_takes_each_branch_with_everything_restarted_during_the_wait(
    fragile_fleet, own_redis, effects
):
    fleet, client = fragile_fleet, fragile_fleet.client
    write_agent(fleet.agents, "shop", FOLLOW_UP)
    worker = fleet.start()
    patience = {"keen": "48h", "cold": "48h", "silent": 5}
    runs = [client.submit("shop", subject=who, data={"wait": wait}) for who, wait in patience.items()]
    until(lambda: len(list(client.runs(status="waiting"))) == 3)
    worker.kill()
    own_redis.kill()
    own_redis.start()
    client.emit("replied", "meeting", subject="keen")
    fleet.start()
    client.emit("replied", "refusal", subject="cold")
    assert {client.wait(run.id, 60).status for run in runs} == {"succeeded"}
    assert sorted(effects.values("tag", "label")) == ["cold:refusal", "keen:meeting"]
    assert Counter(effects.values("send", "to")) == {"keen": 1, "cold": 1, "silent": 2}
