"""A backup of real workers at work, which then go on and die. The shop's own log is the judge."""
# ruff: noqa: F811

import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from threading import Event
from types import SimpleNamespace
from uuid import uuid4

import pytest

from prao import Conflict
from prao.runtime.backups import back_up, restore
from tests.support.agents import SHOP_TOOLS, Effects, write_agent
from tests.support.backups import embeddings, site  # noqa: F401
from tests.support.command_line import prao  # noqa: F401
from tests.support.fleet import Fleet
from tests.support.neo4j import neo4j  # noqa: F401
from tests.support.waiting import until

SHOP = """
    tools: [{name: ship, needs_approval: false}, note_down]
    playbook:
      on_divergence: fail
      steps:
        - {tool: note_down}
        - {tool: ship, for_each: [a, b, c], args: {part: "${item}"}}
"""
TOOLS = '''

@tool(effect="read")
def note_down(ctx: ToolContext) -> None:
    """Remember the run."""
    ctx.memory.record("An order came", id=ctx.run_id, fields={"kind": "order"})
    ctx.memory.assert_fact(ctx.run_id, "is", "an order")


@tool(effect="irreversible", targets=[])
def ship(ctx: ToolContext, part: str) -> None:
    """Ship one part of the order."""
    _log("ship", what=f"{ctx.run_id} {part}")
'''
_AT_ONCE = 8


def fleet_of(settings):
    """Its folder is the one around the home, and has the shop's log."""
    settings.home.parent.mkdir(exist_ok=True)
    fleet = Fleet(settings.home.parent, settings.redis_url, settings.namespace)
    write_agent(fleet.agents, "shop", SHOP, SHOP_TOOLS + TOOLS, memory=True)
    stated = settings.model_dump(include={"embedding_model", "embedding_url", "neo4j_url", "neo4j_password"})
    fleet.env |= {f"PRAO_{name.upper()}": value or "" for name, value in stated.items()}
    fleet.env["SHOP_LOG"] = str(fleet.folder / "shop.log")
    return closing(fleet)


def live(client):
    return [run for run in client.runs() if not run.ended_at]


@pytest.fixture(scope="module")
def lost(redis_url, tmp_path_factory, embeddings):
    """What is left of an installation: its backup, and the log of all that it shipped."""
    folder, enough = tmp_path_factory.mktemp("lost"), Event()
    settings = site(redis_url, folder / "home", embeddings, namespace=f"t{uuid4().hex[:10]}")
    shipped = Effects(folder / "shop.log")

    def keep_busy():
        while not enough.wait(0.01):
            for _ in range(_AT_ONCE - len(live(fleet.client))):
                fleet.client.submit("shop")

    with fleet_of(settings) as fleet, ThreadPoolExecutor(1) as pool:
        for worker in [fleet.start(embedded=True, wait=False), fleet.start(wait=False)]:
            worker.wait_until_ready()
        feeding = pool.submit(keep_busy)
        try:
            until(lambda: len(shipped.all()) > 3 * _AT_ONCE, timeout=90)
            accepted = {run.id for run in fleet.client.runs()}
            manifest = back_up(settings, folder / "backup")
            so_far = len(shipped.all())
            until(lambda: len(shipped.all()) > so_far)
        finally:
            enough.set()
        feeding.result()
    return SimpleNamespace(file=folder / "backup", manifest=manifest, accepted=accepted, log=shipped.path)


@pytest.mark.parametrize("facts", ["sqlite", "neo4j"])
def test_it_restores_whole_and_no_write_is_repeated(lost, redis_url, tmp_path, embeddings, facts, request):
    stores = {"database": 3}
    if facts == "neo4j":
        server = request.getfixturevalue("neo4j")
        stores = {"database": 4, "neo4j_url": server.url, "neo4j_password": server.password}
    settings = site(redis_url, tmp_path / "home", embeddings, namespace=lost.manifest.namespace, **stores)
    shipped = Effects(shutil.copy(lost.log, tmp_path / "shop.log"))
    restore(settings, lost.file)

    def answer_from_the_log():
        for escalation in client.escalations():
            made = f"{escalation.run_id} {escalation.call.args['part']}" in shipped.values("ship", "what")
            answers.append("happened" if made else "did_not_happen")
            with suppress(Conflict):
                client.resolve(escalation.id, answers[-1])
        return not live(client)

    with fleet_of(settings) as fleet:
        client, answers = fleet.client, []
        assert Counter(run.status for run in client.runs()) == lost.manifest.runs
        fleet.start(embedded=True)
        until(answer_from_the_log, timeout=120)

        restored = {run.id for run in client.runs(status="succeeded")}
        assert len(restored) == sum(lost.manifest.runs.values()) and restored >= lost.accepted
        assert "happened" in answers
        times = Counter(shipped.values("ship", "what"))
        assert {times[f"{run} {part}"] for run in restored for part in "abc"} == {1}
        memory = client.memory("shop")
        assert {fact.entity for fact in memory.facts(limit=10_000)} >= restored
        assert {each.id for each in memory.recall("", where={"kind": "order"}, limit=10_000)} >= restored


def test_the_commands_move_a_stopped_embedded_installation(prao):
    run = prao.json("submit", "shop", "--data", '{"cents": 500}')
    assert prao.json("backup", "shop.backup")["runs"] == {"queued": 1}

    prao.env["PRAO_HOME"] = str(prao.folder / "another")
    restoring = prao("restore", "shop.backup")
    assert "1 run, 0 episodes" in restoring.out() and "1 live run" in restoring.err()
    assert prao.json("show", run["id"])["signal"] == run["signal"]
