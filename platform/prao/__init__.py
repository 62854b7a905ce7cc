"""prao runs AI agents as durable jobs on Celery."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from prao.domain.errors import (
    Conflict,
    InvalidInput,
    NotFound,
    NothingFound,
    PraoError,
    RetryLater,
    ToolError,
    Unavailable,
    UnknownAgent,
)

if TYPE_CHECKING:
    from prao.client.asynchronous import AsyncClient
    from prao.client.client import Client
    from prao.domain.calls import Call
    from prao.domain.escalations import Escalation
    from prao.domain.runs import Run, TraceEntry
    from prao.domain.tool_context import ToolContext
    from prao.domain.tools import tool

__all__ = [
    "AsyncClient",
    "Call",
    "Client",
    "Conflict",
    "Escalation",
    "InvalidInput",
    "NotFound",
    "NothingFound",
    "PraoError",
    "RetryLater",
    "Run",
    "ToolContext",
    "ToolError",
    "TraceEntry",
    "Unavailable",
    "UnknownAgent",
    "tool",
]

# Loaded on first use, so that `import prao` costs a service next to nothing.
_HOMES = {
    "AsyncClient": "client.asynchronous",
    "Call": "domain.calls",
    "Client": "client.client",
    "Escalation": "domain.escalations",
    "Run": "domain.runs",
    "ToolContext": "domain.tool_context",
    "TraceEntry": "domain.runs",
    "tool": "domain.tools",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'prao' has no attribute {name!r}")
    return getattr(import_module(f"prao.{_HOMES[name]}"), name)
