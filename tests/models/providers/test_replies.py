"""Streams, and replies that are no answer."""

import json
import threading

import pytest

from prao.models.thinking import without_thinking
from prao.run.chat import ModelBusy, ModelRefused, PromptTooLong
from tests.support.model_server import http_error, malformed_call, raw, say, stream
from tests.support.providers import only, streaming
from tests.support.wire_streams import chunk


@streaming
def test_text_comes_on_the_calling_thread_before_the_reply_ends(ask):
    seen, got = threading.Event(), []

    def on_text(text):
        assert threading.current_thread() is caller
        got.append(text)
        if any(got) and not text:  # A heartbeat, while the server waits.
            seen.set()

    caller = threading.current_thread()
    ask(say("One two").but(thinking="Hm", commentary="Well", midway=lambda: seen.wait(30)), on_text=on_text)
    assert [text for text in got if text] == ["One", " two"]


@streaming
def test_a_stream_that_ends_early_is_no_answer(ask):
    with pytest.raises(ModelBusy) as busy:
        ask(say("Your refund of 5").but(midway=lambda: False))
    assert busy.value.partial.text == "Your refund" and busy.value.partial.input_tokens > 0


@streaming
def test_a_server_may_answer_in_one_piece_or_reject_streams(ask, server, provider, pieces):
    assert ask(raw(provider.wire(say("Hi you")))).text == "".join(pieces) == "Hi you"
    assert len(server.requests) == 1
    assert ask(http_error(400, message="Unknown parameter: stream_options"), say("Hi")).text == "Hi"
    ask(say("Hi"))
    assert not server.requests[-1].get("stream") and "stream" not in server.paths[-1]


def test_a_filtered_or_failed_reply_is_no_answer_and_is_paid_for(ask, provider):
    words = {"anthropic": ("refusal", "pause_turn"), "google": ("SAFETY", "MALFORMED_FUNCTION_CALL")}
    endings = words.get(provider.model.partition(":")[0], ("content_filter", "error"))
    for ending, error in zip(endings, (ModelRefused, ModelBusy), strict=True):
        with pytest.raises(error, match=ending) as raised:
            ask(say("Your refund of").but(ending=ending))
        assert raised.value.partial.input_tokens == 100


@streaming
def test_no_credit_and_overflow_are_told_apart_from_busy(ask):
    for status, said in [(429, "insufficient_quota"), (400, "Your credit balance is too low"), (402, "Pay")]:
        with pytest.raises(ModelRefused, match="Add credit"):
            ask(http_error(status, message=said))
    with pytest.raises(PromptTooLong):
        ask(http_error(400, message="the request exceeds the available context size"))


@only("openai", "compatible")
def test_json_inside_a_string_is_accepted(ask):
    assert ask(malformed_call("a", json.dumps('{"n": 1}'))).requests[0].args == {"n": 1}


@streaming
@only("compatible")
def test_calls_with_one_index_are_kept_apart(ask):
    calls = [{"index": 0, "id": name, "function": {"name": name, "arguments": {"n": 1}}} for name in "ab"]
    reply = ask(stream([*(chunk(tool_calls=[one]) for one in calls), chunk("stop")]))
    assert [(one.tool, one.args) for one in reply.requests] == [("a", {"n": 1}), ("b", {"n": 1})]


@streaming
@only("compatible")
@pytest.mark.parametrize(("model", "text"), [("mine", "<think>Hm</think>\nYes"), ("qwq", "Hm</think> Yes")])
def test_leaked_thinking_is_not_streamed(ask, pieces, model, text):
    def heartbeat():
        beat.clear()
        return beat.wait(30)

    def on_text(text):
        pieces.append(text)
        beat.set()

    beat = threading.Event()
    events = [one for letter in text for one in (chunk(content=letter), heartbeat)]
    reply = ask(stream([*events, chunk("stop")]), model=f"openai:{model}", on_text=on_text)
    assert reply.text == "".join(pieces) == "Yes"


def test_an_answer_may_speak_of_the_tags():
    for text in ("Remove `</think>` here", '{"tag": "</think>"}', "a <think> b"):
        assert without_thinking(text) == text
    assert without_thinking("<think>never closed") == ""
