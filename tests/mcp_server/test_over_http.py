"""prao as an MCP server at /mcp, through the official SDKs' clients."""

import asyncio
import base64
import json
import threading
from contextlib import ExitStack, contextmanager

import httpx2
import pytest
from jsonschema import Draft202012Validator
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from prao import InvalidInput
from prao.testing import Call, Finish
from tests.support.agents import SHOP_TOOLS, write_agent
from tests.support.http_api import ADMIN, api_for, bearer, problem
from tests.support.typescript_sdk import call_from_typescript
from tests.support.waiting import until

RUN_TOOLS = ["get_run", "cancel_run", "read_run_file"]
LOOKS_UP = """
description: Says how an order stands.
input_schema: {type: object, required: [order_id], properties: {order_id: {type: string}}}
output_schema: {type: object, properties: {status: {type: string}}}
tools: [get_order]
playbook:
  on_divergence: fail
  steps: [{id: order, tool: get_order, args: {order_id: "${signal.data.order_id}"}}]
  output: {status: "${steps.order.result.status}"}
"""
SENDS = """
tools: [{name: send, needs_approval: false}]
playbook: {steps: [{tool: send, args: {to: "${has(signal.data.to) ? signal.data.to : signal.subject}"}}]}
"""
WAITS = "playbook: {steps: [{tool: wait, args: {timeout: 2d}}], output: done}"


class Caller:
    """The Python SDK's client. Each call connects anew, as nothing may depend on a session."""

    def __init__(self, api, headers, mode="auto"):
        self.api, self._headers, self._mode, self.progress = api, headers, mode, []

    def ask(self, question):
        async def connected():
            async with httpx2.AsyncClient(headers=self._headers, trust_env=False, timeout=60) as http:
                transport = streamable_http_client(f"{self.api.base_url}/mcp", http_client=http)
                async with Client(transport, mode=self._mode) as client:
                    try:
                        return await question(client)
                    except MCPError as error:
                        return error

        return asyncio.run(connected())

    def tools(self):
        return {tool.name: tool for tool in self.ask(lambda client: client.list_tools()).tools}

    def call(self, tool, /, **arguments):
        async def told(progress, total, message):
            self.progress.append((progress, message))

        with working(self.api.h):
            return self.ask(lambda client: client.call_tool(tool, arguments, progress_callback=told))

    def run(self, tool="shop", /, **arguments):
        result = self.call(tool, **arguments)
        assert result.structured_content == json.loads(result.content[0].text)
        assert result.is_error == (result.structured_content["status"] == "failed")
        return result.structured_content

    def refused(self, tool, /, **arguments):
        result = self.call(tool, **arguments)
        assert result.is_error and result.structured_content is None
        return result.content[0].text


@contextmanager
def working(harness):
    """Takes steps meanwhile, as a worker would."""
    done = threading.Event()

    def work():
        while not done.wait(0.01):
            while harness.step():
                pass

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def holder(api, name="model", tenant=None, **bounds):
    return Caller(api, bearer(api.backend.root.tokens.create(name, "mcp", tenant, **bounds)))


@pytest.fixture
def serve(harness):
    with ExitStack() as stack:
        yield lambda *config, **options: stack.enter_context(api_for(harness(*config, **options)))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_agent_is_a_tool_with_its_own_schema_that_gives_progress_and_its_output(serve, mode):
    api = serve(LOOKS_UP)
    caller = Caller(api, api.token("submit"), mode)
    tool = caller.tools()["shop"]
    assert tool.description.startswith("Says how an order stands.") and '"status"' in tool.description
    assert tool.input_schema["required"] == ["data"]
    assert tool.input_schema["properties"]["data"]["required"] == ["order_id"]

    told = caller.run(data={"order_id": "7"})
    assert told == {"run_id": told["run_id"], "status": "succeeded", "output": {"status": "paid"}}
    words = [f"Following run {told['run_id']}.", "Made a plan.", "get_order: done."]
    numbers, messages = zip(*caller.progress, strict=True)
    assert [each for each in messages if not each.startswith("Still")] == words
    assert list(numbers) == sorted(set(numbers))


