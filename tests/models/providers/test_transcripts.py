"""Transcripts, settings, media and tool schemas, as each provider receives them."""

import base64
import json
from io import BytesIO

import pytest
from jsonschema import Draft202012Validator
from PIL import Image

from prao.models.media import recognise, sendable
from prao.models.schemas import acceptable
from prao.run.chat import ChatMessage, Prompt, ToolOffer, ToolRequest
from tests.support.model_server import call, http_error, say
from tests.support.providers import GET_ORDER, ORDER_ID, in_one_piece, only
from tests.support.wire_formats import SIGNATURE

ID = "abcDEF123"


def user(text, *media):
    return ChatMessage(role="user", text=text, media=list(media))


def prompt_of(*messages, tools=(GET_ORDER,)):
    return Prompt(system="s", user="unsent", messages=list(messages), tools=list(tools))


def exchange(native=None, media=(), text=""):
    request = ToolRequest(tool="get_order", args={"order_id": "1"}, id=ID)
    result = ChatMessage(role="result", text="It shipped", answers=ID, tool="get_order", media=list(media))
    model = ChatMessage(role="model", text=text, requests=[request], native=native)
    return user("Where?"), model, result, user("Go on")


def picture(kind="PNG", size=(20, 20)):
    file = BytesIO()
    Image.new("RGB", size, "red").save(file, kind)
    return recognise("a.bin", file.getvalue()).model_copy(update={"data": file.getvalue()})


def is_sent(media, request):
    sent = json.dumps(request).replace("-", "+").replace("_", "/")  # Gemini's base64 is URL-safe.
    return base64.b64encode(media.data).decode() in sent


def test_a_reply_goes_back_whole_and_each_request_begins_the_next(ask, server, provider):
    answer = call("get_order", order_id="1").but(text="Looking", thinking="Pondering")
    reply = ask(answer, prompt=prompt_of(user("Where?")), thinking="low")
    assert reply.text == "Looking" and "Looking" not in json.dumps(reply.native)
    ask(say("Hi"), prompt=prompt_of(*exchange(reply.native, text=reply.text)), thinking="low")

    first, second = (one.get("messages") or one.get("input") or one["contents"] for one in server.requests)
    mark = ', "cache_control": {"type": "ephemeral", "ttl": "5m"}'
    assert json.dumps(first).replace(mark, "") == json.dumps(second[: len(first)]).replace(mark, "")
    assert ("cache_control" in json.dumps(second[-1])) == provider.model.startswith("anthropic")
    sent = json.dumps(second)
    places = [sent.index(text) for text in ("Pondering", "order_id", '"It shipped"', "Go on")]
    assert places == sorted(places) and sent.count(ID) == 2 and sent.count("Looking") == 1
    assert (SIGNATURE in sent) == (provider.schema_field != "response_format")
    assert "unsent" not in sent and "<think" not in sent


@in_one_piece
def test_another_model_takes_up_any_history(ask, server):
    thought = {"kind": "thinking", "content": "Pondering", "signature": SIGNATURE}
    odd = ToolRequest(tool="no such.tool", malformed='{"a": NaN', id="x" * 9)
    history = [
        *exchange({"model": "anthropic:other", "parts": [thought, {"kind": "call"}]}),
        ChatMessage(role="model"),
        user("Again"),
        ChatMessage(role="model", requests=[odd]),
        ChatMessage(role="result", text="Unknown", answers=odd.id, tool=odd.tool, failed=True),
        user("Go on"),
    ]
    ask(say("Hi"), prompt=prompt_of(*history), thinking=True)
    sent = json.dumps(server.requests)
    assert all(text in sent for text in ("no_such_tool", "INVALID_JSON", '"Unknown"', "(empty)"))
    assert not any(text in sent for text in ("Pondering", SIGNATURE, odd.tool))


@only("anthropic")
def test_thinking_that_a_history_does_not_allow_is_given_up(ask, server):
    rejection = http_error(400, message="Expected `thinking` or `redacted_thinking`, but found `tool_use`")
    model = "anthropic:claude-sonnet-4-5"
    ask(rejection, say("Hi"), prompt=prompt_of(*exchange()), model=model, thinking="high", max_tokens=4000)
    assert [one.get("thinking", {}).get("budget_tokens") for one in server.requests] == [2000, None]


