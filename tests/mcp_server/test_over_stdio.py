"""`prao mcp` as a desktop client starts it, with nothing else up."""

import asyncio
import json
import sys
from subprocess import PIPE, Popen

from mcp import Client, StdioServerParameters

from tests.support.command_line import prao  # noqa: F401
from tests.support.typescript_sdk import call_from_typescript
from tests.support.waiting import until

# ruff: noqa: F811


def test_both_sdks_run_an_agent_and_nothing_outlives_them(prao):
    words = ["-m", "prao", "mcp", "--agent", "shop", "--subject", "ann", "--tenant", "acme"]
    server = {"command": sys.executable, "args": words, "cwd": str(prao.folder)}

    async def both():
        async with Client(StdioServerParameters(**server, env=prao.env)) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            paid = await client.call_tool("shop", {"text": "Hello.", "data": {"cents": 5}, "wait": 120})
            calls = [["shop", {"data": {"cents": 900}, "wait": 100}], ["cancel_run", {"run_id": ""}]]
            second = await asyncio.to_thread(call_from_typescript, server, calls, prao.env)
            runs = await asyncio.to_thread(prao.json, "runs", "--tenant", "acme", "--subject", "ann")
            return tools, paid.structured_content, second, runs

    tools, paid, second, runs = asyncio.run(both())
    assert tools == second["tools"] == ["shop", "get_run", "cancel_run", "read_run_file"]
    assert (paid["output"], paid["files"]) == ({"paid": 5, "said": "Hello."}, ["receipt.txt"])
    assert second["results"][0]["structuredContent"]["status"] == "escalated"
    assert "look_up: done." in second["progress"] and second["errors"] == []
    assert [run["status"] for run in runs] == ["cancelled", "succeeded"]
    until(lambda: not prao.processes(), timeout=60)


def test_sigterm_ends_it_while_the_client_is_still_connected(prao):
    command, pipes = [sys.executable, "-m", "prao", "mcp"], {"stdin": PIPE, "stdout": PIPE}
    with Popen(command, cwd=prao.folder, env=prao.env, text=True, **pipes) as server:
        print('{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["id"] == 1
        server.terminate()
        assert server.wait(60) == 143


def test_a_wrong_agent_is_refused_at_the_start(prao):
    ended = prao("mcp", "--agent", "shpo", status=2)
    assert 'Did you mean "shop"' in ended.err() and ended.out() == ""