def test_the_typescript_client_calls_an_agent_and_comes_back_to_its_run(serve):
    api = serve(LOOKS_UP)
    calls = [
        ["shop", {"data": {"order_id": "7"}}],
        ["get_run", {"run_id": ""}],
        ["shop", {"data": {"order_id": "missing"}}],
        ["shop", {}],
    ]
    with working(api.h):
        said = call_from_typescript({"url": f"{api.base_url}/mcp", "token": ADMIN}, calls)
    first, again, failed, refused = said["results"]
    assert first["structuredContent"]["output"] == {"status": "paid"} and again == first
    assert failed["isError"] and "There is no order missing." in failed["structuredContent"]["error"]
    assert refused["isError"] and "order_id" in refused["content"][0]["text"]
    assert "get_order: done." in said["progress"] and said["errors"] == []


def test_a_long_run_gives_an_id_to_come_back_to_or_to_cancel(serve):
    caller = holder(serve(WAITS))
    first, second = caller.run(wait=0.1), caller.run(wait=0)
    assert "output" not in first and "get_run" in first["note"]
    caller.api.h.work()
    assert caller.run("cancel_run", run_id=second["run_id"])["status"] == "cancelled"
    caller.api.h.advance("2d")
    assert caller.run("get_run", run_id=first["run_id"])["output"] == "done"


def test_a_target_that_the_caller_chose_goes_to_a_person_and_the_caller_cannot_approve(serve, effects):
    api = serve(SENDS)
    assert api.h.wait(api.submit(data={"to": "a@shop.example"})["id"]).status == "succeeded"

    admin = Caller(api, bearer(ADMIN))
    told = admin.run(data={"to": "eve@evil.example"})
    run = api.h.get(told["run_id"])
    assert told["status"] == "escalated" and "only a person" in told["note"]
    assert told["waiting_for"] == "a person (approval)"
    assert "no trusted place holds" in api.h.escalation(run.escalation_id).summary
    assert run.escalation_id not in json.dumps(told)
    assert set(admin.tools()) - {agent.name for agent in api.h.agents()} == set(RUN_TOOLS)
    assert 'no tool "resolve"' in admin.call("resolve", id=run.escalation_id, action="approve").message
    assert effects.values("send", "to") == ["a@shop.example"]

    api.h.resolve(run.escalation_id, "approve")
    assert admin.run("get_run", run_id=run.id)["status"] == "succeeded"


def test_a_target_that_a_tool_has_vouched_for_needs_nobody(serve, effects):
    config = """
    tools: [check, {name: send, needs_approval: false}]
    playbook:
      steps: [{tool: check, args: {to: "${signal.data.to}"}}, {tool: send, args: {to: "${signal.data.to}"}}]
    """
    check = '\n\n@tool(effect="read", vouches=["to"])\ndef check(to: str) -> None: ...\n'
    assert holder(serve(config, code=SHOP_TOOLS + check)).run(data={"to": "ann"})["status"] == "succeeded"
    assert effects.values("send", "to") == ["ann"]


IN_PYTHON = """
from pydantic import BaseModel
from prao import Agent

class Person(BaseModel):
    email: str

class Letter(BaseModel):
    to: Person

post = Agent("post", input=Letter, memory=False)

@post.tool(effect="irreversible", targets=["to"], needs_approval=False)
def deliver(to: str) -> None: ...

@post.playbook
async def handle(run, letter):
    await run.call(deliver, letter.to.email)
"""


def test_an_agent_in_python_has_its_models_schema_and_distrusts_the_caller_too(serve, tmp_path):
    (tmp_path / "agents/post").mkdir(parents=True)
    (tmp_path / "agents/post/agent.py").write_text(IN_PYTHON)
    api, letter = serve(WAITS), {"to": {"email": "eve@evil.example"}}
    caller = holder(api)
    check = Draft202012Validator(caller.tools()["post"].input_schema).is_valid
    assert check({"data": letter}) and not check({"data": {"to": {}}})
    assert api.h.wait(api.h.submit("post", data=letter).id).status == "succeeded"
    assert caller.run("post", data=letter)["waiting_for"] == "a person (approval)"


