"""A transcript as pydantic-ai's messages, and what must be kept of a reply to send it back whole."""

import json
import re
from itertools import groupby
from typing import Any

from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserContent,
    UserPromptPart,
)

from prao.models.concessions import Concessions
from prao.models.endpoints import Endpoint
from prao.models.media import digest, sendable, stand_in
from prao.run.chat import ChatMessage, Media, ToolRequest

# Providers refuse an empty message, and chat templates refuse a missing turn.
_EMPTY = "(empty)"
_NEEDED_BACK = ("phase", "thought_signature", "extra_content", "raw_content", "namespace")


def is_commentary(part: TextPart) -> bool:
    """OpenAI's models remark on their work in text that is no part of the answer."""
    return (part.provider_details or {}).get("phase") == "commentary"


def native_of(endpoint: Endpoint, response: ModelResponse) -> dict[str, Any] | None:
    """The reply's parts in order, less the text and calls that `Reply` holds. None if that is all."""
    parts: list[dict[str, Any]] = []
    for part in response.parts:
        kept: dict[str, Any]
        if isinstance(part, ThinkingPart):
            kept = {"kind": "thinking", "content": part.content, "signature": part.signature}
        elif isinstance(part, TextPart) and is_commentary(part):
            kept = {"kind": "commentary", "content": part.content}
        elif isinstance(part, TextPart):
            kept = {"kind": "text", "length": len(part.content)}
        elif isinstance(part, ToolCallPart):
            kept = {"kind": "call"}
        else:
            continue
        details = {key: value for key, value in (part.provider_details or {}).items() if key in _NEEDED_BACK}
        kept |= {"id": part.id, "details": details}
        parts.append({key: value for key, value in kept.items() if value})
    kinds = [part["kind"] for part in parts]
    usual = kinds == sorted(kinds, reverse=True) and {*kinds} <= {"text", "call"}
    if usual and not any("details" in part for part in parts):
        return None
    native: dict[str, Any] = well_formed({"model": endpoint.name, "parts": parts})
    return native


def to_messages(endpoint: Endpoint, transcript: list[ChatMessage], made: Concessions) -> list[ModelMessage]:
    messages: list[ModelMessage] = []
    for by_model, group in groupby(transcript, lambda message: message.role == "model"):
        if by_model:
            messages += [_response(endpoint, message, made) for message in group]
        else:
            messages.append(_request(endpoint, list(group), made))
    return messages


def _request(endpoint: Endpoint, group: list[ChatMessage], made: Concessions) -> ModelRequest:
    results: list[ModelRequestPart] = []
    said: list[list[UserContent]] = []
    for message in group:
        text, files = _shown(message, made)
        labelled = [item for file in files for item in (_label(message, file), _binary(file))]
        if message.role == "user":
            said.append([text, *labelled])
            continue
        content: Any = text
        if files and endpoint.self_hosted:  # Chat Completions has only text in a result.
            said.append([*labelled])
        elif files:
            content = [text, *map(_binary, files)]
        # Where the format has no flag for a failure, the library would rewrite the text.
        flagged = message.failed and endpoint.model.system in ("anthropic", "google")
        outcome: Any = "failed" if flagged else "success"
        results.append(ToolReturnPart(_tool_name(message.tool), content, message.answers, outcome=outcome))
    if endpoint.self_hosted and said:  # Many chat templates refuse two user messages in a row.
        said = [[item for items in said for item in items]]
    return ModelRequest(parts=[*results, *map(_user_part, said)])


def _shown(message: ChatMessage, made: Concessions) -> tuple[str, list[Media]]:
    """The message's text, with words in place of the files that are not sent, and the files that are."""
    texts, files = [message.text] if message.text.strip() else [], []
    for media in message.media:
        file = None if digest(media.data) in made.files else sendable(media)
        if file:
            files.append(file)
        else:
            texts.append(stand_in(media))
    return well_formed("\n\n".join(texts)) or _EMPTY, files


def _label(message: ChatMessage, file: Media) -> str:
    source = f", from the result of call {message.answers}" if message.role == "result" else ""
    return f"The file {json.dumps(well_formed(file.name), ensure_ascii=False)}{source}, as data:"


def _binary(file: Media) -> BinaryContent:
    return BinaryContent(file.data, media_type=file.media_type)


def _user_part(items: list[UserContent]) -> UserPromptPart:
    texts = [item for item in items if isinstance(item, str)]
    return UserPromptPart("\n\n".join(texts) if len(texts) == len(items) else items)


def _response(endpoint: Endpoint, message: ChatMessage, made: Concessions) -> ModelResponse:
    native = message.native or {}
    # Signatures and encrypted reasoning are good only for the model that wrote them.
    own = native.get("model") == endpoint.name and not made.no_thinking
    provider = endpoint.model.system if own else None
    layout = native.get("parts", [])
    text, requests = well_formed(message.text), list(message.requests)
    texts_left = sum(kept["kind"] == "text" for kept in layout)
    parts: list[ModelResponsePart] = [] if texts_left or not text.strip() else [TextPart(text)]
    for kept in layout:
        origin: dict[str, Any] = {}
        if own:
            origin = {
                "id": kept.get("id"),
                "provider_name": provider,
                "provider_details": kept.get("details"),
            }
        content = kept.get("content", "")
        if kept["kind"] == "thinking":
            if own:
                parts.append(ThinkingPart(content, signature=kept.get("signature"), **origin))
        elif kept["kind"] == "call":
            if requests:
                parts.append(_call(requests.pop(0), origin))
        else:
            if kept["kind"] == "text":
                # The last takes all that is left, as the text may have been masked since.
                texts_left -= 1
                end = kept.get("length", 0) if texts_left else len(text)
                content, text = text[:end], text[end:]
            if content.strip() or (own and "thought_signature" in kept.get("details", {})):
                parts.append(TextPart(content, **origin))
    parts += [_call(request, {}) for request in requests]
    if not message.requests and not any(isinstance(part, TextPart) and part.content for part in parts):
        parts = [TextPart(_EMPTY)]
    return ModelResponse(parts=parts, provider_name=provider, provider_url=endpoint.model.base_url)


def _call(request: ToolRequest, origin: dict[str, Any]) -> ToolCallPart:
    # Providers parse the arguments of earlier calls, and refuse what is no JSON object.
    args = request.args if request.malformed is None else {"INVALID_JSON": request.malformed}
    return ToolCallPart(_tool_name(request.tool), well_formed(args), request.id, **origin)


def _tool_name(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64] or "unnamed"


def well_formed(value: Any) -> Any:
    """A JSON value with U+FFFD for each lone surrogate, which can be neither sent nor stored."""
    text = json.dumps(value, ensure_ascii=False)
    return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
