"""A tool on another queue, and a task of the user's own app on a Celery 5.3 that has no prao."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from prao.runtime.embedded.redis_server import RedisServer
from tests.support.agent_folders import write
from tests.support.agents import write_agent
from tests.support.fleet import Fleet
from tests.support.needs import missing
from tests.support.runs import answer, asked, play
from tests.support.waiting import until

DEPOT = """
    import importlib.util, json, os, time
    import celery

    app = celery.Celery("depot", broker=os.environ["DEPOT_BROKER"], backend=os.environ.get("DEPOT_BACKEND"))

    @app.task(name="depot.ship", bind=True)
    def ship(task, parcel):
        with open("shipped", "a") as log:
            print(json.dumps([parcel, task.request.id]), file=log)
        while parcel == "slow" and not os.path.exists("go"):
            time.sleep(0.02)
        if parcel == "broken":
            raise ValueError("It fell off the van.")
        has_prao = bool(importlib.util.find_spec("prao"))
        return {"parcel": parcel, "celery": celery.__version__, "has_prao": has_prao}
"""
SHOP = """
    tools:
      - name: ship
        task: depot.ship
        queue: %s
        effect: %s
        timeout: %s
        parameters: {type: object, properties: {parcel: {type: string}}, required: [parcel]}
    playbook:
      on_divergence: fail
      steps: [{id: s, tool: ship, args: {parcel: "${signal.text}"}}]
      output: ${steps.s.result}
"""


@pytest.fixture(scope="module")
def old_celery(tmp_path_factory):
    folder, uv = tmp_path_factory.mktemp("celery-5.3"), Path(sys.executable).with_name("uv")
    install = [
        uv,
        "pip",
        "install",
        "--quiet",
        "--python",
        sys.executable,
        "--target",
        folder,
        "celery[redis]~=5.3.0",
        "kombu~=5.3.0",
    ]
    if not uv.exists() or subprocess.run(install).returncode:
        missing("Celery 5.3 cannot be installed")
    return folder


class Depot:
    def __init__(self, fleet, old_celery):
        self.fleet, self._path = fleet, f"{old_celery}{os.pathsep}{fleet.folder}"
        write(fleet.folder, {"depot.py": DEPOT, "shipped": ""})
        fleet.env["DEPOT_BROKER"] = fleet.settings.redis_url
        for name, terms in {
            "shop": ("depot", "reversible", "2m"),
            "hasty": ("depot", "reversible", "1s"),
            "lonely": ("nobody", "reversible", "1s"),
            "looker": ("depot", "read", "2m"),
        }.items():
            write_agent(fleet.agents, name, SHOP % terms)

    def start(self, queue="depot"):
        command = [
            sys.executable,
            "-S",
            "-m",
            "celery",
            "-A",
            "depot",
            "worker",
            "-P",
            "threads",
            "-Q",
            queue,
        ]
        options = ["-c", "8", "-l", "info", "--without-mingle", "--without-gossip"]
        return self.fleet.start(command=[*command, *options], PYTHONPATH=self._path, C_FORCE_ROOT="1")

    def shipped(self, parcel):
        lines = map(json.loads, (self.fleet.folder / "shipped").read_text().splitlines())
        return [task_id for each, task_id in lines if each == parcel]


@pytest.fixture(scope="module")
def depot(tmp_path_factory, old_celery):
    folder = tmp_path_factory.mktemp("depot")
    with RedisServer(folder / "redis", appendfsync="no") as server:
        made = Depot(Fleet(folder, server.url, "prao"), old_celery)
        made.fleet.start(concurrency=1, wait=False)
        made.start()
        made.fleet.workers[0].wait_until_ready()
        yield made
        made.fleet.close()


def test_it_runs_once_in_their_worker_under_the_idempotency_key(depot):
    client = depot.fleet.client
    run = play(client, "plain")
    assert (run.output["celery"][:4], run.output["has_prao"]) == ("5.3.", False)
    assert depot.shipped("plain") == [
        each.data["key"] for each in client.trace(run.id) if each.type == "write"
    ]
    assert play(client, "look", agent="looker").output["parcel"] == "look"


def test_no_thread_waits_and_a_late_result_closes_the_question(depot):
    client = depot.fleet.client
    patient, hasty = client.submit("shop", "slow"), play(client, "slow", agent="hasty")
    assert (asked(client, hasty).reason, client.get(patient.id).status) == ("uncertain", "waiting")
    assert play(client, "meanwhile").status == "succeeded"  # on the one thread that there is
    (depot.fleet.folder / "go").touch()
    until(lambda: {client.get(each.id).status for each in (patient, hasty)} == {"succeeded"})
    assert (client.escalation(hasty.escalation_id).status, len(depot.shipped("slow"))) == ("withdrawn", 2)


def test_a_task_that_raises_is_an_uncertain_write_or_a_failed_read(depot):
    client = depot.fleet.client
    run = play(client, "broken")
    assert (asked(client, run).reason, len(depot.shipped("broken"))) == ("uncertain", 1)
    assert play(client, "broken", agent="looker").failure.reason == "diverged"


def test_no_old_copy_runs_after_a_person_has_said_that_it_did_not_happen(depot):
    client = depot.fleet.client
    run = play(client, "late", agent="lonely")
    assert "can no longer start" in asked(client, run).summary
    worker = depot.start("nobody")
    until(lambda: "Discarding revoked task" in worker.output)
    client.resolve(run.escalation_id, "did_not_happen")
    until(lambda: client.get(run.id).status == "succeeded")
    assert len(depot.shipped("late")) == 1


def test_on_another_broker_the_result_backend_is_polled_even_after_a_crash(fragile_fleet, old_celery):
    fleet, depot = fragile_fleet, Depot(fragile_fleet, old_celery)
    other = urlsplit(fleet.settings.redis_url)._replace(path="/3").geturl()
    fleet.env |= {"DEPOT_BROKER": other, "DEPOT_BACKEND": other, "PRAO_CELERY_APP": "depot:app"}
    doomed = fleet.start(PRAO_FAULT="act.after_call", wait=False)
    depot.start()
    doomed.wait_until_ready()
    run = fleet.client.submit("shop", "far")
    until(lambda: not doomed.alive)
    fleet.start()
    assert fleet.client.wait(run.id, 60).output["parcel"] == "far"
    assert len(depot.shipped("far")) == 1


def test_only_a_worker_of_the_tools_queue_makes_the_call(fleet, effects):
    config = """
        tools: [tag, {name: send, queue: depot}]
        playbook:
          steps: [{tool: tag, args: {label: a}}, {tool: send, args: {to: ann}}, {tool: tag, args: {label: b}}]
    """
    write_agent(fleet.agents, "shop", config)
    special = fleet.start(queues=["depot"], wait=False)
    plain = fleet.start()
    special.wait_until_ready()
    assert answer(fleet.client, play(fleet.client), "approve").status == "succeeded"
    assert [(each["kind"], each["pid"]) for each in effects.all()] == [
        ("tag", plain.pid),
        ("send", special.pid),
        ("tag", plain.pid),
    ]
