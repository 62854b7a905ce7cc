"""Memory on real workers, while processes and stores go down."""
# ruff: noqa: F811

import threading

import pytest

from prao.memory.records.writes import Review
from prao.memory.redis.outbox import Outbox
from tests.support.memory_rig import embeddings, rig  # noqa: F401
from tests.support.memory_shop import write_shop
from tests.support.model_server import ModelServer, call, prompt_text, say
from tests.support.neo4j import neo4j  # noqa: F401
from tests.support.waiting import free_port, until

NOTES = """\
playbook:
  steps:
    - tool: remember
      args: {text: "${signal.text}", entity: shop, predicate: heard, value: "${signal.text}"}
"""


@pytest.fixture
def model(fleet, embeddings):
    with ModelServer() as server:
        fleet.env |= {"PRAO_MODEL": "openai:scripted", "PRAO_MODEL_URL": server.url}
        fleet.env |= {"PRAO_EMBEDDING_MODEL": "words-64", "PRAO_EMBEDDING_URL": embeddings.url}
        yield server


def run(fleet, text):
    done = fleet.client.wait(fleet.client.submit("shop", text).id, timeout=90)
    assert done.status == "succeeded", done
    return done


def outbox_is_empty(fleet):
    outbox = Outbox(fleet.client._store.connection)
    return outbox.size("episodes") + outbox.size("facts") == 0


def test_a_holder_killed_while_it_drains_loses_and_doubles_nothing(fleet, model, embeddings):
    write_shop(fleet.folder, more=NOTES)
    reached, killed = threading.Event(), threading.Event()
    embeddings.alter = lambda rows: (reached.set(), killed.wait(60)) and rows
    holder = fleet.start(embedded=True)
    notes = sorted(f"note {number}" for number in range(10))
    for note in notes:
        run(fleet, note)
    assert reached.wait(60)
    holder.kill()
    killed.set()
    fleet.start(embedded=True)
    until(lambda: outbox_is_empty(fleet), timeout=60)
    memory = fleet.client.memory("shop")
    episodes = [episode.text for episode in memory.recall("", limit=100)]
    assert (sorted(text for text in episodes if text in notes), len(episodes)) == (notes, 20)
    assert sorted(fact.value for fact in memory.facts("shop")) == notes


def test_a_worker_that_holds_no_stores_recalls_and_reflects_through_one_that_does(fleet, model):
    write_shop(fleet.folder)
    fleet.start(wait=False, embedded=True, queues=["elsewhere"])
    fleet.start()
    fleet.workers[0].wait_until_ready()
    fleet.client.memory("shop").record("Orders from Oslo go by ferry")
    lesson = {"name": "Prefixes", "triggers": ["order"], "steps": ["Drop it"], "evidence": "hold only digits"}
    model.script(call("get_order", order_id="A-1"), say("No such order"))
    model.script(say({"procedures": [lesson], "facts": []}))
    run(fleet, "Where is my order from Oslo?")
    assert "go by ferry" in prompt_text(model.requests[0])
    assert until(fleet.client.memory("shop").procedures)[0].name == "Prefixes"


def test_a_whole_run_on_neo4j_and_an_outage_that_loses_no_fact(fleet, model, neo4j):
    write_shop(fleet.folder)
    fleet.start(embedded=True, **neo4j.env)
    memory = fleet.client.memory("shop")
    memory.assert_fact("Acme", "plan", "starter", exclusive=True)
    memory.assert_fact("Bolt", "is in", "Oslo")
    upgrade = call("remember", entity="Acme", predicate="plan", value="enterprise", exclusive=True)
    model.script(say("Hello"), upgrade, say("Noted"), say("Hello"))
    run(fleet, "What plan is Acme on?")
    neo4j.stop(kill=True)
    run(fleet, "Acme has changed its plan")
    neo4j.start()
    until(lambda: outbox_is_empty(fleet), timeout=90)
    run(fleet, "What plan is Acme on?")
    before, during, _, after = (prompt_text(request) for request in model.requests)
    assert ['"value":"starter"' in prompt for prompt in (before, after)] == [True, False]
    assert ["unavailable" in prompt.lower() for prompt in (before, during, after)] == [False, True, False]
    assert "Hello" in during and '"value":"enterprise"' in after
    assert [fact.value for fact in memory.facts("Bolt")] == ["Oslo"]


def test_while_qdrant_is_down_facts_go_on_and_episodes_wait(rig):
    working, rig.service = rig.service, rig.another_service(qdrant_url=f"http://127.0.0.1:{free_port()}")
    with rig.call(rig.run()) as memory:
        memory.record("Acme phoned")
        memory.assert_fact("Acme", "plan", "starter")
    rig.service.drain()
    found = rig.recollect(rig.run(text="Acme"))
    assert "Qdrant" in found.unavailable and "starter" in str(found.sections)
    rig.service = working
    assert [episode.text for episode in rig.memory().recall("Acme")] == ["Acme phoned"]


def test_a_reflection_whose_message_is_lost_is_published_again(rig):
    published = []
    rig.service.start(lambda *due: published.append(due))
    rig.commit(rig.run(id="lost", tenant="acme"), [Review(kind="reflect")])
    until(lambda: published)
    rig.advance(days=1)
    rig.commit(rig.run(id="next"), [Review(kind="reflect")])
    until(lambda: published.count(("lost", "acme")) == 2)
