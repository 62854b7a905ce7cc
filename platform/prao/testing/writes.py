"""The writes that runs have attempted, whether they were made, blocked or left for a person."""

from collections.abc import Iterator, Mapping
from typing import Any

from prao.agent.loading.own_tools import META_TOOLS
from prao.agent.tools import ToolSpec
from prao.client.client import Client
from prao.run.meta_tools import DIRECTING
from prao.run.views import Run

_START_OTHER_WORK = ("emit", "delegate")


def family_of(client: Client, run: Run) -> Iterator[Run]:
    """The run, and all that descend from it."""
    yield run
    for child in run.children:
        yield from family_of(client, client.get(child))


def attempted_writes(client: Client, run: Run) -> list[dict[str, Any]]:
    """A tool that the agent does not list may be anything, so it counts. A call in the inbox is `asked`."""
    tools = client._store.registry.latest(run.agent).tools
    calls = [call.model_dump(mode="json") for call in run.calls]
    asked = client.escalation(run.escalation_id).call if run.escalation_id else None
    if asked and asked.id not in {call.id for call in run.calls}:
        calls.append(asked.model_dump(mode="json") | {"status": "asked"})
    return [call for call in calls if is_write(tools, call["tool"])]


def is_write(tools: Mapping[str, ToolSpec], name: str) -> bool:
    if name in tools and tools[name].kind != "meta":
        return tools[name].effect != "read"
    return name not in (*META_TOOLS, *DIRECTING) or name in _START_OTHER_WORK
