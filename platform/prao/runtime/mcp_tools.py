"""An MCP server's tools, as ordinary tools."""

import json
import re
from collections.abc import Mapping
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from mcp import MCPError, types

from prao.domain.agents import McpServer
from prao.domain.errors import InvalidInput, RetryLater, ToolError, suggest
from prao.domain.schemas import Schema, mismatch, schema_fault
from prao.domain.tools import Arguments, Effect, Tool, ToolOptions, ToolSpec
from prao.runtime.mcp_sessions import Session, session_with

# How the official SDKs word an error from before the tool ran. After any other, a write may have happened.
_REFUSAL = re.compile(
    r"Error executing tool \S+: \d+ validation errors? for \w+Arguments\n"
    r"|(MCP error -32602: )?(Input validation error|Invalid arguments for tool|Unknown tool)"
)
_ALLOWS_MORE = {"additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref", "if"}


def tools_of(server: McpServer, folder: Path) -> dict[str, Tool[..., Any]]:
    """Ask the server, which runs in `folder`, what it offers. Raises Unavailable or InvalidInput."""
    with closing(Session(server, folder)) as session:
        offered = {tool.name: tool for tool in session.list_tools()}
    for name in (*server.only, *server.read, *server.reversible, *server.targets):
        if name not in offered:
            raise InvalidInput(f'The MCP server has no tool "{name}". {suggest(name, offered)}')
    if both := set(server.read) & set(server.reversible):
        raise InvalidInput(f'"{min(both)}" is under both `read` and `reversible`. Keep one.')
    tools: dict[str, Tool[..., Any]] = {}
    for name in dict.fromkeys(server.only) or sorted(offered):
        tool = McpTool(offered[name], server, folder)
        if tools.setdefault(tool.spec.name, tool) is not tool:
            raise InvalidInput(
                f'Two of the server\'s tools would be called "{tool.name}". Choose with `only`.'
            )
    return tools


class McpTool(Tool[..., Any]):
    def __init__(self, offered: types.Tool, server: McpServer, folder: Path) -> None:
        self._offered, self._server, self._folder = offered, server, folder
        name = offered.name
        # Never from the server's own hints: it is not for a server to waive approval.
        effect: Effect = (
            "read" if name in server.read else "reversible" if name in server.reversible else "irreversible"
        )
        options = ToolOptions(
            effect=effect,
            kind="information" if effect == "read" else "action",
            timeout=server.timeout,
            targets=server.targets.get(name),
        )
        # Providers take fewer names than MCP allows.
        super().__init__(
            lambda **arguments: self._call(arguments),
            options,
            re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:64],
        )

    @cached_property
    def spec(self) -> ToolSpec:
        parameters = _closed(self._offered.input_schema)
        if fault := schema_fault(parameters):
            raise InvalidInput(f"The input of {self.name} is {fault}. Leave the tool out with `only`.")
        for target in self.options.targets or []:
            if target not in (names := parameters.get("properties", {})):
                raise InvalidInput(
                    f'{self.name} has no argument "{target}" to target. {suggest(target, names)}'
                )
        description = self._offered.description or ""
        return ToolSpec(
            **self.options.model_dump(), name=self.name, description=description, parameters=parameters
        )

    def bind(self, args: Mapping[str, Any]) -> Arguments:
        schema, values = self.spec.parameters, dict(args)
        if fault := mismatch(values, schema, "args"):
            raise InvalidInput(f"Invalid arguments for {self.name}: {fault}")
        for name, parameter in schema.get("properties", {}).items():
            if name not in values and isinstance(parameter, dict) and "default" in parameter:
                with_default = values | {name: parameter["default"]}
                if not mismatch(with_default, schema, "args"):  # many a text's default is null
                    values = with_default
        return Arguments(values, values)

    def _call(self, arguments: dict[str, Any]) -> Any:
        session = session_with(self._server, self._folder)
        try:
            result = session.call(self._offered.name, arguments, self.options.timeout)
        except RetryLater:
            raise
        except Exception as error:
            cause = session.cause(error)
            if (
                isinstance(error, MCPError)
                and error.code == types.INVALID_PARAMS
                and "output" not in cause.lower()
            ):
                raise ToolError(f"{self.name} refused its arguments: {cause}") from None
            raise RuntimeError(
                f"The MCP server `{session.label}` failed during {self.name}: {cause}"
            ) from None
        if not result.is_error:
            return session.mask(_value(result))
        message = session.mask(_text(result)) or f"{self.name} failed, and its server gave no reason."
        if self.options.effect == "read" or _REFUSAL.match(message):
            raise ToolError(message)
        raise RuntimeError(message)


def _closed(schema: Schema) -> Schema:
    """Most servers pass over an unknown argument, so a misspelt one would silently get its default."""
    is_open = "properties" not in schema or not _ALLOWS_MORE.isdisjoint(schema)
    return schema if is_open else schema | {"additionalProperties": False}


def _value(result: types.CallToolResult) -> Any:
    if result.structured_content is not None:
        return result.structured_content
    text = _text(result)
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text), dict | list):
            return parsed
    return text


def _text(result: types.CallToolResult) -> str:
    def spelled(block: types.ContentBlock) -> str:
        part = block.resource if isinstance(block, types.EmbeddedResource) else block
        if isinstance(part, types.TextContent | types.TextResourceContents):
            return part.text
        return f"[{block.type}: {getattr(part, 'uri', part.mime_type)}]"

    return "\n".join(map(spelled, result.content))
