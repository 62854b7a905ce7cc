"""Where RabbitMQ differs from Redis. `pytest --broker rabbitmq` runs other tests of workers on it."""

import pytest

from tests.support.agents import write_agent
from tests.support.fleet import Fleet
from tests.support.rabbitmq import RabbitMQ
from tests.support.runs import entries, play
from tests.support.waiting import until

pytestmark = [pytest.mark.trial, pytest.mark.timeout(600)]

SEND = """
    tools: [{name: send, needs_approval: false}]
    playbook: {steps: [{tool: send, args: {to: "${signal.text}", hold: "${signal.text == 'slow'}"}}]}
"""


@pytest.fixture(scope="module")
def rabbitmq(tmp_path_factory):
    """It waits five seconds for an acknowledgement, where a real one waits thirty minutes."""
    with RabbitMQ(tmp_path_factory.mktemp("rabbitmq"), "consumer_timeout = 5000") as server:
        yield server


@pytest.fixture
def fleet(tmp_path, redis_url, namespace, rabbitmq, effects):
    made = Fleet(tmp_path, redis_url, namespace, rabbitmq.url)
    write_agent(made.agents, "shop", SEND)
    yield made
    made.close()


def test_an_urgent_job_passes_those_that_came_before_it(fleet, effects):
    fleet.start(queues=["elsewhere"])  # publishes the agent
    runs = [fleet.client.submit("shop", "routine", urgency=0.1) for _ in range(10)]
    runs.append(fleet.client.submit("shop", "urgent", urgency=1, impact=1))
    fleet.start(concurrency=1)
    assert {fleet.client.wait(run.id, 60).status for run in runs} == {"succeeded"}
    assert effects.values("send", "to")[0] == "urgent"


def test_a_step_that_outlasts_the_acknowledgement_timeout_costs_neither_the_worker_nor_a_second_write(
    fleet, effects
):
    worker = fleet.start()
    slow = fleet.client.submit("shop", "slow")
    until(lambda: "PRECONDITION_FAILED" in worker.output, timeout=60)
    assert play(fleet.client, "next").status == "succeeded"
    effects.open_gate()
    assert fleet.client.wait(slow.id, 60).status == "succeeded"
    assert (effects.values("send", "to"), entries(fleet.client, slow, "recovered")) == (["slow", "next"], [])
    assert play(fleet.client, "last").status == "succeeded"


def test_jobs_are_accepted_while_rabbitmq_is_down_and_run_when_it_is_back(fleet, rabbitmq, effects):
    fleet.start(embedded=True)
    write_agent(fleet.agents, "keeper", "playbook: {steps: []}", memory=True)
    fleet.start(queues=["elsewhere"])
    runs = [fleet.client.submit("shop", "slow")]
    until(lambda: effects.all("send"))
    rabbitmq.kill()
    runs += [fleet.client.submit("shop", "meanwhile") for _ in range(3)]
    effects.open_gate()
    rabbitmq.start()
    assert {fleet.client.wait(run.id, 120).status for run in runs} == {"succeeded"}
    assert effects.values("send", "to") == ["slow", "meanwhile", "meanwhile", "meanwhile"]
    assert fleet.client.memory("keeper").facts("Acme") == []  # asked over the broker