@in_one_piece
def test_settings_are_sent(ask, server, provider):
    older = {
        "anthropic:claude-sonnet-5-5": "anthropic:claude-haiku-4-5",
        "openai:gpt-6-sol": "openai:gpt-4.1",
    }
    ask(say("Hi"), model=older.get(provider.model, provider.model), temperature=0.25, max_tokens=4321)
    ask(say("Hi"), thinking="high")
    plain, thinking = map(json.dumps, server.requests)
    assert '"temperature": 0.25' in plain and "4321" in plain and '"high"' in thinking.lower()


@in_one_piece
def test_media_are_sent_from_a_user_and_from_a_result(ask, server, provider):
    image, pdf = picture(), picture("PDF")
    ask(say("Hi"), prompt=prompt_of(user("See", image, pdf)))
    ask(say("Hi"), prompt=prompt_of(*exchange(media=[image, pdf])))
    assert [is_sent(one, request) for request in server.requests for one in (image, pdf)] == [True] * 4
    assert '"It shipped"' in json.dumps(server.requests[1])


@only("compatible")
@pytest.mark.parametrize(
    ("status", "said", "others_sent"),
    [(500, "image input is not supported", False), (400, "You uploaded an unsupported image", True)],
)
def test_a_refusal_of_media_is_remembered_for_the_kind_or_the_file(ask, server, status, said, others_sent):
    image, other = picture(), picture(size=(9, 9))
    ask(http_error(status, message=said), say("Hi"), prompt=prompt_of(user("See", image)))
    ask(say("Hi"), prompt=prompt_of(user("See", image)))
    ask(say("Hi"), prompt=prompt_of(user("See", other)))
    assert [is_sent(image, request) for request in server.requests[:3]] == [True, False, False]
    assert "cannot be shown" in json.dumps(server.requests[1])
    assert is_sent(other, server.requests[3]) == others_sent


def test_images_are_fitted_and_damaged_ones_are_held_back():
    fitted = sendable(picture("BMP", (4000, 100)))
    assert (fitted.media_type, Image.open(BytesIO(fitted.data)).size) == ("image/png", (2000, 50))
    assert sendable(picture().model_copy(update={"data": picture().data[:50]})) is None
    assert recognise("cars.png", b"BMW,1\n" * 100) is None


ODD = {
    "oneOf": [{"$ref": "#/definitions/A"}, {"properties": {"$top": {"type": "any"}}, "required": ["$top"]}],
    "definitions": {
        "A": {
            "properties": {
                "tags": {"type": "array", "required": True},
                "name": {"type": "string", "pattern": r"^\p{L}+$"},
                "more": {"$ref": "#/definitions/A/properties/tags"},
                "lost": {"$ref": "other.json"},
            }
        }
    },
}


def test_an_odd_schema_is_made_plain_and_a_plain_one_is_left_alone():
    schema = acceptable(ToolOffer(name="odd", description="", parameters=ODD)).parameters
    Draft202012Validator.check_schema(schema)
    Draft202012Validator(schema).validate({"tags": [1], "name": "é", "more": [], "lost": 1, "$top": 2})
    assert (schema["type"], [*schema["properties"]]) == ("object", ["tags", "name", "more", "lost"])
    assert schema["properties"]["tags"] == {"type": "array", "items": {}}
    assert "oneOf" not in schema and "pattern" not in schema["properties"]["name"]
    assert acceptable(GET_ORDER).parameters == ORDER_ID


@in_one_piece
def test_a_tool_that_is_rejected_all_the_same_is_described_in_words(ask, server):
    prompt = prompt_of(user("u"), tools=[GET_ORDER, ToolOffer(name="odd", description="", parameters=ODD)])
    ask(http_error(400, message="Invalid schema for function 'odd'"), say("Hi"), prompt=prompt)
    ask(say("Hi"), prompt=prompt)
    assert [json.dumps(one).count("arguments follow this schema") for one in server.requests] == [0, 1, 1]
