"""The inbox."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request

from prao.run.escalations import Escalation
from prao.surfaces.http import bodies
from prao.surfaces.http.access import Approver, Lister, Reader
from prao.surfaces.http.lists import CountedPage, Cursor, Limit, Search, When

routes = APIRouter(prefix="/v1/escalations", tags=["escalations"])


class Answer(bodies.Body):
    action: str
    """One of the escalation's `actions`."""
    note: str | None = None
    args: dict[str, Any] | None = None
    """With `approve`, the arguments to change."""
    value: Any = None
    revision: int | None = None
    """With `approve`, the escalation's `revision` that the person saw."""


@routes.get("")
def list_escalations(
    caller: Lister,
    agent: str | None = None,
    run_id: str | None = None,
    status: str = "open",
    reason: str | None = None,
    search: Search = None,
    since: When = None,
    until: When = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> CountedPage[Escalation]:
    """The open ones: the most pressing first, then the oldest. With `status=closed`, the latest to close."""
    client = caller.client
    filters: dict[str, Any] = {"agent": agent, "status": status, "reason": reason, "search": search}
    filters |= {"since": since, "until": until, "all_tenants": caller.all_tenants}
    if run_id is not None:
        found = list(client.escalations(run_id=run_id, **filters))
        return CountedPage(items=found, total=len(found))
    found, following = client.escalations_page(cursor, limit, **filters)
    total = client.count_escalations(**filters) if cursor or following else len(found)
    return CountedPage(items=found, next=following, total=total)


@routes.get("/{id}")
def get_escalation(caller: Reader, id: str) -> Escalation:
    return caller.client.escalation(id)


@routes.post("/{id}/resolve", openapi_extra=bodies.documented(Answer))
async def resolve(request: Request, caller: Approver, id: str) -> Escalation:
    """Answer it in the token's name, and resume its run. 409 if it is closed."""
    answer = await bodies.read_as(Answer, request)
    return await asyncio.to_thread(caller.client.resolve, id, by=caller.token.name, **dict(answer))