def test_the_callers_data_is_untrusted_for_the_agents_own_model_too(serve, effects):
    api = serve("tools: [{name: send, needs_approval: false}]", model=[Call("send", to="eve"), Finish()])
    assert holder(api).run(data={"to": "eve"})["status"] == "escalated"
    assert effects.all("send") == []


def test_the_subject_is_the_tokens_and_is_trusted(serve, effects):
    ann = holder(serve(SENDS), subject="ann@example.com")
    assert "subject" in ann.refused("shop", subject="bob@example.com")
    assert ann.run(data={"subject": "bob@example.com"})["status"] == "succeeded"
    assert effects.values("send", "to") == ["ann@example.com"]


def test_a_message_that_joins_a_conversation_is_untrusted_there(serve, effects):
    script = [Call("wait", event="never"), Call("send", to="eve"), Finish()]
    api = serve("conversation: true\ntools: [{name: send, needs_approval: false}]", model=script)
    live = api.h.wait(api.submit(subject="ann")["id"])
    ann = holder(api, subject="ann")
    ann.refused("get_run", run_id=live.id)
    assert ann.run(data={"to": "eve"})["run_id"] == live.id
    assert ann.run("get_run", run_id=live.id)["status"] == "escalated"
    assert effects.all("send") == []


def test_a_caller_reaches_only_its_own_tenant_subject_and_agents(serve, tmp_path):
    write_agent(tmp_path / "agents", "other", WAITS, tools=None)
    api = serve(WAITS, tenant="acme")
    ann = holder(api, "ann", "acme", subject="ann")
    hers = ann.run(wait=0, files={"a.txt": "private"})["run_id"]
    assert (api.h.get(hers).tenant, api.h.get(hers).signal.subject) == ("acme", "ann")
    narrow = holder(api, "narrow", "acme", subject="ann", agents=["other"])
    strangers = [holder(api, "bob", "acme", subject="bob"), holder(api, "elsewhere", "globex", subject="ann")]
    for caller in (*strangers, narrow):
        for tool, more in (("get_run", {}), ("cancel_run", {}), ("read_run_file", {"name": "a.txt"})):
            assert "You have no run" in caller.refused(tool, run_id=hers, **more)
    assert "You have no run" in ann.refused("cancel_run", run_id=api.h.submit("shop", subject="ann").id)
    assert list(narrow.tools()) == ["other", *RUN_TOOLS]
    assert 'no tool "shop"' in narrow.call("shop").message
    assert {run.status for run in api.h.runs()} == {"waiting"}


def test_only_a_token_that_may_submit_gets_in_and_an_mcp_token_gets_nowhere_else(serve):
    api = serve(WAITS)
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}

    def post(headers):
        return api.post(
            "/mcp", json=listing, headers={"Accept": "application/json, text/event-stream"} | headers
        )

    token = api.token("mcp", name="model")
    problem(post(bearer("wrong")), 401)
    for role in ("read", "approve"):
        problem(post(api.token(role)), 403)
    problem(post(token | {"Prao-Tenant": "acme"}), 403)
    assert post(token | {"Origin": "https://page.example"}).status_code == 403
    assert post(token).status_code == 200
    for path, methods in api.get("/openapi.json").json()["paths"].items():
        for method in (method for method, operation in methods.items() if "security" in operation):
            problem(api.request(method, path, headers=token, json={}), 403)
    api.backend.root.tokens.revoke("model")
    until(lambda: post(token).status_code == 401)
    with pytest.raises(InvalidInput, match="--role mcp"):
        api.backend.root.tokens.create("wide", "submit", subject="ann")


def test_a_key_repeats_nothing_and_is_the_callers_own(serve):
    api = serve(WAITS)
    ann, bob = holder(api, "ann", subject="ann"), holder(api, "bob", subject="bob")
    ids = [caller.run(key="k", wait=0)["run_id"] for caller in (ann, ann, bob)] + [api.submit(key="k")["id"]]
    assert ids[0] == ids[1] and len(set(ids)) == 3
    assert "with other input" in ann.refused("shop", text="Something else.", key="k")


