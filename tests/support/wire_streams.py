"""A provider's whole reply as the events in which that provider would stream it."""

import json
import re


def events_of(body, midway=None):
    """`midway` takes its place among the events, after half of the text's words."""

    def text_events(text, event):
        events = [event(word) for word in re.findall(r"\s*\S+|\s+", text or "")]
        if midway and events:
            events.insert((len(events) + 1) // 2, midway)
        return events

    writers = {"choices": _chat, "stop_reason": _anthropic, "candidates": _gemini, "output": _responses}
    return next(writer for field, writer in writers.items() if field in body)(body, text_events)


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def chunk(finish_reason=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "chatcmpl-1", "object": "chat.completion.chunk", "model": "scripted", "choices": [choice]}


def _chat(body, text_events):
    [choice] = body["choices"]
    message = choice["message"]
    yield chunk(role="assistant")
    if "reasoning_content" in message:
        yield chunk(reasoning_content=message["reasoning_content"])
    yield from text_events(message["content"], lambda word: chunk(content=word))
    for index, call in enumerate(message.get("tool_calls", [])):
        yield chunk(tool_calls=[call | {"index": index, "function": call["function"] | {"arguments": ""}}])
        for half in _halves(call["function"]["arguments"]):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": half}}])
    yield chunk(choice["finish_reason"])
    yield chunk() | {"choices": [], "usage": body.get("usage")}
    yield "[DONE]"


def _anthropic(body, text_events):
    usage = body["usage"] | {"output_tokens": 1}
    yield {"type": "message_start", "message": body | {"content": [], "stop_reason": None, "usage": usage}}
    for index, block in enumerate(body["content"]):

        def delta(kind, index=index, **fields):
            return {
                "type": "content_block_delta",
                "index": index,
                "delta": {"type": f"{kind}_delta", **fields},
            }

        blank = {"text": "", "thinking": "", "signature": "", "input": {}}
        start = {key: blank.get(key, value) for key, value in block.items()}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        if block["type"] == "text":
            yield from text_events(block["text"], lambda word: delta("text", text=word))
        elif block["type"] == "thinking":
            yield from (delta("thinking", thinking=half) for half in _halves(block["thinking"]))
            yield delta("signature", signature=block["signature"])
        else:
            written = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
            yield from (delta("input_json", partial_json=half) for half in _halves(written))
        yield {"type": "content_block_stop", "index": index}
    usage = {"output_tokens": body["usage"]["output_tokens"]}
    yield {"type": "message_delta", "delta": {"stop_reason": body["stop_reason"]}, "usage": usage}
    yield {"type": "message_stop"}


def _gemini(body, text_events):
    def piece(*parts):
        return {"modelVersion": "scripted", "candidates": [{"content": {"role": "model", "parts": parts}}]}

    [candidate] = body["candidates"]
    for part in candidate["content"]["parts"]:
        if "text" in part and not part.get("thought"):
            yield from text_events(part["text"], lambda word: piece({"text": word}))
            if "thoughtSignature" in part:
                yield piece(part | {"text": ""})
        else:
            yield piece(part)
    yield body | {"candidates": [candidate | {"content": {"role": "model", "parts": [{"text": ""}]}}]}


def _responses(body, text_events):
    begun = body | {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    yield {"type": "response.created", "response": begun}
    for index, item in enumerate(body["output"]):

        def event(kind, index=index, item_id=item["id"], **fields):
            return {"type": f"response.{kind}", "output_index": index, "item_id": item_id, **fields}

        blank = {"content": [], "summary": [], "arguments": "", "encrypted_content": None}
        yield event("output_item.added", item={key: blank.get(key, value) for key, value in item.items()})
        if item["type"] == "message":
            text = item["content"][0]["text"]
            words = text_events(text, lambda word: event("output_text.delta", content_index=0, delta=word))
            yield from (one for one in words if item["phase"] != "commentary" or not callable(one))
            yield event("output_text.done", content_index=0, text=text)
        elif item["type"] == "reasoning":
            yield event(
                "reasoning_summary_part.added", summary_index=0, part=item["summary"][0] | {"text": ""}
            )
            yield event("reasoning_summary_text.delta", summary_index=0, delta=item["summary"][0]["text"])
        else:
            for half in _halves(item["arguments"]):
                yield event("function_call_arguments.delta", delta=half)
        yield event("output_item.done", item=item)
    yield {"type": f"response.{body['status']}", "response": body}
