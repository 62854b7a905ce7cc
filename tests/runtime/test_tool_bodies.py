"""Tools that yield or await, and results that JSON does not hold as they are."""

import asyncio
import contextvars
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from prao import RetryLater, ToolError, tool
from prao.runtime.tools.bodies import Body
from prao.runtime.tools.event_loop import ToolLoop
from prao.runtime.tools.threads import ToolThreads
from tests.support.waiting import until

HEAD = """
import asyncio, dataclasses, functools, json, os, pathlib
import httpx2, pydantic
from prao import RetryLater, ToolError, tool

def did(kind):
    with open(os.environ["SHOP_LOG"], "a") as log:
        print(json.dumps({"kind": kind}), file=log)
    return kind

def plain():
    yield did("a")
    yield did("b")

async def asynchronous():
    yield did("a")
    await asyncio.sleep(0)
    yield did("b")
"""
ONCE = "tools: [go]\nplaybook: {steps: [{id: a, tool: go}]}"


def played(harness, code, config=ONCE):
    h = harness(config, code=HEAD + code)
    return h, h.wait(h.submit("shop").id)


@pytest.mark.parametrize(
    ("options", "function"),
    [
        ("", "def go():\n    yield from plain()"),
        ("", "async def go():\n    async for each in asynchronous(): yield each"),
        ("", "def go():\n    return asynchronous()"),
        ("", "async def go():\n    return asynchronous()"),
        ("", "async def go():\n    return plain()"),
        ("", "def go():\n    return map(did, 'ab')"),
        ("", "def go():\n    return [asyncio.to_thread(did, each) for each in 'ab']"),
        ("subprocess=True", "async def go():\n    async for each in asynchronous(): yield each"),
    ],
)
def test_a_generator_runs_to_its_end(harness, effects, options, function):
    _, run = played(harness, f"@tool(effect='reversible', {options})\n{function}")
    assert [(call.status, call.result) for call in run.calls] == [("done", ["a", "b"])]
    assert [line["kind"] for line in effects.all()] == ["a", "b"]


@pytest.mark.parametrize("error", ["ToolError", "RetryLater", "ValueError"])
@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_write_that_fails_after_a_yield_is_uncertain(harness, effects, kind, error):
    _, run = played(
        harness, f"@tool(effect='reversible')\n{kind} go():\n    yield did('a')\n    raise {error}('no')"
    )
    assert [call.status for call in run.calls] == ["uncertain"]
    assert len(effects.all()) == 1


def test_a_reconciler_that_yields_nothing_found_nothing_and_an_undo_may_yield(harness, effects):
    code = """
tries = []
@tool(effect="reversible")
def go():
    tries.append(1)
    if len(tries) == 1:
        raise OSError
    return did("made")

@go.reconcile
async def find():
    for each in []:
        yield each

@go.undo
async def back(result):
    yield did("undone")
"""
    h, run = played(harness, code)
    assert run.calls[0].result == "made"
    assert h.wait(h.undo(run.id).id).output["not_undone"] == []
    assert [line["kind"] for line in effects.all()] == ["made", "undone"]


def call(function, effect="read", timeout=60):
    return Body.of(tool(effect=effect, name="go")(function), function, timeout).run(function, {})


def test_what_is_yielded_is_copied_and_bounded():
    def counting():
        row = {}
        for row["n"] in range(2):
            yield row

    ended = []

    def large():
        yield from ["x" * 2**20] * 12
        ended.append(True)

    assert call(counting) == [{"n": 0}, {"n": 1}]
    with pytest.raises(ToolError, match="10 MiB"):
        call(large)
    assert not ended
    assert "10 MiB" in call(large, "reversible")["unrecorded"]
    assert ended


def test_past_its_timeout_a_read_is_stopped_and_a_write_goes_on():
    async def slow():
        await asyncio.sleep(0.01)
        return "late"

    with pytest.raises(TimeoutError):
        call(slow, timeout=-5)
    with pytest.raises(TimeoutError):
        call(lambda: iter(int, 1), timeout=-5)
    assert call(slow, "reversible", timeout=-5) == "late"


def test_a_shared_async_client_works_on_every_call(harness):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        code = f"""
client = httpx2.AsyncClient(trust_env=False)
@tool(effect="reversible")
async def go(n: int):
    return (await client.post("http://127.0.0.1:{server.server_port}")).status_code
"""
        steps = "[{tool: go, for_each: [1, 2, 3, 4], args: {n: '${item}'}}]"
        _, run = played(harness, code, f"tools: [go]\nplaybook: {{steps: {steps}}}")
        server.shutdown()
    assert [(call.status, call.result) for call in run.calls] == [("done", 200)] * 4


@pytest.mark.parametrize("hung", [False, True])
def test_a_blocked_loop_turns_calls_away_unbegun_and_a_hung_one_is_replaced(hung):
    loop, release, begun = ToolLoop(), threading.Event(), []

    async def block():
        begun.append("block")
        release.wait()

    async def other():
        begun.append("other")

    blocker = threading.Thread(target=loop.run, args=["block", block, time.monotonic() + (0 if hung else 60)])
    blocker.start()
    try:
        until(lambda: begun)
        if hung:
            loop.run("other", other, time.monotonic() + 60)
        else:
            with pytest.raises(RetryLater, match="block blocks the event loop"):
                loop.run("other", other, time.monotonic() + 0.2)
    finally:
        release.set()
        blocker.join()
    loop.run("other", other, time.monotonic() + 60)
    assert begun.count("other") == 1 + hung


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_the_loop_outlives_an_exit_and_a_fork_and_no_context_variable_leaks():
    seen = contextvars.ContextVar("seen", default=0)

    async def leave():
        sys.exit(1)

    async def count():
        seen.set(seen.get() + 1)
        return seen.get()

    def count_twice():
        seen.set(seen.get() + 1)
        return count()

    with pytest.raises(SystemExit):
        call(leave)
    threads = ToolThreads()
    assert [threads.start("go", lambda: call(count_twice), 60).result() for _ in range(5)] == [2] * 5
    child = os.fork()
    if not child:
        try:
            os._exit(call(count, timeout=5))
        finally:
            os._exit(9)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1


@pytest.mark.parametrize("options", ["", "subprocess=True"])
def test_a_lone_surrogate_is_spelled_out(harness, options):
    code = rf"""
class Mail(pydantic.BaseModel):
    headers: dict

@dataclasses.dataclass
class Name:
    text: str

@tool(effect="read", {options})
def go(fail: bool = False):
    if fail:
        raise ToolError("no \udce9")
    odd = "é\udce9"
    return {{odd: [odd, Mail(headers={{odd: odd}}), Name(odd), pathlib.Path(odd), "\ud83d" + "\ude00"]}}
"""
    steps = "[{tool: go}, {tool: go, args: {fail: true}, on_error: continue}]"
    _, run = played(harness, code, f"tools: [go]\nplaybook: {{steps: {steps}}}")
    odd = "é\\udce9"
    assert run.calls[0].result == {odd: [odd, {"headers": {odd: odd}}, {"text": odd}, odd, "😀"]}
    assert run.calls[1].error == "no \\udce9"
