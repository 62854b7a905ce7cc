"""MCP servers as they really are: odd schemas, names and results."""

import base64
import json
import sys

import pytest

from prao import InvalidInput
from prao.runtime.tools.mcp_sessions import close_sessions
from prao.testing import Harness
from tests.support.agent_folders import loaded, problems, write
from tests.support.needs import ROOT

SERVER = {"command": [sys.executable, str(ROOT / "tests/support/mcp_odd.py")]}


def folder_with(folder, tools, entries=({"mcp": SERVER, "needs_approval": False},), **config):
    config = {"name": "a", "memory": False, "tools": list(entries), **config}
    return write(folder, {"agent.yaml": json.dumps(config), "tools.json": json.dumps(tools)})


def call(tool, /, **args):
    return tool(**tool.bind(args).values)


@pytest.fixture(autouse=True, scope="module")
def no_server_is_left():
    yield
    close_sessions()


def taking(a, **more):
    return {"type": "object", "properties": {"a": a, "b": {"type": "integer"}}, **more}


ODD_INPUTS = {
    "letters": taking({"type": "string", "pattern": r"^\p{L}+$"}),
    "no_pattern": taking({"type": "string", "pattern": "(["}),
    "draft3": taking({"type": "string", "required": True}),
    "no_type": taking({"type": "str"}),
    "bare": taking("string"),
    "tuple": taking({"items": [{"type": "string"}], "exclusiveMinimum": True}),
    "union": taking({"anyOf": [{"type": "text"}, {"type": "null"}]}),
    "dangling": taking({"$ref": "#/$defs/Gone"}),
    "remote": taking({"$ref": "other.json"}),
    "dialect": taking({}, **{"$schema": 7, "required": "a"}),
    "draft4": taking({"exclusiveMinimum": True}, **{"$schema": "http://json-schema.org/draft-04/schema#"}),
    "nullable": taking({}, type=["object", "null"]),
    "untyped": {"properties": taking({})["properties"]},
}


def test_every_odd_tool_works_or_is_left_out_with_a_warning(tmp_path, caplog):
    tools = [{"name": name, "inputSchema": schema} for name, schema in ODD_INPUTS.items()]
    tools += [
        {"name": "no_input", "description": None},
        {"name": "output", "inputSchema": {}, "outputSchema": {"type": "array"}, "annotations": 3},
        {"name": "list", "inputSchema": {"type": "array"}},
        {"description": "nameless"},
    ]
    agent = loaded(folder_with(tmp_path, tools))
    assert set(agent.tools) == {*ODD_INPUTS, "no_input", "output"}
    for name, tool in agent.tools.items():
        assert call(tool, a="Zoë") == {"name": name, "arguments": {"a": "Zoë"}}
    for name in ODD_INPUTS:
        with pytest.raises(InvalidInput, match="integer"):
            agent.tools[name].bind({"a": "x", "b": "one"})
    with pytest.raises(InvalidInput, match="does not match"):
        agent.tools["letters"].bind({"a": "R2D2"})
    assert all(caplog.text.count(said) == 1 for said in ('"list" is left out', "nameless", '"dangling"'))


def test_each_tool_has_a_name_of_its_own_and_keeps_its_effect(tmp_path, caplog):
    names = [
        "a_b",
        "a.b",
        "a/b",
        "x" * 70 + "1",
        "x" * 70 + "2",
        "wait",
        "submit_plan",
        "検索",
        "削除",
        "c.d",
    ]
    entries = [{"mcp": SERVER | {"read": ["a.b"]}}, {"mcp": SERVER | {"only": ["a_b"]}}]
    agent = loaded(folder_with(tmp_path, [{"name": name} for name in names], entries))
    reached = {ours: call(tool)["name"] for ours, tool in agent.tools.items()}
    assert sorted(reached.values()) == sorted([*names, "a_b"])
    assert (reached["a_b"], reached["c_d"]) == ("a_b", "c.d") and not {"wait", "submit_plan"} & set(reached)
    assert [reached[name] for name, spec in agent.definition.tools.items() if spec.effect == "read"] == [
        "a.b"
    ]
    assert 'The MCP tool "wait" is called wait_' in caplog.text