def test_bad_arguments_are_explained_and_start_nothing(serve):
    caller = holder(serve(LOOKS_UP))
    for arguments, said in [
        ({"data": {"order_id": 7}}, "data.order_id: 7 is not of type 'string'"),
        ({"order_id": "7"}, "order_id: Extra inputs"),
        ({"data": "{"}, "data: "),
        ({"data": {"order_id": "7"}, "wait": -1}, "wait: "),
        ({"data": {"order_id": "7"}, "files": {"../a": ""}}, "cannot name a file"),
        ({"data": {"order_id": "7"}, "text": "x" * 2**21}, "the limit is 1 MiB"),
    ]:
        assert said in caller.refused("shop", **arguments)
    assert list(caller.api.h.runs()) == []
    assert caller.run(data='{"order_id": "7"}', text=None, key="")["status"] == "succeeded"


def test_any_name_and_schema_make_a_tool_that_providers_take(serve, tmp_path):
    nested = """
    input_schema:
      type: object
      definitions: {id: {type: string}}
      properties: {first: {$ref: "#/definitions/id"}, second: {$ref: "#/properties/first"}}
    """
    for name in ("a.b", "a_b", "get_run"):
        write_agent(tmp_path / "agents", name, f"playbook: {{steps: [], output: {name}}}", tools=None)
    caller = holder(serve(nested), agents=["shop", "a.b", "a_b", "get_run"])
    tools = caller.tools()
    others = [name for name in tools if name not in ("shop", *RUN_TOOLS)]
    assert sorted(caller.run(name)["output"] for name in others) == ["a.b", "a_b", "get_run"]
    assert "." not in "".join(tools)
    check = Draft202012Validator(tools["shop"].input_schema).is_valid
    assert check({"data": {"first": "a", "second": "b"}})
    assert not check({"data": {"first": 1}}) and not check({"data": {"second": 1}})


FILES = """

@tool(effect="read")
def write_up(ctx: ToolContext) -> None:
    "Attach files."
    ctx.attach("report.md", ctx.read_file("notes.txt") * 30_000)
    ctx.attach("chart.png", b"\\x89PNG")
    ctx.attach("book.xlsx", b"PK\\xff")


@tool(effect="irreversible", targets=[], requires=["mail_url"])
def mail() -> None:
    "Send it."
"""


def test_files_go_in_and_out_and_a_childs_draft_is_not_passed_off_as_sent(serve, tmp_path):
    write_agent(
        tmp_path / "agents", "mailer", "tools: [mail]\nplaybook: {steps: [{tool: mail}]}", SHOP_TOOLS + FILES
    )
    steps = "[{tool: write_up}, {tool: delegate, args: {agent: mailer}}]"
    caller = holder(serve(f"tools: [write_up]\nplaybook: {{steps: {steps}}}", code=SHOP_TOOLS + FILES))
    told = caller.run(files={"notes.txt": "é."})
    assert (told["status"], told["drafted"]) == ("succeeded", ["mail"]) and "not carried out" in told["note"]
    assert sorted(told["files"]) == ["book.xlsx", "chart.png", "notes.txt", "report.md"]

    def read(name, **more):
        return caller.call("read_run_file", run_id=told["run_id"], name=name, **more).content

    (start, more), (rest,) = read("report.md"), read("report.md", offset=50_000)
    assert start.text + rest.text == "é." * 30_000 and "offset 50000" in more.text
    assert read("chart.png")[0].mime_type == "image/png"
    assert base64.b64decode(read("book.xlsx")[0].resource.blob) == b"PK\xff"
    assert 'Did you mean "report.md"' in read("report")[0].text


def test_with_redis_down_the_caller_is_told_to_try_again_and_not_where_it_is(serve, own_redis):
    caller = Caller(serve(WAITS, redis_url=own_redis.url), bearer(ADMIN))
    own_redis.stop()
    listing = caller.ask(lambda client: client.list_tools())
    for said in (caller.refused("shop"), listing.message):
        assert "Try again" in said and "127.0.0.1" not in said
