"""Finds the tools that an agent lists."""

import inspect
import logging
from collections.abc import Iterator, Sequence
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from prao.agent.config import AgentConfig, ToolRule
from prao.agent.loading.built_in import holds_built_in_tools, tool_homes
from prao.agent.loading.documents import Document
from prao.agent.loading.inheritance import AgentSource
from prao.agent.loading.modules import blaming, import_tools
from prao.agent.loading.own_tools import META_TOOLS, find_tool, tool_names
from prao.agent.loading.problems import Fault
from prao.agent.task_tools import TaskTool
from prao.agent.tools import Tool
from prao.base.errors import InvalidInput, PraoError, described, suggest

log = logging.getLogger(__name__)

Tools = dict[str, Tool[..., Any]]


class ListedTools:
    """An agent's tools and their rules. Raises Problems."""

    def __init__(self, agent: AgentConfig, document: Document, line: Sequence[AgentSource]) -> None:
        self.tools: Tools = {}
        self.rules: dict[str, ToolRule] = {}
        self.by_entry: dict[int, list[str]] = {}
        """The tools that each entry of `tools:` stands for."""
        self._written: dict[str, Any] = {}
        for source in reversed(line):
            written = _written_in(source.path) if source.is_folder else {}
            written |= source.agent.tools if source.agent else {}
            if holds_built_in_tools(source.path):
                # These are found through the index, so that an MCP server's tool can take the place of one.
                written = {name: value for name, value in written.items() if name not in tool_homes()}
            self._written |= written
        document.refuse(self._add_servers(agent, document))
        document.refuse(self._add_named(agent))

    def _add_servers(self, agent: AgentConfig, document: Document) -> Iterator[Fault]:
        named = {rule.name for rule in agent.tools if rule.name}
        for index, rule in enumerate(agent.tools):
            if rule.mcp is None:
                continue
            from prao.runtime.tools.mcp_tools import tools_of

            location = ("tools", index, "mcp")
            taken = {*self.tools, *META_TOOLS, "submit_plan", *named.intersection(self._written)}
            try:
                offered = tools_of(rule.mcp, document.origin(location)[0].parent, taken)
            except PraoError as error:
                yield location, str(error)
                continue
            # A rule that names a tool must not silently miss one of two servers' tools of that name.
            for name in sorted(
                {tool.plain_name for tool in offered.values()} & named.intersection(self.tools)
            ):
                yield (
                    location,
                    f'two servers have a tool "{name}", which a rule names. Choose one with `only`',
                )
            for name in offered:
                self.rules[name] = rule.model_copy(update={"name": name, "mcp": None})
            self.tools |= offered
            self.by_entry[index] = [name for name in offered if name not in named]

    def _add_named(self, agent: AgentConfig) -> Iterator[Fault]:
        for index, rule in enumerate(agent.tools):
            if not (name := rule.name):
                continue
            if any(earlier.name == name for earlier in agent.tools[:index]):
                yield ("tools", index), f'"{name}" is listed twice. Keep one entry, with all of its rules'
            try:
                self.tools[name] = TaskTool(rule) if rule.task else self.tools.get(name) or self._find(name)
            except InvalidInput as error:
                yield ("tools", index), str(error)
            self.rules[name], self.by_entry[index] = rule, [name]

    def _find(self, name: str) -> Tool[..., Any]:
        written = self._written.get(name)
        try:
            found = written if isinstance(written, Tool) else built_in_tool(name) or _installed(name)
            if found and found.spec:
                return found
        except (Exception, SystemExit) as error:
            raise InvalidInput(f'the tool "{name}" cannot be loaded. {described(error)}') from error
        if callable(written):
            raise InvalidInput(f'"{name}" in tools.py is not a tool. Put @tool(effect=…) above it')
        own = [key for key, value in self._written.items() if isinstance(value, Tool)]
        known = {*own, *self.tools, *tool_names(), *tool_homes(), *entry_points(group="prao.tools").names}
        raise InvalidInput(f'unknown tool "{name}". {suggest(name, known)}')


def built_in_tool(name: str) -> Tool[..., Any] | None:
    """The tool of that name that comes with prao: the framework's, a connector's or a built-in agent's."""
    home = tool_homes().get(name)
    if home is None:
        return find_tool(name)
    found: Tool[..., Any] = getattr(
        import_tools(home) if isinstance(home, Path) else import_module(home), name
    )
    return found


def _written_in(folder: Path) -> dict[str, Any]:
    """Each tool in the folder's tools.py by its name, and each plain function, to point out a lost @tool."""
    if not (file := folder / "tools.py").exists():
        return {}
    with blaming(file):
        members = vars(import_tools(folder))
    functions = {
        name: value
        for name, value in members.items()
        if inspect.isfunction(value) and value.__module__ == members["__name__"]
    }
    return functions | {value.name: value for value in members.values() if issubclass(type(value), Tool)}


def _installed(name: str) -> Tool[..., Any] | None:
    """An entry point is named for the tool that it leads to, or leads to a module of tools."""
    points = entry_points(group="prao.tools")
    for point in [*points.select(name=name), *(point for point in points if not point.attr)]:
        try:
            target = point.load()
        except Exception:
            if point.name == name:
                raise
            log.exception("The prao.tools entry point %s cannot be imported.", point.name)
            continue
        for member in [target] if point.attr else vars(target).values():
            if issubclass(type(member), Tool) and member.name == name:
                found: Tool[..., Any] = member
                return found
        if point.attr:
            raise InvalidInput(f'Its entry point leads to {point.value}, which is no @tool called "{name}".')
    return None
