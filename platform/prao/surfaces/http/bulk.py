"""Bulk actions: one request counts and lists, and a second confirms what the first showed."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request

from prao.run.bulk import BulkPreview, BulkResult
from prao.surfaces.http import bodies
from prao.surfaces.http.access import BulkActor

routes = APIRouter(prefix="/v1/bulk", tags=["bulk"])


class Filters(bodies.Body):
    agent: str | None = None
    search: str | None = None
    """An id's start, or words of the subject or the text."""
    since: str | None = None
    """Such as 7d (ago) or 2026-01-31T14:30Z."""
    until: str | None = None


class RunFilters(Filters):
    status: str | None = None
    subject: str | None = None


class BulkRetry(RunFilters):
    latest: bool = False
    """Start each over on today's definition."""


class BulkAnswer(Filters):
    action: str
    """The answer to give each."""
    note: str | None = None
    value: Any = None
    reason: str | None = None
    """Only the escalations with this reason."""


@routes.post("/retry", openapi_extra=bodies.documented(BulkRetry))
async def preview_retry(request: Request, caller: BulkActor) -> BulkPreview:
    """Count and list the failed runs that match. Nothing is retried until this is confirmed."""
    given = dict(await bodies.read_as(BulkRetry, request))
    return await asyncio.to_thread(caller.client.preview_retry, all_tenants=caller.all_tenants, **given)


@routes.post("/cancel", openapi_extra=bodies.documented(RunFilters))
async def preview_cancel(request: Request, caller: BulkActor) -> BulkPreview:
    """Count and list the live runs that match. Nothing is cancelled until this is confirmed."""
    given = dict(await bodies.read_as(RunFilters, request))
    return await asyncio.to_thread(caller.client.preview_cancel, all_tenants=caller.all_tenants, **given)


@routes.post("/resolve", openapi_extra=bodies.documented(BulkAnswer))
async def preview_resolve(request: Request, caller: BulkActor) -> BulkPreview:
    """Count and list the open escalations that match. Nothing is answered until this is confirmed."""
    given = dict(await bodies.read_as(BulkAnswer, request))
    return await asyncio.to_thread(caller.client.preview_resolve, all_tenants=caller.all_tenants, **given)


@routes.post("/{id}/confirm")
def confirm(caller: BulkActor, id: str) -> BulkResult:
    """Act on what the preview listed, in the token's name. What has changed since then is skipped."""
    return caller.client.confirm(id, by=caller.token.name, all_tenants=caller.all_tenants)
