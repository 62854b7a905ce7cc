"""A scripted Answer as each provider would write it, for `ModelServer(wire=…)`."""

import json

SIGNATURE = "c2lnbmVkLWJ5LXRoZS1wcm92aWRlcg=="


def anthropic_message(answer):
    text = [{"type": "text", "text": answer.text}] if answer.text else []
    calls = [{"type": "tool_use", "id": "same", "name": tool, "input": args} for tool, args in answer.calls]
    thinking = [{"type": "thinking", "thinking": answer.thinking, "signature": SIGNATURE}]
    usual = "max_tokens" if answer.cut_off else "tool_use" if calls else "end_turn"
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": (thinking if answer.thinking else []) + text + calls,
        "stop_reason": answer.ending or usual,
        "usage": {
            "input_tokens": answer.input_tokens - answer.cached_tokens,
            "cache_read_input_tokens": answer.cached_tokens,
            "output_tokens": answer.output_tokens,
        },
    }


def gemini_content(answer):
    text = [{"text": answer.text}] if answer.text else []
    calls = [{"functionCall": {"name": tool, "args": args}} for tool, args in answer.calls]
    parts = text + calls
    if answer.thinking:
        (calls or text)[0]["thoughtSignature"] = SIGNATURE
        parts.insert(0, {"text": answer.thinking, "thought": True})
    ending = answer.ending or ("MAX_TOKENS" if answer.cut_off else "STOP")
    return {
        "modelVersion": "scripted",
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": ending}],
        "usageMetadata": {
            "promptTokenCount": answer.input_tokens,
            "cachedContentTokenCount": answer.cached_tokens,
            "candidatesTokenCount": answer.output_tokens,
        },
    }


def openai_response(answer):
    output = []
    if answer.thinking:
        summary = [{"type": "summary_text", "text": answer.thinking}]
        output.append({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE})
    for phase, text in (("commentary", answer.commentary), ("final_answer", answer.text)):
        if text:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            message = {"type": "message", "id": f"msg_{phase}", "role": "assistant", "status": "completed"}
            output.append(message | {"content": content, "phase": phase})
    ending = answer.ending or ("max_output_tokens" if answer.cut_off else None)
    calls = [
        {
            "type": "function_call",
            "id": f"fc_{index}",
            "call_id": "same",
            "name": tool,
            "arguments": args if isinstance(args, str) else json.dumps(args),
        }
        for index, (tool, args) in enumerate(answer.calls)
    ]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        "status": "incomplete" if ending else "completed",
        "incomplete_details": {"reason": ending} if ending else None,
        "output": output + calls,
        "usage": {
            "input_tokens": answer.input_tokens,
            "input_tokens_details": {"cached_tokens": answer.cached_tokens},
            "output_tokens": answer.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": answer.input_tokens + answer.output_tokens,
        },
    }
