"""A model's text on its way from a real worker to the event stream and to `prao run`."""
# ruff: noqa: F811

import json
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.support.agents import write_agent
from tests.support.command_line import prao  # noqa: F401
from tests.support.http_api import ADMIN, bearer
from tests.support.model_server import ModelServer, call, stream
from tests.support.waiting import until
from tests.support.wire_streams import chunk


@pytest.fixture
def model(prao, fleet):
    write_agent(fleet.agents, "shop", "settings: {key: {env: SHOP_KEY}}")
    with ModelServer() as server:
        fleet.env |= {"PRAO_MODEL": "openai:scripted", "PRAO_MODEL_URL": server.url}
        fleet.env |= {"SHOP_KEY": "hunter2-secret", "PRAO_API_TOKEN": ADMIN}
        prao.env |= fleet.env
        yield server


def writing(*pieces):
    """A piece that is an Event holds the reply up until it is set.

    Text that a test waits for must not end in a hex digit: prao holds back what might be the start of Redis's
    password.
    """
    events = [chunk(content=each) if isinstance(each, str) else each.wait for each in pieces]
    return stream([chunk(role="assistant"), *events, chunk("stop"), "[DONE]"])


def listen(url, heard):
    headers = bearer(ADMIN) | {"Accept": "text/event-stream"}
    with httpx2.stream("GET", url, headers=headers, trust_env=False, timeout=90) as reply:
        for line in reply.iter_lines():
            heard.append(line)


def text_in(lines):
    entries = [json.loads(line[6:]) for line in lines if line.startswith('data: {"seq"')]
    return "".join(
        {"text": each["data"].get("text"), "void": "<void>"}.get(each["type"], "") for each in entries
    )


def test_a_killed_worker_s_text_is_void_and_a_secret_is_masked_across_chunks(prao, fleet, model):
    rest_of_secret, never = threading.Event(), threading.Event()
    model.script(
        writing("The key is hunter2-", rest_of_secret, "secret and I", never),
        writing("It is hun", "ter2-sec", "ret.\nBye."),
    )
    server, first = prao.start("serve", "--port", 0), fleet.start()
    command, heard = prao.start("run", "shop", "What is the key?"), []
    (url,) = until(lambda: re.findall(r"ready: (http://127.0.0.1:\d+)", server.out()), timeout=90)
    (run,) = until(lambda: list(fleet.client.runs()), timeout=90)
    with ThreadPoolExecutor() as pool:
        listening = pool.submit(listen, f"{url}/v1/runs/{run.id}/trace", heard)
        try:
            until(lambda: text_in(heard) == "The key is " and command.out().endswith("The key is "), 90)
            rest_of_secret.set()
            until(lambda: text_in(heard).endswith("and I") and "and I" in command.out())
            first.kill()
            fleet.start(wait=False)
            listening.result(90)
        finally:
            rest_of_secret.set(), never.set(), server.terminate()

    assert text_in(heard) == "The key is [secret] and I<void>It is [secret].\nBye."
    assert {"event: text", "event: void", "event: end"} <= set(heard)
    assert command.wait(60) == 0
    lines = [line.strip() for line in command.out().splitlines()]
    void = next(at for at, line in enumerate(lines) if "the text above is void" in line)
    assert "The key is [secret] and I" in lines[:void]
    assert lines[void + 1 : void + 3] == ["It is [secret].", "Bye."]
    assert "hunter2" not in "".join([*heard, command.out(), command.err()])
    assert fleet.client.get(run.id).output == "It is [secret].\nBye."


def test_prao_run_ends_a_line_of_text_when_it_stops_and_shows_a_hand_over_s_reply(prao, fleet, model):
    go_on = threading.Event()
    hand_over = call("escalate", summary="Too hard.", reply="Ann will write.")
    model.answer_with(
        lambda request: hand_over if "A riddle" in str(request) else writing("Let me look", go_on)
    )
    prao.env["PRAO_LEASE"] = "30"  # no worker dies here, and a busy machine must not look as if one had
    fleet.start(PRAO_LEASE="30")
    try:
        command = prao.start("run", "shop", "Help", "--json")
        until(lambda: "Let me look" in command.err() or command.poll() is not None, timeout=90)
        command.send_signal(signal.SIGINT)
        assert command.wait(30) == 130, command.err()
        assert "Let me look\n" in command.err()
    finally:
        go_on.set()
    assert "to be told: Ann will write.\n" in prao("run", "shop", "A riddle", status=3).out()
