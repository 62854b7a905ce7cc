"""Installations to back up and restore into, and a shop with runs in every status and all kinds of memory."""

from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from prao.base.settings import Settings
from prao.memory.service.local_stores import LocalStores
from prao.models.embeddings import Embedder
from prao.store.connection import Connection
from prao.store.tokens import Tokens
from prao.testing import Harness
from tests.support.agents import SHOP_TOOLS, write_agent
from tests.support.episodes import serving_embeddings
from tests.support.runs import answer, asked, play

FOR_GOOD = "36500d"
PICTURE = bytes(range(256))

_SEND = "{name: send, needs_approval: false}"
_AGENTS = {
    "shop": """
        memory: true
        perceive: {ignore: "signal.text == 'noise'"}
        triggers: [{event: order.placed}]
        tools:
          - get_order
          - jot
          - {name: send, needs_approval: "args.to == 'boss'", quota: {max: 1, by: args.to}}
        playbook:
          on_divergence: fail
          steps:
            - {tool: get_order, args: {order_id: "${signal.text}"}}
            - {tool: wait, when: "signal.text == 'patient'", args: {event: go, timeout: 3650d}}
            - {tool: send, args: {to: "${signal.text}"}}
            - {tool: jot, when: "signal.text == 'ann'"}
            - {tool: decide, when: "signal.text == 'ann'", args: {key: tone, ruling: Be brief.}}
    """,
    "boss": "playbook: {steps: [{tool: delegate, args: {agent: shop, text: patient}}]}",
    "clock": f"""
        triggers: [{{every: 1h}}]
        tools: [{_SEND}]
        playbook: {{steps: [{{tool: send, args: {{to: tick}}}}]}}
    """,
}
_JOT = '''

@tool(effect="read")
def jot(ctx: ToolContext) -> None:
    """Remember things that are old enough for a digest."""
    for day in (1, 2):
        ctx.memory.record(f"An old parcel, number {day}", at=f"2020-01-0{day}T00:00:00Z")
'''


@pytest.fixture(scope="module")
def embeddings():
    with serving_embeddings() as endpoint:
        yield endpoint


def site(redis_url, folder, embeddings, *, database=0, **more):
    """Settings. A restore keeps its namespace, so a target on the same Redis is in another database."""
    url = urlsplit(redis_url)._replace(path=f"/{database}").geturl()
    given = {"embedding_model": "words-16", "embedding_url": embeddings.url, "retention": FOR_GOOD}
    return Settings(redis_url=url, home=Path(folder), **given | more)


def connected(settings):
    return closing(Connection(settings.redis_url, settings.namespace))


def holder_of(settings, connection):
    return closing(LocalStores(settings, connection, Embedder(settings)))


def shop_on(settings, agents, **options):
    for name, config in _AGENTS.items():
        write_agent(agents, name, config, SHOP_TOOLS + _JOT)
    return Harness(agents, **settings.model_dump(exclude_defaults=True) | options)


def stock(settings, agents):
    """Fill an installation. Returns the text of its token."""
    with shop_on(settings, agents, tenant="acme") as shop:
        shop.memory("shop").assert_fact("Acme", "pays_in", "euros")
    with shop_on(settings, agents) as shop:
        _remember(shop.memory("shop"))
        play(shop, "ann", subject="ann", key="first", files={"picture.bin": PICTURE})
        play(shop, "missing")
        shop.emit("order.placed", text="noise")
        shop.cancel(play(shop, "patient").id)
        play(shop, agent="boss")
        play(shop, "boss")
        shop.drain()
    with connected(settings) as connection, holder_of(settings, connection) as holder:
        assert holder.compact() == 2
        token = Tokens(connection).create("billing", "admin")
    with shop_on(settings, agents) as shop:
        shop.crash_at("act.after_call")
        shop.submit("shop", "crashed")
        shop.work()
        shop.submit("shop", "begun")
        shop.step()
        shop.submit("shop", "queued")
    for tenant in (None, "acme"):
        (folder := settings.data_folder(tenant) / "notes").mkdir(parents=True)
        (folder / "übersicht.bin").write_bytes(PICTURE)
    return token


def _remember(memory):
    memory.record("The van broke down", id="van", outcome="late", fields={"route": 7})
    for price in (10, 12):
        memory.assert_fact("Widget", "costs", price, at="2024-01-01T00:00:00Z", exclusive=True)
    memory.learn_procedure("Check the van", triggers=["van"], steps=["Look at the tyres"])
    memory.seen("mail", keep=FOR_GOOD).add(["m1"])
    memory.learned("spam").add("spam.example")


def check_memory(shop):
    """All that `stock` remembered is there."""
    memory = shop.memory("shop")
    [van] = memory.recall("van broke", where={"route": 7})
    assert (van.id, van.text, van.outcome) == ("van", "The van broke down", "late")
    assert [each.count for each in memory.recall("", limit=1000) if "old parcel" in each.text] == [2]
    assert [fact.value for fact in memory.facts(query="Widget costs")] == [12]
    assert [each.name for each in memory.procedures()] == ["Check the van"]
    assert memory.seen("mail").new(["m1", "m2"]) == ["m2"]
    assert memory.learned("spam").match("spam.example")
    assert [each.ruling for each in memory.decisions("ann")] == ["Be brief."]


def finish_live_runs(shop):
    """Those of `stock`, restored on the word that their source had stopped."""
    shop.emit("go")
    shop.advance("1m")
    for run in list(shop.runs(status="escalated")):
        answer(shop, run, {"approval": "approve", "uncertain": "happened"}[asked(shop, run).reason])
    runs = [run for run in shop.runs() if run.agent != "clock"]
    assert sorted((run.signal.text, run.status) for run in runs) == [
        ("", "succeeded"),
        ("ann", "succeeded"),
        ("begun", "succeeded"),
        ("boss", "succeeded"),
        ("crashed", "succeeded"),
        ("missing", "failed"),
        ("noise", "ignored"),
        ("patient", "cancelled"),
        ("patient", "succeeded"),
        ("queued", "succeeded"),
    ]
