"""Submitting a job."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from opentelemetry import context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from pydantic import BeforeValidator, Field
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from prao.base.durations import parse_duration
from prao.base.errors import InvalidInput
from prao.base.files import MAX_FILE, check_file
from prao.client.client import Client
from prao.run.signals import Label
from prao.run.views import Run
from prao.surfaces.http import bodies
from prao.surfaces.http.access import Submitter

routes = APIRouter(tags=["runs"])

_MULTIPART = "multipart/form-data"
_MAX_UPLOAD = 4 * MAX_FILE

Wait = Annotated[
    float,
    Query(ge=0, le=300, description="Seconds to hold on until it ends or needs a person."),
    BeforeValidator(parse_duration),
]
Share = Annotated[float, Field(ge=0, le=1)]


class SignalFields(bodies.Body):
    text: str | None = None
    data: dict[str, Any] | None = None
    key: Label | None = None
    """A repeat starts nothing new. The header Idempotency-Key says the same."""
    subject: Label | None = None
    urgency: Share | None = None
    impact: Share | None = None

    def key_in(self, request: Request) -> str | None:
        header = request.headers.get("idempotency-key")
        if header and self.key and header != self.key:
            raise InvalidInput("Idempotency-Key and the body's `key` differ. Send only one.")
        return header or self.key


class Job(SignalFields):
    agent: str
    files: dict[str, str] | None = None
    """Text files, by name. Send others as multipart/form-data."""
    callback_url: str | None = None
    """Gets a signed POST when the run ends or needs a person."""


KEY_HEADER = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string", "maxLength": 512}}
_UPLOAD = {
    "type": "object",
    "required": ["job"],
    "properties": {
        "job": {"type": "string", "description": "The job, as JSON."},
        "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
    },
}


@routes.post(
    "/v1/runs",
    status_code=202,
    response_model=Run,
    openapi_extra=bodies.documented(Job, {_MULTIPART: _UPLOAD}) | {"parameters": [KEY_HEADER]},
)
async def submit(request: Request, caller: Submitter, wait: Wait = 0) -> Response:
    """Submit a job. Once this has answered, the job cannot be lost."""
    if bodies.media_type(request) == _MULTIPART:
        job, files = await _upload(request)
    else:
        job, files = await bodies.read_as(Job, request), {}
    run = await asyncio.to_thread(_submit, caller.client, job, files, request)
    if wait:
        run = await caller.client.settled(run.id, wait)
    return Response(run.model_dump_json(), 202, {"Location": f"/v1/runs/{run.id}"}, bodies.JSON)


def _submit(client: Client, job: Job, files: dict[str, bytes], request: Request) -> Run:
    if "traceparent" in request.headers:
        # Never detached: `to_thread` gives this call a copy of the context, and drops it after.
        context.attach(TraceContextTextMapPropagator().extract(request.headers))
    return client.submit(
        job.agent,
        job.text or "",
        data=job.data,
        key=job.key_in(request),
        subject=job.subject,
        urgency=job.urgency,
        impact=job.impact,
        files={**(job.files or {}), **files},
        callback_url=job.callback_url,
    )


async def _upload(request: Request) -> tuple[Job, dict[str, bytes]]:
    stream = bodies.chunks(request, _MAX_UPLOAD)
    try:
        form = await MultiPartParser(
            request.headers, stream, max_files=100, max_fields=10, max_part_size=bodies.MAX_BODY
        ).parse()
    except (MultiPartException, ValueError) as error:
        raise HTTPException(400, f"The body is not valid {_MULTIPART}: {error}") from None
    try:
        given = form.get("job", "")
        described = given if isinstance(given, str) else await given.read(bodies.MAX_BODY)
        if not described:
            raise InvalidInput('An upload needs a part named `job`, such as {"agent": "support"}.')
        job, files = bodies.validated(Job, bodies.parse(described)), {}
        for field, part in form.multi_items():
            if field == "job":
                continue
            if not isinstance(part, UploadFile):
                raise InvalidInput(f"The part `{field}` has no file name. Give it one, or put it in `job`.")
            check_file(name := part.filename or "", part.size or 0)
            if name in files or name in (job.files or {}):
                raise InvalidInput(f"Two files are called {name}. Rename one.")
            files[name] = await part.read()
        return job, files
    finally:
        await form.close()
