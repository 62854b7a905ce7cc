"""Every provider's wire format, through its real SDK, against a local double."""

import json
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from prao.base.errors import InvalidInput
from prao.base.settings import Settings
from prao.models.providers import Providers, check_model_name
from prao.run.chat import ModelBusy, ModelRefused, Prompt, ToolOffer, ToolRequest
from tests.support.model_server import (
    Response,
    call,
    calls,
    chat_completion,
    http_error,
    malformed_call,
    raw,
    say,
)
from tests.support.providers import GET_ORDER, KEY, ORDER_ID, PROMPT, in_one_piece, only
from tests.support.waiting import free_port


def test_the_prompt_and_key_go_out_and_text_and_usage_come_back(ask, server, streamed, pieces):
    reply = ask(say("Shipped ✓").but(input_tokens=900, output_tokens=7, cached_tokens=600))

    assert (reply.text, reply.requests, reply.cut_off) == ("Shipped ✓", [], False)
    assert (reply.input_tokens, reply.output_tokens, reply.cached_tokens) == (900, 7, 600)
    [request] = server.requests
    for text in (PROMPT.system, PROMPT.user, GET_ORDER.name, GET_ORDER.description, "order_id"):
        assert text in json.dumps(request)
    assert bool(request.get("stream") or "stream" in server.paths[0]) == streamed
    assert "".join(pieces) == reply.text
    assert streamed or pieces == [reply.text]
    assert KEY in str(server.headers[0])


@in_one_piece
def test_recursive_and_free_form_tool_arguments_can_be_offered(ask, server):
    steps = {"type": "array", "items": {"$ref": "#/$defs/Step"}}
    step = {"type": "object", "properties": {"free_form": {"type": "object"}, "any": {}, "steps": steps}}
    plan = {"type": "object", "properties": {"steps": steps}, "$defs": {"Step": step}}
    tools = [ToolOffer(name="submit_plan", description="Plan.", parameters=plan)]
    assert ask(say("Hi"), prompt=Prompt(system="s", user="u", tools=tools)).text == "Hi"
    assert "free_form" in json.dumps(server.requests)
    assert '"additionalProperties": false' not in json.dumps(server.requests)


@in_one_piece
def test_a_call_is_priced_only_where_the_price_is_known(ask, provider):
    usd = ask(say("Hi")).usd
    assert usd is None if provider.wire is chat_completion else usd > 0


def test_calls_come_back_in_order_whatever_their_ids(ask):
    reply = ask(calls(call("get_order", order_id="1"), call("unknown")))
    assert reply.requests == [
        ToolRequest(tool="get_order", args={"order_id": "1"}),
        ToolRequest(tool="unknown"),
    ]


@only("anthropic", "openai", "compatible", "ollama")
def test_arguments_that_are_no_json_object_are_handed_on_as_written(ask):
    written = ['{"order_id": "10', "[1]", '{"cents": NaN}', '{"cents": 1e999}', "[" * 5000]
    reply = ask(calls(*(malformed_call("get_order", arguments) for arguments in written)))
    assert reply.requests == [ToolRequest(tool="get_order", malformed=arguments) for arguments in written]


@only("compatible", "ollama")
def test_a_reply_with_only_the_essentials_is_read(ask):
    tool_calls = [
        {"function": {"name": "get_order", "arguments": {"order_id": "1"}}},
        {"function": {"name": "b"}},
    ]
    reply = ask(raw({"choices": [{"message": {"tool_calls": tool_calls}}], "usage": {"prompt_tokens": 77}}))
    assert reply.requests == [ToolRequest(tool="get_order", args={"order_id": "1"}), ToolRequest(tool="b")]


def test_a_reply_cut_at_the_token_limit_says_so(ask):
    reply = ask(say("The order").but(cut_off=True))
    assert (reply.text, reply.cut_off) == ("The order", True)


def test_a_useless_reply_is_empty_and_still_counts(ask):
    wrong_shapes = {"choices": [7], "content": [7], "output": [7], "candidates": [7]}
    bodies = [{}, {"choices": []}, wrong_shapes, [], "null", "{", b"", b"\xff\xfe\xfd"]
    for useless in [say(""), raw("<html>Hello</html>", content_type="text/html"), *map(raw, bodies)]:
        reply = ask(useless)
        assert (reply.text, reply.requests) == ("", []), useless
        assert reply.input_tokens > 0


@only("google", "openai", "compatible", "ollama")
def test_missing_usage_is_estimated_from_length(ask, provider):
    body = provider.wire(say("word " * 400))
    body = {field: value for field, value in body.items() if not field.startswith("usage")}
    reply = ask(raw(body), prompt=Prompt(system="", user="word " * 4000))
    assert reply.text == "word " * 400
    assert 4000 <= reply.input_tokens <= 8000
    assert 400 <= reply.output_tokens <= 800


