"""The export of who allowed which write."""

from itertools import chain
from typing import Any

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from prao.surfaces.exports import Format, exported
from prao.surfaces.http.access import Lister
from prao.surfaces.http.lists import When

routes = APIRouter(prefix="/v1/writes", tags=["runs"])

_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}
_AN_EXPORT: dict[int | str, Any] = {
    200: {"content": {kind: {"schema": {"type": "string"}} for kind in _TYPES.values()}}
}


@routes.get("", response_class=StreamingResponse, responses=_AN_EXPORT)
def export_writes(
    caller: Lister,
    format: Format = "jsonl",
    agent: str | None = None,
    subject: str | None = None,
    since: When = None,
    until: When = None,
) -> StreamingResponse:
    """Every write, with who or what allowed it. If a store fails halfway, the connection is cut."""
    writes = caller.client.writes(
        agent=agent, subject=subject, since=since, until=until, all_tenants=caller.all_tenants
    )
    pieces = exported(writes, format)
    first = next(pieces)  # so that an early failure gets its status
    headers = {
        "Content-Disposition": f"attachment; filename=writes.{format}",
        "X-Content-Type-Options": "nosniff",
    }
    return StreamingResponse(chain([first], pieces), headers=headers, media_type=_TYPES[format])
