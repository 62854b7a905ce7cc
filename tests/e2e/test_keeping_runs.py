"""A worker keeps a run between its steps, and each step is still a task.

A dead worker's steps move at once.
"""

import signal
import threading

import pytest
import redis

from prao.client.broker import celery_app
from tests.support.agents import write_agent
from tests.support.model_server import ModelServer, say
from tests.support.runs import entries, play
from tests.support.waiting import until

TWO_WRITES = """
    tools: [tag, {name: refund, needs_approval: false}]
    playbook:
      steps:
        - {tool: tag, args: {label: a}}
        - {tool: refund, args: {order_id: A1, hold: "${signal.text == 'hold'}"}}
"""
PHASES = ["perceive", "reason", "act", "observe", "act", "observe", "reason"]


def pushes(server):
    return server.info("commandstats").get("cmdstat_lpush", {}).get("calls", 0)


@pytest.mark.parametrize(("time_slice", "through_the_broker"), [("1m", 1), ("0", 7)])
def test_each_phase_is_a_task_with_its_own_id_and_events(fragile_fleet, time_slice, through_the_broker):
    fleet, events, listening = fragile_fleet, [], threading.Event()
    write_agent(fleet.agents, "shop", TWO_WRITES)
    fleet.start(PRAO_TIME_SLICE=time_slice)
    with celery_app(fleet.settings) as app, app.connection_for_read() as connection:
        receiver = app.events.Receiver(connection, handlers={"*": events.append})
        receiver.on_consume_ready = lambda *_, **__: listening.set()
        thread = threading.Thread(target=receiver.run, daemon=True)
        thread.start()
        until(lambda: listening.is_set() and events)
        server = redis.Redis.from_url(fleet.settings.redis_url)
        before = pushes(server)
        run = play(fleet.client)
        until(lambda: sum(each["type"] == "task-succeeded" for each in events) == 7)
        receiver.should_stop = True
        thread.join()
    received = [each for each in events if each["type"] == "task-received"]
    ids = [each["uuid"] for each in received]
    assert [each["name"] for each in received] == [f"shop.{phase}" for phase in PHASES]
    assert ([each["parent_id"] for each in received[1:]], {each["root_id"] for each in received}) == (
        ids[:-1],
        {run.id},
    )
    assert [each["uuid"] for each in events if each["type"] == "task-started"] == ids
    assert (len(set(ids)), pushes(server) - before) == (7, through_the_broker)


def test_inspect_shows_a_kept_step_and_a_worker_that_stops_hands_the_run_on(fleet, effects):
    write_agent(fleet.agents, "shop", TWO_WRITES)
    worker = fleet.start(PRAO_TIME_SLICE="1m")
    run = fleet.client.submit("shop", "hold")
    until(lambda: effects.all("refund"))
    with celery_app(fleet.settings) as app:
        (active,) = until(lambda: app.control.inspect(timeout=2, limit=1).active()).values()
    assert [(each["name"], each["type"]) for each in active] == [("shop.act", "prao.act")]
    worker.signal(signal.SIGTERM)
    until(lambda: not fleet.client.workers() or "shutdown" in worker.output.lower())
    effects.open_gate()
    until(lambda: not worker.alive)
    assert fleet.client.get(run.id).status == "running"
    fleet.start()
    assert (fleet.client.wait(run.id, 60).status, entries(fleet.client, run, "recovered")) == (
        "succeeded",
        [],
    )


def test_a_killed_workers_steps_do_not_wait_for_their_lease_and_a_frozen_ones_do(fleet, effects):
    write_agent(fleet.agents, "shop", TWO_WRITES)
    first = fleet.start(PRAO_LEASE="10m")
    run = fleet.client.submit("shop", "hold")
    until(lambda: effects.all("refund"))
    connection = fleet.client._store.connection
    holders = connection.keys().fleet("holders")
    fleet.start()  # with a lease of three seconds, so it soon takes a closed connection for a death
    first.signal(signal.SIGSTOP)
    frozen_at = connection.now()
    until(lambda: float(connection.call("HGET", connection.keys().fleet("sweeps"), "last")) > frozen_at + 2)
    assert (entries(fleet.client, run, "recovered"), set(connection.call("HVALS", holders))) == ([], {b"0"})
    first.kill()
    effects.open_gate()
    assert fleet.client.wait(run.id, 60).status == "succeeded"


def test_a_provider_that_hangs_leaves_a_thread_for_other_runs(fleet):
    write_agent(fleet.agents, "shop", TWO_WRITES)
    write_agent(fleet.agents, "thinker")
    answering = threading.Event()
    with ModelServer() as model:
        model.answer_with(lambda request: answering.wait(120) and say("Done."))
        quick = "import prao.engine.calls_in_flight as calls; calls.LEAST_PATIENCE = 1\n"
        fleet.start(concurrency=3, prelude=quick, PRAO_MODEL="openai:mine", PRAO_MODEL_URL=model.url)
        thinkers = [fleet.client.submit("thinker") for _ in range(12)]
        until(lambda: fleet.client.fleet().models_down)
        assert play(fleet.client).status == "succeeded"
        answering.set()
        assert {fleet.client.wait(each.id, 90).status for each in thinkers} == {"succeeded"}
