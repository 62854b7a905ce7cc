"""prao's workers beside those of the user's own Celery app, on one broker."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import httpx2
import pytest
import redis
from celery import chain, chord
from celery.exceptions import TaskError

from prao.client.broker import celery_app
from prao.run.jobs import new_id
from prao.runtime.embedded.redis_server import RedisServer
from tests.support.agents import write_agent
from tests.support.fleet import Fleet
from tests.support.users_celery import Shop
from tests.support.waiting import free_port, until

TOOLS = """
import asyncio
from concurrent.futures import ThreadPoolExecutor
from celery import current_app
from prao import tool
from shop.tasks import note

@tool(effect="read")
def plain(tag: str):
    return note.delay(tag).id

@tool(effect="read")
async def awaited(tag: str):
    return note.delay(tag).id

@tool(effect="read")
def threaded(tag: str):
    with ThreadPoolExecutor() as threads:
        return threads.submit(lambda: current_app.send_task("shop.note", [tag]).id).result()

@tool(effect="read", subprocess=True)
def apart(tag: str):
    return note.delay(tag).id

@tool(effect="read")
def signalled(tag: str):
    from shop.models import shipped
    shipped.send(tag)

@tool(effect="read")
def importing(tag: str):
    import shop.celery
"""
WAYS = ["plain", "awaited", "threaded", "apart"]
ASKS = """
conversation: true
playbook:
  steps: [{id: name, tool: ask_human, args: {question: Who?}}]
  output: ${steps.name.result}
"""
NAMED = {"PRAO_CELERY_APP": "shop.celery:app"}


@contextmanager
def beside_a_shop(folder):
    with RedisServer(folder / "redis", appendfsync="no") as server:
        fleet = Fleet(folder, server.url, "prao")
        fleet.shop = Shop(fleet)
        write_agent(
            fleet.agents, "echo", "playbook: {steps: [], output: '${[signal.text, signal.data]}'}", ""
        )
        write_agent(fleet.agents, "asks", ASKS, "")
        for way in (*WAYS, "signalled", "importing"):
            step = f"{{tool: {way}, args: {{tag: '${{signal.text}}'}}}}"
            config = f"tools: [{way}]\nplaybook: {{on_divergence: fail, steps: [{step}]}}"
            write_agent(fleet.agents, way, config, TOOLS)
        try:
            fleet.theirs = fleet.shop.start_worker()
            yield fleet
        finally:
            # A result unsubscribes as it is freed, and would wait for a Redis that has gone.
            fleet.shop.app.backend.result_consumer.cancel_for = lambda _: None
            fleet.close()


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    """With a worker started by Celery's own command, and variables that were meant for the shop."""
    with beside_a_shop(tmp_path_factory.mktemp("named")) as fleet:
        command = [sys.executable, "-m", "celery", "-A", "prao.worker", "worker", "-l", "info", "-c", "4"]
        fleet.ours = fleet.start(command=command, C_FORCE_ROOT="1", **NAMED)
        fleet.theirs.wait_until_ready()
        yield fleet


@pytest.fixture
def both(tmp_path):
    with beside_a_shop(tmp_path) as fleet:
        yield fleet


def play(fleet, agent, text):
    return fleet.client.wait(fleet.client.submit(agent, text).id, 60)


def settled(fleet):
    """Wait until prao has sent all that it will, and the shop's worker has taken it."""
    server = redis.Redis.from_url(fleet.settings.redis_url)
    until(lambda: not server.exists("prao:notices") and not server.exists("celery", "depot", "unacked"))


@pytest.mark.parametrize("way", WAYS)
def test_a_task_that_a_tool_sends_reaches_the_users_worker(named, way):
    run = play(named, way, way)
    assert named.shop.once(way)["id"] == run.calls[0].result


def test_a_link_and_a_chain_go_on_when_the_run_ends_with_its_output(named):
    shop = named.shop
    first = shop.submit(agent="asks").set(link=[shop.note("link"), shop.note("routed", "shop.routed")])
    whole = chain(first, shop.note("second"), shop.note("third")).on_error(shop.note("never")).delay()
    run = named.client.wait(whole.parent.parent.id, 30)
    settled(named)
    assert (run.status, shop.done("link"), shop.done("second")) == ("escalated", [], [])

    named.client.resolve(run.escalation_id, "answer", value="Ann")
    assert whole.get(30) == [["Ann", "second"], "third"]
    assert (shop.once("link")["args"], shop.once("routed")["queue"]) == (["Ann", "link"], "depot")
    settled(named)
    assert shop.done("never") == []