def test_lone_surrogates_are_replaced_both_ways(ask, server):
    answer = call("get_order", order_id="\udc00").but(text="a\ud800b")
    reply = ask(answer, prompt=Prompt(system="s\ud800", user="u\udfff"))
    assert reply.text == "a\ufffdb"
    assert len(json.loads(reply.model_dump_json())["requests"]) == 1
    assert "u\ufffd" in json.dumps(server.requests[0], ensure_ascii=False)


def test_a_passing_failure_is_busy_and_is_not_retried(ask, server):
    cases = [(429, 7), (408, None), (500, None), (503, 120), (529, None)]
    for status, after in cases:
        with pytest.raises(ModelBusy, match=str(status)) as busy:
            ask(http_error(status, retry_after=after))
        assert busy.value.after == after
    with pytest.raises(ModelBusy, match="502"):
        ask(raw("<html>Bad gateway</html>", status=502, content_type="text/html"))
    assert len(server.requests) == len(cases) + 1


@only("compatible")
def test_a_failure_sent_with_status_200_is_busy(ask):
    with pytest.raises(ModelBusy, match="Upstream is down"):
        ask(raw({"error": {"code": 502, "message": "Upstream is down"}}))


def test_a_silent_server_is_busy(ask):
    released = threading.Event()
    with pytest.raises(ModelBusy):
        ask(lambda request: released.wait() and say("Late"), timeout=0.2)
    released.set()


def test_a_cut_connection_is_busy(ask):
    with pytest.raises(ModelBusy):
        ask(Response(200, b'{"id": ', {"Content-Length": 500}))


def test_a_server_that_is_down_is_busy(ask, provider, monkeypatch):
    address = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv(provider.url_variable, f"http://{address}")
    with pytest.raises(ModelBusy, match=address):
        ask()


def test_a_refusal_says_what_to_do_and_hides_the_key(ask, provider):
    for status, remedy in [(400, "tools"), (401, provider.key_variable), (404, "name"), (413, "context")]:
        with pytest.raises(ModelRefused, match=f"{status}: No good.*{remedy}") as refused:
            ask(http_error(status, message=f"No good: {KEY}"))
        assert KEY not in "".join(traceback.format_exception(refused.value))


@only("anthropic", "google", "openai")
@pytest.mark.parametrize("key", ["", "sk-one\ntwo", "“sk-one”"])
@in_one_piece
def test_a_missing_or_mangled_key_is_named(ask, provider, server, monkeypatch, key):
    monkeypatch.setenv(provider.key_variable, key)
    with pytest.raises(ModelRefused, match=provider.key_variable):
        ask()
    assert server.requests == []


@only("compatible", "ollama")
def test_a_self_hosted_server_needs_no_key(ask, provider, server, monkeypatch):
    monkeypatch.delenv(provider.key_variable)
    assert ask(say("Hi")).text == "Hi"
    assert server.paths == ["/v1/chat/completions"]


@in_one_piece
def test_a_url_that_is_none_is_named(ask, provider, monkeypatch):
    monkeypatch.setenv(provider.url_variable, "http://127.0.0.1:port")
    with pytest.raises(ModelRefused, match=provider.url_variable):
        ask()


def test_an_answer_schema_is_enforced_natively(ask, provider, server):
    reply = ask(say({"order_id": "1"}), prompt=Prompt(system="s", user="u", answer_schema=ORDER_ID))
    assert json.loads(reply.text) == {"order_id": "1"}
    assert "order_id" in json.dumps(server.requests[0][provider.schema_field])


@only("anthropic")
@pytest.mark.parametrize(
    ("model", "schema", "tools"),
    [
        ("anthropic:claude-3-haiku", ORDER_ID, []),
        ("anthropic:claude-sonnet-5-5", ORDER_ID, [GET_ORDER]),
        ("anthropic:claude-sonnet-5-5", {"type": "object", "properties": {"a": {"type": "object"}}}, []),
        ("anthropic:claude-sonnet-5-5", {"type": "object", "properties": {"a": {}}}, []),
    ],
)
@in_one_piece
def test_a_schema_that_cannot_be_enforced_is_stated(ask, server, model, schema, tools):
    ask(say({}), model=model, prompt=Prompt(system="s", user="u", tools=tools, answer_schema=schema))
    [request] = server.requests
    assert "output_config" not in request
    assert json.dumps(schema) in request["messages"][0]["content"][0]["text"]


