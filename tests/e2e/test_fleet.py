"""Two real workers, and the ways in. One is started by Celery's own command."""

import asyncio
import sys
import uuid

import pytest
from celery import Celery

from prao import AsyncClient, NotFound
from prao.client.broker import celery_app
from tests.support.agents import Effects, write_agent
from tests.support.fleet import Fleet
from tests.support.model_server import ModelServer, call, http_error, say
from tests.support.runs import entries, play
from tests.support.waiting import until

CELERY = [sys.executable, "-m", "celery", "-A", "prao.worker", "worker", "-c", "4", "-l", "info"]
AGENTS = {
    "echo": """
        input_schema: {properties: {n: {type: integer}}}
        tools: [echo]
        playbook: {steps: [{id: e, tool: echo, args: {value: "${signal.text}"}}], output: "${steps.e.result}"}
    """,
    "once": """
        tools: [{name: send, needs_approval: false, quota: {max: 1}}]
        playbook: {on_divergence: fail, steps: [{tool: send, args: {to: ann}}]}
    """,
    "slow": "tools: [slow_read]\nplaybook: {steps: [{tool: slow_read}]}",
    "narrow": "tools: [slow_read]\nlimits: {concurrency: 2}\nplaybook: {steps: [{tool: slow_read}]}",
    "boss": "playbook: {steps: [{tool: delegate, for_each: [1, 2, 3, 4, 5, 6], args: {agent: slow}}]}",
    "special": "queue: browsers\nplaybook: {steps: []}",
    "planned": "tools: [get_order]",
    "leaky": "settings: {key: {env: SHOP_ACCESS}}\ntools: [leak]\nplaybook: {steps: [{tool: leak}]}",
}
LEAK = """
    import logging
    from prao import tool

    @tool(effect="read")
    def leak(ctx) -> None:
        "Logs too much."
        logging.getLogger("shop").warning("Calling with %s", ctx.settings["key"])
"""


@pytest.fixture(scope="module")
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, redis_url, broker_url, model):
    made = Fleet(tmp_path_factory.mktemp("fleet"), redis_url, f"t{uuid.uuid4().hex[:10]}", broker_url)
    for name, config in AGENTS.items():
        write_agent(made.agents, name, config, *([LEAK] if name == "leaky" else []))
    made.env |= {
        "SHOP_LOG": str(made.folder / "shop.log"),
        "SHOP_ACCESS": "open-sesame",
        "PRAO_MODEL": "openai:scripted",
        "PRAO_MODEL_URL": model.url,
    }
    for worker in [made.start(wait=False), made.start(command=CELERY, wait=False)]:
        worker.wait_until_ready()
    yield made
    made.close()


@pytest.fixture
def effects(fleet):
    for leftover in fleet.folder.glob("shop.*"):
        leftover.unlink()
    return Effects(fleet.folder / "shop.log")


@pytest.fixture
def send(fleet):
    """As a service does that has Celery, and no prao."""
    with Celery(broker=fleet.broker_url, set_as_current=False) as app:
        yield lambda **kwargs: app.send_task("prao.submit", kwargs=kwargs, queue=fleet.settings.namespace).id


def test_a_plain_celery_app_can_submit_and_a_repeated_key_is_an_alias(fleet, send):
    first = send(agent="echo", text="Hi", key="ticket-77")
    assert fleet.client.wait(first, 30).output == "Hi"
    assert fleet.client.wait(send(agent="echo", text="Hi", key="ticket-77"), 30).id == first
    assert (
        "other input" in fleet.client.wait(send(agent="echo", text="Ho", key="ticket-77"), 30).failure.message
    )


@pytest.mark.parametrize(
    ("job", "reason", "told"),
    [
        ({"agent": "ecko"}, "unknown_agent", "echo"),
        ({"agent": "echo", "data": {"n": "x"}}, "invalid_input", "input_schema"),
        ({"agent": "echo", "txet": "Hi"}, "invalid_input", '"text"'),
        ({"agent": "echo", "data": "Hi"}, "invalid_input", "data"),
        ({}, "invalid_input", "name of an agent"),
    ],
)
def test_an_invalid_job_from_celery_becomes_a_failed_run_that_says_why(fleet, send, job, reason, told):
    failure = fleet.client.wait(send(**job), 30).failure
    assert failure.reason == reason and told in failure.message


def test_celery_inspect_sees_both_workers_and_their_tasks(fleet):
    with celery_app(fleet.settings) as app:
        registered = app.control.inspect(timeout=30, limit=2).registered()
    phases = {f"prao.{phase}" for phase in ("perceive", "reason", "act", "observe")}
    assert [phases <= set(tasks) for tasks in registered.values()] == [True, True]


