"""Real workers that cannot take a run: its agent is gone, it is from a newer release, or it kills them."""

import json
import sys
from collections import Counter

import httpx2
import pytest
import redis

from prao.agent.loading import load_catalog
from prao.runtime.embedded import ports
from prao.surfaces.http.app import create_app
from prao.surfaces.http.server import serving
from tests.support.agents import write_agent
from tests.support.command_line import CommandLine
from tests.support.http_api import ADMIN, bearer
from tests.support.model_server import ModelServer, call, say
from tests.support.runs import asked, entries, play
from tests.support.slack_double import SlackDouble
from tests.support.waiting import until

MAIL = """
    tools: [{name: send, needs_approval: false}]
    playbook: {steps: [{tool: send, args: {to: "${signal.text}"}}]}
"""


def parked(client, agent):
    return [run for run in client.runs(agent=agent) if "a worker that has" in (run.waiting_for or "")]


def steps_offered(fleet):
    with redis.Redis.from_url(fleet.settings.redis_url) as server:
        runs = server.zrange(f"{fleet.settings.namespace}:@:runs", 0, -1)
        return sum(int(server.hget(run, "seq")) for run in runs)


@pytest.fixture
def slack():
    with SlackDouble() as double:
        yield double


def test_the_runs_of_a_removed_agent_are_parked_and_one_entry_speaks_for_them(
    fleet, effects, slack, tmp_path
):
    client, names = fleet.client, [f"to-{number}" for number in range(40)]
    settings = json.dumps(slack.settings | {"slack_token": {"env": "BOT"}})
    notify = f"    settings: {settings}\n    escalation: {{notify: [{{slack: '#support'}}]}}"
    fleet.env["BOT"] = slack.token
    write_agent(fleet.agents, "back", MAIL)
    write_agent(fleet.agents, "gone", MAIL + notify)
    for agent in load_catalog(fleet.settings, [fleet.agents]).agents.values():
        client._store.registry.publish(agent.definition)
    for name in names:
        client.submit("back", name)
        client.submit("gone", "nobody")
    write_agent(tmp_path / "others", "echo", "playbook: {steps: [], output: fine}")
    fleet.start(PRAO_AGENTS=str(tmp_path / "others"), PRAO_LEASE="1")

    until(lambda: len(parked(client, "back")) == len(parked(client, "gone")) == 40)
    assert parked(client, "gone")[0].waiting_for == "a worker that has the tool send of the agent gone"
    assert play(client, agent="echo").output == "fine"
    offered = steps_offered(fleet)
    until(lambda: client.fleet().inbox.size == 2)
    assert steps_offered(fleet) == offered
    back, gone = sorted(client.escalations(), key=lambda each: each.agent)
    assert (gone.reason, gone.actions) == ("no_worker", ["retry", "abort"])
    assert "40 runs of gone cannot go on" in gone.summary and "the tool send" in gone.summary
    (notice,) = until(lambda: slack.texts("#support"))
    assert gone.summary in notice

    prao = CommandLine(tmp_path / "user")
    prao.env |= fleet.env
    shown = prao("inbox", "--agent", "gone").out()
    assert f"prao resolve {gone.id} retry\n" in shown and f"prao resolve {gone.id} abort\n" in shown
    assert "cancels them" in prao("resolve", gone.id, "abort", "--by", "ann").err()
    until(lambda: {run.status for run in client.runs(agent="gone")} == {"cancelled"})

    app = create_app(fleet.settings.model_copy(update={"api_token": ADMIN}))
    with (
        ports.listen(0, "") as listener,
        serving(app, listener) as url,
        httpx2.Client(base_url=url, headers=bearer(ADMIN), trust_env=False) as api,
    ):
        assert [each["id"] for each in api.get("/v1/escalations").json()["items"]] == [back.id]
        assert api.post(f"/v1/escalations/{back.id}/resolve", json={"action": "retry"}).is_success
    (again,) = until(lambda: list(client.escalations()))  # a retry has not brought the agent back
    assert (again.agent, again.reason) == ("back", "no_worker")

    fleet.start()
    until(lambda: {run.status for run in client.runs(agent="back")} == {"succeeded"}, 60)
    assert Counter(effects.values("send", "to")) == Counter(names)
    until(lambda: client.escalation(again.id).status == "withdrawn")
    assert client.fleet().inbox.size == 0