@only("anthropic")
def test_anthropic_is_asked_to_cache_the_stable_prefix_only(ask, server):
    ask(say("Hi"))
    [request] = server.requests
    assert "cache_control" in request["system"][-1]
    assert "cache_control" in request["tools"][-1]
    assert "cache_control" not in json.dumps(request["messages"])


@only("openai")
def test_openai_is_asked_to_cache_the_stable_prefix_and_store_nothing(ask, server):
    ask(say("Hi"))
    [request] = server.requests
    assert ["prompt_cache_breakpoint" in json.dumps(message) for message in request["input"]] == [True, False]
    assert request["store"] is False


@only("ollama")
def test_a_prompt_that_ollama_cut_is_refused(ask, server):
    server.pages["/api/ps"] = {"models": [{"name": "tiny:latest", "context_length": 4096}]}
    long, fitting = Prompt(system="s", user="word " * 5000), Prompt(system="s", user="word " * 1900)
    for read in (4096, 2050):
        with pytest.raises(ModelRefused, match="OLLAMA_CONTEXT_LENGTH"):
            ask(say("Hi").but(input_tokens=read), prompt=long)
    assert ask(say("Hi").but(input_tokens=2050), prompt=fitting).text == "Hi"


@pytest.mark.parametrize(
    ("variables", "url"),
    [
        ({}, "http://127.0.0.1:11434/v1"),
        ({"OLLAMA_HOST": "gpu"}, "http://gpu:11434/v1"),
        ({"OLLAMA_HOST": ":99"}, "http://127.0.0.1:99/v1"),
        ({"OLLAMA_HOST": "[::1]"}, "http://[::1]:11434/v1"),
        ({"OLLAMA_HOST": "https://gpu/"}, "https://gpu/v1"),
        ({"OLLAMA_HOST": "gpu", "OLLAMA_BASE_URL": "http://other:1/v1/"}, "http://other:1/v1"),
    ],
)
def test_ollama_is_looked_for_where_its_variables_say(monkeypatch, variables, url):
    from prao.models.endpoints import ollama_url

    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert ollama_url() == url


@pytest.mark.parametrize("name", ["", "gpt-6-sol", "openai:", "antropic:claude", ":name"])
def test_a_bad_model_name_is_refused(name):
    with pytest.raises(InvalidInput, match="provider"):
        check_model_name(name)
    with pytest.raises(ModelRefused, match="provider"):
        Providers(Settings(_env_file=None)).ask(name, PROMPT, timeout=1)


@only("compatible")
def test_threads_are_served_at_once_and_get_their_own_replies(server):
    all_in_flight = threading.Barrier(16, timeout=60)

    def echo(request):
        all_in_flight.wait()
        return say(request["messages"][-1]["content"])

    server.answer_with(echo)
    providers = Providers(Settings(_env_file=None))
    prompts = [Prompt(system="s", user=str(number)) for number in range(16)]
    with ThreadPoolExecutor(16) as pool:
        replies = pool.map(lambda prompt: providers.ask("openai:mine", prompt, timeout=60), prompts)
    assert [reply.text for reply in replies] == [prompt.user for prompt in prompts]


@only("compatible")
def test_calls_that_run_out_of_time_before_their_turn_hold_up_no_later_one(server):
    server.answer_with(lambda request: say("Here."))
    providers, prompt = Providers(Settings(_env_file=None)), Prompt(system="s", user="u")
    with ThreadPoolExecutor(16) as pool:
        hurried = [pool.submit(providers.ask, "openai:mine", prompt, timeout=0.001) for _ in range(16)]
    assert any(isinstance(each.exception(), ModelBusy) for each in hurried)
    assert providers.ask("openai:mine", prompt, timeout=60).text == "Here."


ASK_AROUND_A_FORK = """
import os, sys
from prao.run.chat import Prompt
from prao.base.settings import Settings
from prao.models.providers import Providers
import prao.models.prices

providers = Providers(Settings(_env_file=None))
assert not {"pydantic_ai", "openai", "anthropic", "google.genai", "genai_prices"} & set(sys.modules)
def ask(): print(providers.ask("openai:mine", Prompt(system="s", user="u"), timeout=60).text, flush=True)
ask()
if os.fork() == 0:
    ask()
    os._exit(0)
os.wait()
ask()
"""


@only("compatible")
def test_sdks_load_on_the_first_call_and_work_after_a_fork(server):
    server.script(say("parent"), say("child"), say("parent"))
    printed = subprocess.check_output([sys.executable, "-c", ASK_AROUND_A_FORK], text=True, timeout=120)
    assert printed.split() == ["parent", "child", "parent"]
