"""Chat Completions as servers other than OpenAI's speak it."""

import json
from collections.abc import AsyncIterator
from functools import cached_property
from typing import Any

from openai import OpenAIError
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from pydantic_ai.exceptions import ModelContextWindowExceededError, ModelHTTPError
from pydantic_ai.models.ollama import OllamaModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.profiles.openai import OpenAIModelProfile


class CompatibleModel(OpenAIChatModel):
    """Keeps a reply that lacks only what we do not read, such as the ids of its calls."""

    @cached_property
    def profile(self) -> OpenAIModelProfile:
        profile = super().profile.copy()
        # `thinking.py` finds the tags: the library misses a lone one, and takes a quoted one for real.
        profile["thinking_tags"] = ("<\0>", "</\0>")
        # Some servers put the running total in every chunk, and none sends increments.
        profile["openai_chat_streaming_repeats_usage_totals"] = True
        # Every server knows `max_tokens`. Only OpenAI's reasoning models insist on the newer name.
        if not profile.get("openai_supports_reasoning"):
            profile["openai_chat_supports_max_completion_tokens"] = False
        return profile

    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _MendedStream

    def validate_completion(self, response: ChatCompletion) -> Any:
        body = _filled(response.to_dict(warnings=False), id="", created=0, model=self.model_name)
        if (error := body.get("error")) and not body.get("choices"):
            # A gateway that has already sent its 200 can only report a failure in the body.
            code = error.get("code") if isinstance(error, dict) else None
            raise ModelHTTPError(code if isinstance(code, int) else 502, self.model_name, body)
        body["object"] = "chat.completion"
        body["choices"] = [_mended_choice(choice) for choice in body.get("choices") or []]
        if usage := body.get("usage"):
            body["usage"] = _filled(usage, prompt_tokens=0, completion_tokens=0, total_tokens=0)
        return super().validate_completion(ChatCompletion.construct(**body))


def _mended_choice(choice: dict[str, Any]) -> dict[str, Any]:
    message = choice.get("message") or {}
    calls = [_mended_call(call) for call in message.get("tool_calls") or []]
    return _filled(choice, index=0) | {"message": message | {"role": "assistant", "tool_calls": calls}}


def _mended_call(call: dict[str, Any]) -> dict[str, Any]:
    function = _filled(call.get("function") or {}, name="", arguments="")
    if not isinstance(function["arguments"], str):
        function["arguments"] = json.dumps(function["arguments"])
    return call | {"id": "", "type": "function", "function": function}


class _MendedStream(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        calls = _CallNumbers()
        async for chunk in super().validate_chunks():
            body = chunk.to_dict(warnings=False)
            for choice in body.get("choices") or []:  # type: ignore[attr-defined]
                delta = choice["delta"] = choice.get("delta") or {}
                delta["tool_calls"] = [calls.numbered(call) for call in delta.get("tool_calls") or []]
            if isinstance(usage := body.get("usage"), dict):
                body["usage"] = _filled(usage, prompt_tokens=0, completion_tokens=0, total_tokens=0)
            yield ChatCompletionChunk.construct(**body)  # type: ignore[arg-type]


class _CallNumbers:
    """Tells which call a piece belongs to, where a server gives no index or the same one to every call."""

    def __init__(self) -> None:
        self._named: dict[int, str] = {}
        self._open: dict[int | None, tuple[int, str | None]] = {}

    def numbered(self, piece: dict[str, Any]) -> dict[str, Any]:
        mended = _mended_call(piece)
        index, call_id, name = piece.get("index"), piece.get("id"), mended["function"]["name"]
        known = self._open.get(index)
        if known is None or (name and (index is None or (call_id and call_id != known[1]))):
            self._open[index] = (len(self._named), call_id)
        elif name and self._named.get(known[0]) == name:  # Some repeat the name in every piece.
            mended["function"]["name"] = None
        number = self._open[index][0]
        self._named[number] = name or self._named.get(number, "")
        return mended | {"index": number, "id": None}


def _filled(given: dict[str, Any], **defaults: object) -> dict[str, Any]:
    return defaults | {key: value for key, value in given.items() if value is not None}


class CompatibleOllamaModel(CompatibleModel, OllamaModel):
    async def check_read_whole(self, sent: int, read: int) -> None:
        """Refuses the reply to a prompt that was cut short, as Ollama's /v1 does in silence."""
        context = await self._context_length()
        if context and _was_cut(sent, read, context):
            raise ModelContextWindowExceededError(
                self.model_name,
                f"Ollama dropped part of the prompt to fit a context of {context} tokens. Restart it with "
                "a larger OLLAMA_CONTEXT_LENGTH, or raise num_ctx in the model's Modelfile.",
            )

    async def _context_length(self) -> int | None:
        """None where the server does not say, as behind a proxy that passes only /v1."""
        url = str(self.client.base_url.join("../api/ps"))
        names = (self.model_name.lower(), f"{self.model_name.lower()}:latest")
        try:
            loaded: Any = await self.client.get(url, cast_to=object, options={"max_retries": 0, "timeout": 5})
            return next(
                int(one["context_length"]) for one in loaded["models"] if one["name"].lower() in names
            )
        except (OpenAIError, LookupError, StopIteration, TypeError, ValueError):
            return None


def _was_cut(sent: int, read: int, context: int) -> bool:
    """Older releases cut a prompt to the context's length; newer ones to half of it and a few tokens."""
    return read >= context - 1 or (0 <= read - context // 2 <= 4 and sent > read * 1.2)
