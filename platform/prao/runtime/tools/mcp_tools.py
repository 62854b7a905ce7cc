"""An MCP server's tools, as ordinary tools."""

import logging
import re
from collections.abc import Collection, Mapping
from contextlib import closing
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from mcp import MCPError, types

from prao.agent.arguments import Arguments
from prao.agent.config import McpServer
from prao.agent.tool_context import ToolContext
from prao.agent.tools import Effect, Tool, ToolOptions, ToolSpec
from prao.base.errors import InvalidInput, RetryLater, ToolError, suggest
from prao.base.schemas import Schema, schema_mismatch
from prao.base.values import fingerprint
from prao.runtime.tools.mcp_results import error_of, value_of
from prao.runtime.tools.mcp_sessions import Session, session_with

log = logging.getLogger(__name__)

# How the official SDKs word an error from before the tool ran. After any other, a write may have happened.
_REFUSAL = re.compile(
    r"Error executing tool \S+: \d+ validation errors? for \w+Arguments\n"
    r"|(MCP error -32602: )?(Input validation error|Invalid arguments for tool|Unknown tool)"
)
_ALLOWS_MORE = {"additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref", "if"}


def tools_of(server: McpServer, folder: Path, taken: Collection[str] = ()) -> dict[str, "McpTool"]:
    """Ask the server, which runs in `folder`, what it offers. Raises Unavailable or InvalidInput.

    A tool gets another name if its own is among those that are `taken`.
    """
    with closing(Session(server, folder)) as session:
        offered = {tool.name: tool for tool in session.list_tools()}
    named = (server.only, server.read, server.reversible, server.targets, server.vouches, server.trusted)
    for name in chain(*named):
        if name not in offered:
            raise InvalidInput(f'The MCP server has no tool "{name}". {suggest(name, offered)}')
    if both := set(server.read) & set(server.reversible):
        raise InvalidInput(f'"{min(both)}" is under both `read` and `reversible`. Keep one.')
    names = _names(list(dict.fromkeys(server.only)) or sorted(offered), taken)
    tools = (McpTool(offered[theirs], ours, server, folder) for theirs, ours in names.items())
    return {tool.spec.name: tool for tool in tools}


def _plain(name: str) -> str:
    """Providers take fewer names than MCP allows."""
    return re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:64]


def _names(offered: list[str], taken: Collection[str]) -> dict[str, str]:
    """Our name for each tool."""
    plain = {name: _plain(name) for name in offered}
    names = {}
    for name, wanted in plain.items():
        # Of several, none gets a name by being first: it could pass to another tool, with its rules.
        clashes = wanted in taken or (wanted != name and list(plain.values()).count(wanted) > 1)
        names[name] = wanted
        while clashes:
            names[name] = f"{wanted[:57]}_{fingerprint(name, names[name])[:6]}"
            clashes = names[name] in taken
        if names[name] != wanted:
            log.warning('The MCP tool "%s" is called %s, because %s is taken.', name, names[name], wanted)
    return names


class McpTool(Tool[..., Any]):
    def __init__(self, offered: types.Tool, called: str, server: McpServer, folder: Path) -> None:
        self._offered, self._server, self._folder = offered, server, folder
        name = offered.name
        self.plain_name = _plain(name)
        # Never from the server's own hints: it is not for a server to waive approval.
        effect: Effect = (
            "read" if name in server.read else "reversible" if name in server.reversible else "irreversible"
        )
        options = ToolOptions(
            effect=effect,
            kind="information" if effect == "read" else "action",
            timeout=server.timeout,
            targets=server.targets.get(name),
            vouches=server.vouches.get(name, []),
            trusted=name in server.trusted,
        )

        # An argument of the server's own may be called `ctx`.
        def call(*, _prao_context: ToolContext = None, **arguments: Any) -> Any:  # type: ignore[assignment]
            return self._call(arguments, _prao_context)

        super().__init__(call, options, called)

    @cached_property
    def spec(self) -> ToolSpec:
        parameters = _closed(self._offered.input_schema)
        known = parameters.get("properties", {})
        for verb, named in (("target", self.options.targets or []), ("vouch for", self.options.vouches)):
            for name in named:
                if name not in known:
                    raise InvalidInput(
                        f'{self.name} has no argument "{name}" to {verb}. {suggest(name, known)}'
                    )
        description = self._offered.description or ""
        return ToolSpec(
            **self.options.model_dump(), name=self.name, description=description, parameters=parameters
        )

    def bind(self, args: Mapping[str, Any]) -> Arguments:
        schema, values = self.spec.parameters, dict(args)
        if fault := schema_mismatch(values, schema, "args"):
            raise InvalidInput(f"Invalid arguments for {self.name}: {fault}")
        for name, parameter in schema.get("properties", {}).items():
            if name not in values and isinstance(parameter, dict) and "default" in parameter:
                with_default = values | {name: parameter["default"]}
                if not schema_mismatch(with_default, schema, "args"):  # many a text's default is null
                    values = with_default
        return Arguments(values, values)

    def _call(self, arguments: dict[str, Any], ctx: ToolContext | None) -> Any:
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
            return session.mask(value_of(result, self.name, ctx))
        message = session.mask(error_of(result)) or f"{self.name} failed, and its server gave no reason."
        if self.options.effect == "read" or _REFUSAL.match(message):
            raise ToolError(message)
        raise RuntimeError(message)


def _closed(schema: Schema) -> Schema:
    """Most servers pass over an unknown argument, so a misspelt one would silently get its default."""
    is_open = "properties" not in schema or not _ALLOWS_MORE.isdisjoint(schema)
    return schema if is_open else schema | {"additionalProperties": False}
