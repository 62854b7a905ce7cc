"""The writes that runs have attempted, whether they were made, blocked or left for a person."""

from collections.abc import Iterator
from typing import Any

from prao.agent.loading.own_tools import META_TOOLS
from prao.client.client import Client
from prao.run.views import Run

_START_OTHER_WORK = ("emit", "delegate")


def family_of(client: Client, run: Run) -> Iterator[Run]:
    """The run, and all that descend from it."""
    yield run
    for child in run.children:
        yield from family_of(client, client.get(child))


def attempted_writes(client: Client, run: Run) -> list[dict[str, Any]]:
    """A tool that the agent does not list may be anything, so it counts. A call in the inbox is `asked`."""
    tools = client._store.registry.current(run.agent).tools
    calls = [call.model_dump(mode="json") for call in run.calls]
    asked = client.escalation(run.escalation_id).call if run.escalation_id else None
    if asked and asked.id not in {call.id for call in run.calls}:
        calls.append(asked.model_dump(mode="json") | {"status": "asked"})

    def writes(tool: str) -> bool:
        if tool in tools and tools[tool].kind != "meta":
            return tools[tool].effect != "read"
        return tool not in META_TOOLS or tool in _START_OTHER_WORK

    return [call for call in calls if writes(call["tool"])]
