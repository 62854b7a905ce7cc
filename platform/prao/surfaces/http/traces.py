"""A run's trace, as pages or as server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse

from prao.base.errors import NotFound, Unavailable
from prao.base.values import as_json
from prao.client.serving import ServingClient
from prao.run.views import ENDED, TraceEntry
from prao.surfaces.http.access import Follower
from prao.surfaces.http.lists import Limit, Page

routes = APIRouter(tags=["runs"])

_STREAM = "text/event-stream"
_LAST_SEQ = 2**31
_REPLIES: dict[int | str, Any] = {
    200: {"content": {_STREAM: {"schema": {"type": "string"}}}},
    204: {"description": "A stream was asked for, and the run has ended with no more to tell."},
}


@routes.get("/v1/runs/{id}/trace", response_model=Page[TraceEntry], responses=_REPLIES)
async def trace(
    request: Request,
    caller: Follower,
    id: str,
    cursor: Annotated[int, Query(ge=0, le=_LAST_SEQ, description="The last `seq` that you have.")] = 0,
    limit: Limit = 200,
    last_event_id: Annotated[int, Header(ge=0, le=_LAST_SEQ)] = 0,
) -> Page[TraceEntry] | Response:
    """With `Accept: text/event-stream`, each entry as it comes, and then the event `end`.

    A model's text comes between the entries, as the events `text` and `void`.
    """
    after = last_event_id or cursor
    status, entries = await asyncio.to_thread(caller.client.news, id, after)
    if _STREAM not in request.headers.get("accept", ""):
        return Page(items=entries[:limit], next=str(after + limit) if len(entries) > limit else None)
    if status in ENDED and not entries:
        return Response(status_code=204)  # which tells an EventSource not to come back
    unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(_events(caller.client, id, after), headers=unbuffered, media_type=_STREAM)


async def _events(client: ServingClient, id: str, after: int) -> AsyncIterator[str]:
    # It is too late for a status code. The reader comes back with Last-Event-ID, and is told then.
    with suppress(NotFound, Unavailable):
        async with aclosing(client.follow(id, after, text=True)) as news:
            async for status, entries in news:
                yield "".join(map(_event, entries)) or ": still here\n\n"
                if status in ENDED:
                    yield f"event: end\ndata: {as_json({'status': status})}\n\n"


def _event(entry: TraceEntry) -> str:
    """Text comes as a named event, which a reader that only wants the trace passes over."""
    label = f"event: {entry.type}" if entry.is_text else f"id: {entry.seq}"
    return f"{label}\ndata: {entry.model_dump_json()}\n\n"