@pytest.mark.parametrize(
    ("result", "signal_"), [("Hi", ["Hi", {}]), ({"n": 1}, ["", {"n": 1}]), ([2], ["", {"result": [2]}])]
)
def test_a_job_in_a_chain_gets_the_result_before_it_and_gives_its_own(named, result, signal_):
    before = named.shop.app.signature("shop.echo", (result,))
    assert chain(before, named.shop.submit(agent="echo")).delay().get(30) == signal_


def test_a_chord_gets_every_output_in_order_or_fails(named):
    shop = named.shop
    header = [shop.submit(agent="echo", text="a"), shop.app.signature("shop.echo", (1,))]
    result = chord([*header, shop.submit(agent="echo", text="b")], shop.note("body"), app=shop.app).delay()
    assert result.get(30) == [[["a", {}], 1, ["b", {}]], "body"]

    header = [shop.submit(agent="echo"), shop.submit(agent="nobody")]
    with pytest.raises(Exception, match="unknown_agent"):
        chord(header, shop.note("no body"), app=shop.app).delay().get(30)
    assert shop.done("no body") == []


def test_each_task_that_leads_to_one_run_goes_on_once(named):
    shop, client = named.shop, named.client

    def send(tag, **job):
        task = shop.submit(agent="asks", subject="bob", **job).set(link=shop.note(tag))
        return client.wait(task.apply_async(task_id=new_id(tag)).id, 30)

    run = send("first", key="k")
    assert send("repeated", key="k").id == send("joined", text="And").id == run.id
    until(lambda: any(entry.type == "message" for entry in client.trace(run.id)))
    while (run := client.wait(run.id, 30)).status == "escalated":
        client.resolve(run.escalation_id, "answer", value="Bob")
    shop.once("first")
    send("first", key="k")  # as when the broker delivers a message twice
    send("late", key="k")
    shop.once("late")
    settled(named)
    for tag in ("first", "repeated", "joined", "late"):
        assert shop.once(tag)["args"] == ["Bob", tag]


@pytest.mark.parametrize("fate", ["refused", "conflict", "cancelled"])
def test_link_error_is_called_and_the_chain_fails(named, fate):
    shop = named.shop
    named.client.submit("echo", "one", key="used")
    jobs = {"refused": {"agent": "nobody"}, "conflict": {"agent": "echo", "text": "two", "key": "used"}}
    first = shop.submit(**jobs.get(fate, {"agent": "asks"}))
    # Celery calls a handler that takes (request, exc, traceback) in place, and sends any other.
    first.set(link=shop.note("no link"), link_error=shop.note(fate))
    whole = chain(first, shop.note("no chain")).delay()
    if fate == "cancelled":
        named.client.cancel(named.client.wait(whole.parent.id, 30).id)
    with pytest.raises(TaskError, match=f"{whole.parent.id} (failed|was cancelled)"):
        whole.get(30)
    assert shop.once(fate)["args"] == [whole.parent.id, fate]
    settled(named)
    assert shop.done("no link") == shop.done("no chain") == []


def test_a_link_that_cannot_be_sent_says_so_and_stops_no_other(named):
    shop = named.shop
    task = shop.submit(agent="echo").set(link=[shop.note("too many", "shop.echo"), shop.note("good")]).delay()
    shop.once("good")
    (told,) = until(lambda: [e.data for e in named.client.trace(task.id) if e.type == "not_continued"])
    assert (told["tasks"], told["given_up"]) == (["shop.echo"], True)


def test_each_app_inspects_only_its_own_workers(named):
    command = [sys.executable, "-m", "celery", "-A", "prao.worker", "inspect", "conf", "--json", "-t", "3"]
    meant_for_the_shop = {f"CELERY_BROKER_{url}": "memory://" for url in ("URL", "READ_URL", "WRITE_URL")}
    environment = os.environ | named.env | meant_for_the_shop | {"CELERY_CONFIG_MODULE": "shop.absent"}
    shown = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    assert "prao.events" in shown and "shop@here" not in shown
    assert redis.Redis.from_url(named.settings.redis_url).get_connection_kwargs()["password"] not in shown
    assert list(named.shop.app.control.inspect(timeout=2).ping()) == ["shop@here"]


def test_flower_shows_only_prao_and_leaves_their_events_off(named):
    port = free_port()
    command = [sys.executable, "-m", "prao", "flower", "--port", str(port)]
    flower = named.start(command=command, wait=False, PRAO_API_TOKEN="a-token-for-flower")
    login = ("admin", "a-token-for-flower")
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", auth=login, trust_env=False, timeout=30) as web:
        until(lambda: str(port) in flower.output, 60)
        until(lambda: web.get("/api/workers?status=1").json())
        named.shop.app.control.enable_events(reply=True, limit=1, timeout=30)
        named.shop.note("private").delay()
        named.shop.once("private")
        play(named, "echo", "Hi")
        tasks = until(lambda: web.get("/api/tasks").json())
        assert {task["name"] for task in tasks.values()} <= {
            "echo.perceive",
            "echo.reason",
            "prao.reflect",
            None,
        }
        assert "shop@here" not in web.get("/api/workers?refresh=1").json()
    flower.kill()
    assert named.theirs.output.count("Events of group {task} enabled by remote") == 1  # by this test