def test_a_rule_must_not_name_a_tool_of_two_servers(tmp_path):
    entries = [{"mcp": SERVER}, {"mcp": SERVER}, {"name": "pay", "deny_when": True}]
    assert 'two servers have a tool "pay"' in problems(folder_with(tmp_path, [{"name": "pay"}], entries))


def test_the_agent_says_which_tools_are_trusted_and_what_they_vouch_for(tmp_path):
    tools = [{"name": name, "inputSchema": taking({})} for name in ("orders.get", "other")]
    server = SERVER | {"vouches": {"orders.get": ["a"]}, "trusted": ["orders.get"]}
    specs = loaded(folder_with(tmp_path, tools, [{"mcp": server}])).definition.tools
    assert [(spec.vouches, spec.trusted) for spec in specs.values()] == [(["a"], True), ([], False)]
    wrong = SERVER | {"vouches": {"other": ["c"]}}
    assert 'no argument "c" to vouch for' in problems(folder_with(tmp_path, tools, [{"mcp": wrong}]))


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    return loaded(folder_with(tmp_path_factory.mktemp("odd"), [{"name": "echo"}])).tools["echo"]


def texts(*lines):
    return [{"type": "text", "text": line} for line in lines]


@pytest.mark.parametrize(
    ("structure", "content", "value"),
    [
        ({"n": 1}, texts('{\n "n": 1}'), {"n": 1}),
        ({"result": "sent"}, texts("sent"), {"result": "sent"}),
        ({"result": [{"n": 1}, "b"]}, texts('{"n": 1}', "b"), {"result": [{"n": 1}, "b"]}),
        ({"n": 1}, texts('{"n": 1}', "Page 1 of 9"), {"n": 1, "text": "Page 1 of 9"}),
        ({"text": "a"}, texts("b"), {"text": "a", "_text": "b"}),
        ({}, texts("All of it"), {"text": "All of it"}),
        ([1], texts("One found"), {"result": [1], "text": "One found"}),
        (None, texts("[1]"), [1]),
        (None, texts("1"), "1"),
        (None, [{"type": "video", "url": "v"}, *texts("b")], '{"type": "video", "url": "v"}\nb'),
    ],
)
def test_neither_text_nor_structure_is_lost(echo, structure, content, value):
    assert call(echo, reply={"structuredContent": structure, "content": content}) == value


def test_an_error_that_is_only_structure_is_told(echo):
    with pytest.raises(RuntimeError, match="no stock"):
        call(echo, reply={"isError": True, "structuredContent": {"why": "no stock"}})


def test_images_and_pdfs_are_kept_with_the_run_and_named_in_the_result(tmp_path):
    def step(number):
        png, pdf = (base64.b64encode(f"{kind} {number}".encode()).decode() for kind in ("png", "pdf"))
        content = [
            {"type": "image", "mimeType": "image/png", "data": png},
            {"type": "resource", "resource": {"uri": "file:///bill.pdf", "blob": pdf}},
            {"type": "image", "mimeType": "image/png", "data": "x"},
        ]
        reply = {"content": content, "structuredContent": {"page": number}}
        return {"tool": "shot", "args": {"reply": reply, "ctx": "the server's own"}}

    with Harness(folder_with(tmp_path, [{"name": "shot"}], playbook={"steps": [step(1), step(2)]})) as h:
        run = h.wait(h.submit("a").id)
        assert (run.status, len(run.files)) == ("succeeded", 4)
        for number, made in enumerate(run.calls, 1):
            named = {name[-3:]: h.files(run.id)[name] for name in run.files if name in made.result["text"]}
            assert named == {kind: f"{kind} {number}".encode() for kind in ("png", "pdf")}
            assert made.result["page"] == number and "could not be kept" in made.result["text"]
