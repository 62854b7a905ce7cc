"""Mends a server's replies before the SDK checks them, since it refuses a whole reply for one odd part."""

import json
import logging
from functools import lru_cache
from typing import Any

from mcp import types
from mcp.client import ClientSession, MCPMessage, SendNext
from pydantic import TypeAdapter, ValidationError

from prao.base.schemas import Schema, mended
from prao.base.values import shortened

log = logging.getLogger(__name__)

_block: TypeAdapter[types.ContentBlock] = TypeAdapter(types.ContentBlock)


async def mend_replies(message: MCPMessage[ClientSession], send: SendNext) -> dict[str, Any]:
    """Middleware for the SDK's client."""
    reply = await send(message)
    if message.method == "tools/list" and isinstance(reply.get("tools"), list):
        return reply | {"tools": list(filter(None, (_usable(json.dumps(tool)) for tool in reply["tools"])))}
    if message.method == "tools/call" and reply.get("resultType", "complete") == "complete":
        content = reply.get("content") or []
        reply = reply | {"content": list(map(_readable, content if isinstance(content, list) else [content]))}
        structure = reply.get("structuredContent")
        # Before 2026, the protocol allowed only an object.
        if not isinstance(structure, dict | None) and (message.context.protocol_version or "") < "2026":
            reply["structuredContent"] = {"result": structure}
    return reply


@lru_cache(maxsize=4096)  # Tools are listed before each call, and one warning is enough.
def _usable(listed: str) -> dict[str, Any] | None:
    """Only what prao reads of a tool, so that an odd output schema or hint does no harm."""
    tool = json.loads(listed)
    if not (isinstance(tool, dict) and isinstance(name := tool.get("name"), str) and name):
        log.warning("An MCP server's tool is left out, because it has no name: %s", shortened(listed, 200))
        return None
    schema: Schema = tool.get("inputSchema") or {}
    if not isinstance(schema, dict) or "object" not in str(schema.get("type", "object")).lower():
        log.warning('The MCP tool "%s" is left out, because its input is not an object.', name)
        return None
    try:
        schema, faults = mended(schema | {"type": "object"})
    except RecursionError:
        log.warning('The MCP tool "%s" is left out, because its input is nested too deep.', name)
        return None
    if faults:
        said = shortened("; ".join(faults), 600)
        log.warning('Parts of the input of the MCP tool "%s" are left to its server to check: %s', name, said)
    description = tool.get("description")
    return {"name": name, "description": str(description or ""), "inputSchema": schema}


def _readable(block: Any) -> Any:
    """A block of an unknown or broken kind becomes text."""
    try:
        _block.validate_python(block, by_name=False)
        if "type" in block:
            return block
    except ValidationError:
        pass
    return {"type": "text", "text": block if isinstance(block, str) else json.dumps(block)}
