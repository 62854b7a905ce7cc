"""Reading runs, and steering them."""

import asyncio
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Response

from prao.base.errors import NotFound, suggest
from prao.run.views import Run
from prao.surfaces.http.access import Admin, Follower, Lister, Steerer
from prao.surfaces.http.jobs import Wait
from prao.surfaces.http.lists import Cursor, Limit, Page, Search, When

routes = APIRouter(prefix="/v1/runs", tags=["runs"])

_BYTES = "application/octet-stream"
_A_FILE: dict[int | str, Any] = {
    200: {"content": {_BYTES: {"schema": {"type": "string", "format": "binary"}}}}
}


@routes.get("")
def list_runs(
    caller: Lister,
    agent: str | None = None,
    status: str | None = None,
    subject: str | None = None,
    search: Search = None,
    since: When = None,
    until: When = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Run]:
    """Newest first."""
    runs, following = caller.client.runs_page(
        cursor,
        limit,
        agent=agent,
        status=status,
        subject=subject,
        search=search,
        since=since,
        until=until,
        all_tenants=caller.all_tenants,
    )
    return Page(items=runs, next=following)


@routes.get("/{id}")
async def get_run(caller: Follower, id: str, wait: Wait = 0) -> Run:
    return await (caller.client.settled(id, wait) if wait else asyncio.to_thread(caller.client.get, id))


@routes.get("/{id}/files/{name}", response_class=Response, responses=_A_FILE)
def download(caller: Follower, id: str, name: str) -> Response:
    """A file that came with the job, or that a tool attached."""
    files = caller.client.files(id)
    if (content := files.get(name)) is None:
        raise NotFound(f'The run has no file "{name}". {suggest(name, files)}')
    never_a_page = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(content, headers=never_a_page, media_type=_BYTES)


@routes.post("/{id}/cancel")
def cancel(caller: Steerer, id: str) -> Run:
    """A write in flight settles first. An ended run stays as it is."""
    return caller.client.cancel(id, by=caller.token.name)


@routes.post("/{id}/retry")
def retry(caller: Steerer, id: str, latest: bool = False) -> Run:
    """Resume a failed run where it stopped. With `latest`, start it over on today's definition."""
    if latest and caller.client.get(id).escalation_id and not caller.token.may("approve"):
        raise HTTPException(403, "This would answer an escalation, which this token may not do.")
    return caller.client.retry(id, latest=latest)


@routes.post("/{id}/undo")
async def undo(caller: Admin, id: str, wait: Wait = 60) -> Run:
    """Reverse an ended run's writes. Gives the run that does so, with `undone` and `not_undone`."""
    undoing = await asyncio.to_thread(caller.client.undo, id, timeout=0)
    return await caller.client.settled(undoing.id, wait)
