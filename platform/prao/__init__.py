"""prao runs AI agents as durable jobs on Celery."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from prao.base.errors import (
    CallDenied,
    CallFailed,
    Conflict,
    InvalidInput,
    NotFound,
    NothingFound,
    PlaybookError,
    PraoError,
    RetryLater,
    ToolError,
    Unavailable,
    UnknownAgent,
)

if TYPE_CHECKING:
    from prao.agent.agent import Agent
    from prao.agent.awaits import Draft
    from prao.agent.flow import Arrival, Flow
    from prao.agent.tool_context import ToolContext
    from prao.agent.tools import tool
    from prao.client.asynchronous import AsyncClient
    from prao.client.client import Client
    from prao.client.controls import AgentState
    from prao.run.audit import Write
    from prao.run.backtests import Backtest
    from prao.run.bulk import BulkItem, BulkPreview, BulkResult
    from prao.run.calls import Call
    from prao.run.escalations import Escalation
    from prao.run.views import Run, TraceEntry

__all__ = [
    "Agent",
    "AgentState",
    "Arrival",
    "AsyncClient",
    "Backtest",
    "BulkItem",
    "BulkPreview",
    "BulkResult",
    "Call",
    "CallDenied",
    "CallFailed",
    "Client",
    "Conflict",
    "Draft",
    "Escalation",
    "Flow",
    "InvalidInput",
    "NotFound",
    "NothingFound",
    "PlaybookError",
    "PraoError",
    "RetryLater",
    "Run",
    "ToolContext",
    "ToolError",
    "TraceEntry",
    "Unavailable",
    "UnknownAgent",
    "Write",
    "tool",
]

# Loaded on first use, so that `import prao` costs a service next to nothing.
_HOMES = {
    "Agent": "agent.agent",
    "AgentState": "client.controls",
    "Draft": "agent.awaits",
    "Arrival": "agent.flow",
    "Flow": "agent.flow",
    "AsyncClient": "client.asynchronous",
    "Backtest": "run.backtests",
    "BulkItem": "run.bulk",
    "BulkPreview": "run.bulk",
    "BulkResult": "run.bulk",
    "Call": "run.calls",
    "Client": "client.client",
    "Escalation": "run.escalations",
    "Run": "run.views",
    "ToolContext": "agent.tool_context",
    "TraceEntry": "run.views",
    "Write": "run.audit",
    "tool": "agent.tools",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'prao' has no attribute {name!r}")
    return getattr(import_module(f"prao.{_HOMES[name]}"), name)
