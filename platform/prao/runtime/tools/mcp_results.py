"""An MCP result as one JSON value, with its files kept beside the run."""

import base64
import mimetypes
from contextlib import suppress
from typing import Any

from mcp import types

from prao.agent.tool_context import ToolContext
from prao.base.values import as_json, fingerprint, parse_json


def value_of(result: types.CallToolResult, tool: str, ctx: ToolContext | None) -> Any:
    """The structured content, with any text that says more under `text`. Or else the text, parsed."""
    texts = [_spelled(block, f"{tool}-{n}", ctx) for n, block in enumerate(result.content, 1)]
    structure = result.structured_content
    if structure is None:
        parsed = _parsed("\n".join(texts))
        return parsed if isinstance(parsed, dict | list) else "\n".join(texts)
    known = _parts_of(structure) if texts else set()
    more = [
        text for text in texts if text.strip() and known.isdisjoint(map(fingerprint, (text, _parsed(text))))
    ]
    if not more:
        return structure
    fields = structure if isinstance(structure, dict) else {"result": structure}
    key = "text"
    while key in fields:
        key = f"_{key}"
    return fields | {key: "\n".join(more)}


def error_of(result: types.CallToolResult) -> str:
    texts = [_spelled(block, "", None) for block in result.content]
    structure = result.structured_content
    if structure and structure not in map(_parsed, texts):
        texts.append(as_json(structure))
    return "\n".join(texts)


def _parts_of(structure: Any) -> set[str]:
    """Servers repeat the structure as text: whole, or its one field, or a block for each item of a list."""
    parts = [structure, *(structure.values() if isinstance(structure, dict) else ())]
    parts += [item for part in parts if isinstance(part, list) for item in part]
    return set(map(fingerprint, parts))


def _parsed(text: str) -> Any:
    with suppress(ValueError):
        return parse_json(text)
    return text


def _spelled(block: types.ContentBlock, stem: str, ctx: ToolContext | None) -> str:
    part = block.resource if isinstance(block, types.EmbeddedResource) else block
    if isinstance(part, types.TextContent | types.TextResourceContents):
        return part.text
    named = f"{block.type}: {getattr(part, 'uri', part.mime_type)}"
    if ctx is None or isinstance(part, types.ResourceLink):
        return f"[{named}]"
    kind = part.mime_type or mimetypes.guess_type(getattr(part, "uri", ""))[0] or ""
    extension = mimetypes.guess_extension(kind.partition(";")[0].strip()) or ".bin"
    name = f"{stem}-{fingerprint(ctx.idempotency_key)[:10]}{extension}"
    encoded = part.blob if isinstance(part, types.BlobResourceContents) else part.data
    try:
        # Some servers send a whole `data:` URL, or leave the padding out.
        ctx.attach(name, base64.b64decode(encoded.rpartition(",")[2] + "==", altchars=b"-_"))
    except ValueError as error:
        return f"[{named}, which could not be kept: {error}]"
    return f"[{named}, kept as the file {name}]"