def test_their_broadcasts_and_unacknowledged_tasks_are_left_alone(both):
    shop, server = both.shop, redis.Redis.from_url(both.settings.redis_url)
    both.theirs.wait_until_ready()
    shop.note("tomorrow").apply_async(countdown=80_000)
    (held,) = until(lambda: server.zrange("unacked_index", 0, -1))
    server.zadd("unacked_index", {held: server.zscore("unacked_index", held) - 7_200})  # two hours pass
    ours = both.start()  # a worker looks for overdue tasks as it starts
    assert both.theirs.output.count("received") == 1 and server.zrange("unacked_index", 0, -1) == [held]

    replies = shop.app.control.add_consumer("emails", reply=True, timeout=2)
    assert [name for reply in replies for name in reply] == ["shop@here"]
    shop.app.control.shutdown()
    both.theirs.process.wait(60)
    assert play(both, "echo", "Hi").status == "succeeded" and ours.alive


def test_with_no_app_a_tool_gets_an_error_and_a_chain_uses_the_default_queue(both):
    shop = both.shop
    both.start(PRAO_EVENT_EXCHANGE="celeryev")
    for way in WAYS:
        assert "PRAO_CELERY_APP" in play(both, way, "lost").calls[0].error

    heard = []
    with shop.app.connection() as link:
        events = shop.app.events.Receiver(link, handlers={"task-received": heard.append})
        with events.consumer_context(wakeup=False) as (listening, *_):
            listening.drain_events(timeout=30)  # a heartbeat, so it has subscribed
            again = shop.app.signature("prao.submit", kwargs={"agent": "echo"})
            chain(shop.submit(agent="echo", text="Hi"), again, shop.note("end", "shop.routed")).delay()
            # As their Flower would hear it. The events of the runs above may come first, in a batch.
            until(lambda: listening.drain_events(timeout=30) or "prao.submit" in [e["name"] for e in heard])
    assert (shop.once("end")["args"][0], shop.once("end")["queue"]) == (
        ["", {"result": ["Hi", {}]}],
        "celery",
    )

    shop.submit(agent="nobody").set(link_error=shop.note("failed")).delay()
    shop.once("failed")
    part = chord([shop.submit(agent="echo")], shop.note("body"), app=shop.app).delay().parent[0]
    both.client.wait(part.id, 30)
    (told,) = until(lambda: [e.data for e in both.client.trace(part.id) if e.type == "not_continued"])
    assert "PRAO_CELERY_APP" in told["error"] and not told["given_up"]

    play(both, "importing", "")  # in one thread, and from then on it is found in all
    play(both, "threaded", "found")
    assert shop.once("found") and shop.once("body") and not shop.done("lost")


def test_djangos_app_is_found_by_import(both):
    both.start(DJANGO_SETTINGS_MODULE="shop.settings")
    for way in ("signalled", "apart"):
        assert play(both, way, way).status == "succeeded"
        both.shop.once(way)


def test_a_chain_outlasts_its_worker(both):
    shop, server = both.shop, redis.Redis.from_url(both.settings.redis_url)
    first = both.start(PRAO_FAULT="notice.after_send")
    run = both.client.wait(shop.submit(agent="asks").set(link=shop.note("link")).delay().id, 30)
    both.client.resolve(run.escalation_id, "answer", value="Ann")
    assert first.process.wait(30) == -signal.SIGKILL
    server.zadd("prao:notices", dict.fromkeys(server.zrange("prao:notices", 0, -1), 0))  # its lease lapses
    both.start()
    until(lambda: len(shop.done("link")) == 2)
    assert len({line["id"] for line in shop.done("link")}) == 1


def test_a_worker_does_not_start_with_an_app_that_is_not_there(fleet):
    worker = fleet.start(wait=False, PRAO_CELERY_APP="shpo.celery:app")
    assert worker.process.wait(60) == 1 and "PRAO_CELERY_APP=shpo.celery:app cannot be" in worker.output


def test_praos_pool_is_not_resized_by_the_users_app(fleet):
    with celery_app(fleet.settings) as ours, ours.producer_pool.acquire(), Shop(fleet).app as theirs:
        assert (theirs.pool.limit, ours.pool.limit) == (10, 100)