def test_the_async_client_has_the_same_methods(fleet):
    async def main():
        async with AsyncClient(settings=fleet.settings, tenant="async") as client:
            runs = await asyncio.gather(*(client.submit("echo", str(n)) for n in range(3)))
            followed = [entry.type async for entry in client.trace(runs[0].id, follow=True)]
            ended = await asyncio.gather(*(client.wait(run.id, 30) for run in runs))
            return followed, [run.output for run in ended], await client.runs()

    followed, outputs, listed = asyncio.run(main())
    assert (followed[0], followed[-1], outputs, len(listed)) == ("submitted", "ended", ["0", "1", "2"], 3)
    public = {name for name in dir(fleet.client) if not name.startswith("_")}
    assert public - set(dir(AsyncClient(settings=fleet.settings))) == set()


def test_a_model_plans_over_http_and_its_429_is_waited_out(fleet, model):
    model.script(http_error(429, retry_after=1), call("get_order", order_id="7"), say("It is paid."))
    run = play(fleet.client, "Is order 7 paid?", agent="planned")
    assert (run.output, run.replans, run.usage.input_tokens) == ("It is paid.", 0, 200)
    assert len(entries(fleet.client, run, "retry")) == 1


def test_sixty_runs_against_a_quota_of_one_make_one_write(fleet, effects):
    runs = [fleet.client.submit("once") for _ in range(60)]
    statuses = sorted(fleet.client.wait(run.id, 60).status for run in runs)
    assert (statuses, len(effects.all("send"))) == (["failed"] * 59 + ["succeeded"], 1)


def test_children_run_at_the_same_time_across_workers(fleet, effects):
    run = fleet.client.submit("boss")
    until(lambda: len(effects.all("reading")) == 6)
    effects.open_gate()
    assert (fleet.client.wait(run.id, 30).status, len(set(effects.values("reading", "pid")))) == (
        "succeeded",
        2,
    )


def test_concurrency_holds_across_the_fleet(fleet, effects):
    runs = [fleet.client.submit("narrow") for _ in range(5)]
    until(lambda: len(effects.all("reading")) == 2)
    assert play(fleet.client, agent="echo").status == "succeeded"
    assert len(effects.all("reading")) == 2
    effects.open_gate()
    assert {fleet.client.wait(run.id, 30).status for run in runs} == {"succeeded"}


@pytest.mark.parametrize("by_celery", [False, True])
def test_only_a_worker_of_its_queue_takes_an_agent_s_steps(fleet, by_celery):
    run = fleet.client.submit("special")
    play(fleet.client, agent="echo")
    with pytest.raises(TimeoutError, match="queued"):
        fleet.client.wait(run.id, 0.2)
    special = (
        fleet.start(command=[*CELERY, "-Q", "browsers", "-n", "special"])
        if by_celery
        else fleet.start(queues=["browsers"])
    )
    assert fleet.client.wait(run.id, 30).status == "succeeded"
    special.kill()


def test_a_task_that_redis_refuses_is_kept_until_it_can_be_accepted(fleet, send):
    connection = fleet.client._store.connection
    connection.call("SET", turn := connection.keys().fleet("backup"), "restore under-way")
    try:
        job = send(agent="echo", text="Kept")
        until(lambda: any("a restore has not finished" in line for line in logged(fleet)))
    finally:
        connection.call("DEL", turn)
    assert fleet.client.wait(job, 30).output == "Kept"


def logged(fleet):
    return [line for worker in fleet.workers for line in worker.output.splitlines()]


@pytest.mark.parametrize("caught", [NotFound, TimeoutError])
def test_waiting_for_a_task_that_has_not_arrived_times_out(fleet, caught):
    with pytest.raises(caught, match="no worker has taken it yet"):
        fleet.client.wait(str(uuid.uuid4()), 0.1)


def test_a_lost_message_is_published_again(fleet, monkeypatch):
    monkeypatch.setattr(fleet.client._broker, "publish", lambda hint: None)
    assert play(fleet.client, "Lost", agent="echo").output == "Lost"


def test_logs_hold_no_secret_and_no_payload(fleet, send):
    for _ in range(6):
        fleet.client.wait(send(agent="leaky", text="a private matter"), 30)
    logged = "".join(worker.output for worker in fleet.workers)
    assert logged.count("Calling with [secret]") == 6 and "private matter" not in logged
