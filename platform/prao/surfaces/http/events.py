"""Events: plain JSON, or CloudEvents 1.0 in any of the three HTTP modes."""

import asyncio
import base64
from contextlib import suppress
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from prao.base.errors import InvalidInput
from prao.base.values import fingerprint
from prao.run.deliveries import Delivery
from prao.run.signals import Emitted, Label
from prao.surfaces.http import bodies
from prao.surfaces.http.access import Submitter
from prao.surfaces.http.jobs import KEY_HEADER, SignalFields
from prao.surfaces.http.lists import Page

routes = APIRouter(tags=["events"])

_MAX_BATCH = 1_000


class PlainEvent(SignalFields):
    type: Label


class CloudEvent(BaseModel):
    specversion: Literal["1.0"]
    id: Annotated[str, Field(min_length=1)]
    source: Annotated[str, Field(min_length=1)]
    type: Label
    subject: Annotated[str, Field(min_length=1)] | None = None
    data: Any = None
    data_base64: str | None = None

    def delivery(self) -> Delivery:
        """Brokers relay what others wrote, so nothing in it is vouched for."""
        data = self.data
        if data is None:
            data = {} if self.data_base64 is None else {"data_base64": self.data_base64}
        elif not isinstance(data, dict):
            data = {"value": data}
        key = fingerprint(self.source, self.id)
        return Delivery.of(self.type, "cloudevents", data, key=key, subject=self.subject)


_CLOUD_EVENTS = {
    "application/cloudevents+json": CloudEvent.model_json_schema(),
    "application/cloudevents-batch+json": {"type": "array", "items": CloudEvent.model_json_schema()},
}


@routes.post(
    "/v1/events",
    status_code=202,
    openapi_extra=bodies.documented(PlainEvent, _CLOUD_EVENTS) | {"parameters": [KEY_HEADER]},
)
async def emit(request: Request, caller: Submitter) -> Emitted | Page[Emitted]:
    """Wake every wait for this event, and fire its triggers. A batch is answered with a list."""
    client, raw = caller.client, await bodies.read(request)
    structured = bodies.media_type(request).startswith("application/cloudevents")
    binary = "ce-specversion" in request.headers and not structured
    given = _from_binary_mode(request, raw) if binary else bodies.parse(raw)
    if isinstance(given, list):
        if len(given) > _MAX_BATCH:
            raise InvalidInput(f"A batch holds at most {_MAX_BATCH:,} events. Split it.")
        batch = [bodies.validated(CloudEvent, each).delivery() for each in given]
        return Page[Emitted](items=[await asyncio.to_thread(client.deliver, each) for each in batch])
    if structured or (isinstance(given, dict) and "specversion" in given):
        return await asyncio.to_thread(client.deliver, bodies.validated(CloudEvent, given).delivery())
    event = bodies.validated(PlainEvent, given)
    fields: dict[str, Any] = dict(event) | {"key": event.key_in(request)}
    return await asyncio.to_thread(client.emit, **fields)


def _from_binary_mode(request: Request, raw: bytes) -> dict[str, Any]:
    """The attributes are `ce-` headers, and the body is the data."""
    named = {name[3:]: unquote(value) for name, value in request.headers.items() if name.startswith("ce-")}
    if not raw:
        return named
    if bodies.media_type(request).endswith(("/json", "+json")):
        return named | {"data": bodies.parse(raw)}
    with suppress(UnicodeDecodeError):
        return named | {"data": raw.decode()}
    return named | {"data_base64": base64.b64encode(raw).decode()}