SUPERVISED = """
import os, signal
from prao.agent.loading import load_catalog
from prao.base.settings import Settings
from prao.runtime.celery.workers import run_worker
load_catalog(Settings.load())
reader, writer = os.pipe()
for _ in range(6):  # forked, which spares each the seconds that imports take
    if os.fork() == 0:
        import threading
        os.close(writer)
        threading.Thread(target=lambda: (os.read(reader, 1), os._exit(0)), daemon=True).start()
        run_worker(Settings.load(), concurrency=12)
    os.wait()
    print("A worker has died.", flush=True)
"""
KILLS_IN_COMPANY = '''
import os, signal, time
from pathlib import Path
from prao import tool

here = []


def company():
    deadline = time.monotonic() + 0.3
    while len(here) < 9 and time.monotonic() < deadline:
        time.sleep(0.01)


@tool(effect="read")
def work(poison: bool) -> None:
    """Outlasts the poison whenever they share a worker, which then dies."""
    here.append(poison)
    company()
    if poison:
        os.kill(os.getpid(), signal.SIGKILL)
    while True in here:
        time.sleep(0.01)
'''


def test_a_run_that_kills_its_worker_takes_no_neighbour_with_it(fleet):
    config = "tools: [work]\nplaybook: {steps: [{tool: work, args: {poison: '${signal.text == \"x\"}'}}]}"
    write_agent(fleet.agents, "shop", config, KILLS_IN_COMPANY)
    client = fleet.client
    supervisor = fleet.start(command=[sys.executable, "-c", SUPERVISED], PRAO_LEASE="1")
    *innocent, poison = [client.submit("shop", text) for text in "oooooooox"]
    assert [client.wait(run.id, 90).status for run in innocent] == ["succeeded"] * 8
    assert any(entries(client, run, "recovered") for run in innocent)
    question = asked(client, client.wait(poison.id, 90))
    assert question.reason == "crashed" and "died, froze or lost Redis" in question.summary
    assert supervisor.output.count("A worker has died.") == 3


def publish_from_the_future(fleet, agent, change):
    """Make the agent's current definition one that this release cannot run."""
    prefix = fleet.settings.namespace
    with redis.Redis.from_url(fleet.settings.redis_url) as server:
        stored = json.loads(server.hget(f"{prefix}:definitions", server.hget(f"{prefix}:agents", agent)))
        change(stored)
        server.hset(f"{prefix}:definitions", f"future-{agent}", json.dumps(stored))
        server.hset(f"{prefix}:agents", agent, f"future-{agent}")


FUTURES = {
    "format": lambda stored: stored.update(format=99),
    "key": lambda stored: stored["agent"].update(guard_of_tomorrow=True),
    "value": lambda stored: stored["agent"].update(limits={"on_limit": "negotiate"}),
    "shape": lambda stored: stored.update(format=99, agent="of another shape"),
}


def test_a_definition_from_a_newer_release_never_makes_a_model_call_go_uncounted(fleet):
    for name in FUTURES:
        write_agent(fleet.agents, name, "triggers: [{event: news}]\nplaybook: {steps: []}")
    write_agent(fleet.agents, "planned", "tools: [emit, delegate]\nlimits: {model_calls: 2}")
    client = fleet.client
    with ModelServer() as model:
        fleet.start(PRAO_MODEL="openai:scripted", PRAO_MODEL_URL=model.url)
        for name, change in FUTURES.items():
            publish_from_the_future(fleet, name, change)

        model.script(call("emit", type="news"), say("Told."))
        run = play(client, "Tell them.", agent="planned")
        assert (run.output, run.usage.model_calls, len(model.requests)) == ("Told.", 2, 2)

        def waiting(agent):
            return [run for run in client.runs(agent=agent) if "a newer worker" in (run.waiting_for or "")]

        until(lambda: all(waiting(name) for name in ("format", "key", "value")))

        for name in FUTURES:
            model.requests.clear()
            model.answer_with(lambda request: call("delegate", agent=name, text="Help."))  # noqa: B023
            run = client.submit("planned", "Ask for help.")
            until(lambda: client.get(run.id).waiting_for or client.get(run.id).ended_at)  # noqa: B023
            assert client.cancel(run.id).usage.model_calls == len(model.requests) <= 2, name
