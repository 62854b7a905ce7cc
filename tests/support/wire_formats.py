"""A scripted Answer as each provider would write it, for `ModelServer(wire=…)`."""

import json


def anthropic_message(answer):
    text = [{"type": "text", "text": answer.text}] if answer.text else []
    calls = [{"type": "tool_use", "id": "same", "name": tool, "input": args} for tool, args in answer.calls]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": text + calls,
        "stop_reason": "max_tokens" if answer.cut_off else "tool_use" if calls else "end_turn",
        "usage": {
            "input_tokens": answer.input_tokens - answer.cached_tokens,
            "cache_read_input_tokens": answer.cached_tokens,
            "output_tokens": answer.output_tokens,
        },
    }


def gemini_content(answer):
    text = [{"text": answer.text}] if answer.text else []
    calls = [{"functionCall": {"name": tool, "args": args}} for tool, args in answer.calls]
    content = {"role": "model", "parts": text + calls}
    return {
        "modelVersion": "scripted",
        "candidates": [{"content": content, "finishReason": "MAX_TOKENS" if answer.cut_off else "STOP"}],
        "usageMetadata": {
            "promptTokenCount": answer.input_tokens,
            "cachedContentTokenCount": answer.cached_tokens,
            "candidatesTokenCount": answer.output_tokens,
        },
    }


def openai_response(answer):
    content = [{"type": "output_text", "text": answer.text, "annotations": []}]
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}
    calls = [
        {
            "type": "function_call",
            "call_id": "same",
            "name": tool,
            "arguments": args if isinstance(args, str) else json.dumps(args),
        }
        for tool, args in answer.calls
    ]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        "status": "incomplete" if answer.cut_off else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if answer.cut_off else None,
        "output": ([message] if answer.text else []) + calls,
        "usage": {
            "input_tokens": answer.input_tokens,
            "input_tokens_details": {"cached_tokens": answer.cached_tokens},
            "output_tokens": answer.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": answer.input_tokens + answer.output_tokens,
        },
    }
