"""The inbox."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request

from prao.run.escalations import Escalation
from prao.surfaces.http import bodies
from prao.surfaces.http.access import Approver, Reader
from prao.surfaces.http.lists import Cursor, Limit, Page

routes = APIRouter(prefix="/v1/escalations", tags=["escalations"])


class Answer(bodies.Body):
    action: str
    """One of the escalation's `actions`."""
    note: str | None = None
    args: dict[str, Any] | None = None
    """With `approve`, the arguments to change."""
    value: Any = None


@routes.get("")
def list_escalations(
    caller: Reader,
    agent: str | None = None,
    run_id: str | None = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Escalation]:
    """The open ones: the most pressing first, then the oldest."""
    if run_id is not None:
        return Page(items=list(caller.client.escalations(agent=agent, run_id=run_id)))
    escalations, following = caller.client.escalations_page(cursor, limit, agent=agent)
    return Page(items=escalations, next=following)


@routes.get("/{id}")
def get_escalation(caller: Reader, id: str) -> Escalation:
    return caller.client.escalation(id)


@routes.post("/{id}/resolve", openapi_extra=bodies.documented(Answer))
async def resolve(request: Request, caller: Approver, id: str) -> Escalation:
    """Answer it in the token's name, and resume its run. 409 if it is closed."""
    answer = await bodies.read_as(Answer, request)
    return await asyncio.to_thread(caller.client.resolve, id, by=caller.token.name, **dict(answer))
