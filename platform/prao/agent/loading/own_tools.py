"""Where the framework's own tools are. `agents/built-in-tools.toml` lists the other built-in ones."""

from importlib import import_module
from typing import Any

from prao.agent.tools import Tool

_TOOLS_BY_MODULE = {
    "prao.run.meta_tools": (
        "wait",
        "judge",
        "solve",
        "ask_human",
        "escalate",
        "finish",
        "delegate",
        "emit",
        "decide",
        "note",
        "read_result",
        "set_threshold",
    ),
    "prao.memory.api.tools": ("remember", "recall", "learn_procedure"),
}
_HOMES = {name: module for module, names in _TOOLS_BY_MODULE.items() for name in names}

META_TOOLS = tuple(_HOMES)
"""A playbook may call these without listing them."""


def tool_names() -> list[str]:
    return list(_HOMES)


def find_tool(name: str) -> Tool[..., Any] | None:
    if name not in _HOMES:
        return None
    found: Tool[..., Any] = getattr(import_module(_HOMES[name]), name)
    return found
