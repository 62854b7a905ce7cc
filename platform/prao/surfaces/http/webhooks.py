"""A route for each installed webhook source. It checks who is calling, and delivers what the source reads."""

import asyncio
import inspect
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel

from prao.base.entry_points import make_plugin, plugin_names
from prao.base.settings import Settings
from prao.client.serving import ServingClient
from prao.plugins import Challenge, Press, SignedWebhookSource, WebhookSource
from prao.run.signals import Emitted
from prao.run.slack_buttons import Button
from prao.surfaces.http import bodies
from prao.surfaces.http.access import Submitter
from prao.surfaces.http.backend import backend_of

log = logging.getLogger(__name__)

_SOURCES = "prao.webhooks"


class Pressed(BaseModel):
    resolved: bool


@dataclass
class _Received:
    body: bytes
    headers: Mapping[str, str] = field(repr=False)
    settings: Settings
    model: type[BaseModel]

    validated = staticmethod(bodies.validated)

    def payload(self) -> dict[str, Any]:
        raw = self.body
        in_form = raw.startswith(b"payload=") and parse_qs(raw.decode(errors="replace")).get("payload")
        return dict(bodies.validated(self.model, bodies.parse(in_form[0] if in_form else raw)))


def installed_routes() -> APIRouter:
    routes = APIRouter(prefix="/v1/webhooks", tags=["webhooks"])
    for name in plugin_names(_SOURCES):
        try:
            _add_route(routes, name, make_plugin(_SOURCES, name, WebhookSource))
        except Exception as error:  # one broken package must not take the API down
            log.error("There is no route /v1/webhooks/%s. %s", name, error)
    return routes


def _add_route(routes: APIRouter, name: str, source: WebhookSource) -> None:
    async def with_token(request: Request, caller: Submitter) -> Any:
        return await _receive(source, request, caller.client)

    async def with_signature(request: Request) -> Any:
        return await _receive(source, request, backend_of(request).root)

    documented = bodies.documented(source.model)
    if isinstance(source, SignedWebhookSource):
        header = {"in": "header", "required": True, "schema": {"type": "string"}}
        documented["parameters"] = [{"name": each} | header for each in source.headers]
    routes.add_api_route(
        f"/{name}",
        with_signature if isinstance(source, SignedWebhookSource) else with_token,
        methods=["POST"],
        name=name,
        description=inspect.cleandoc(source.__doc__ or ""),
        status_code=200 if source.interactive else 202,
        response_model=Emitted | Challenge | Pressed if source.interactive else Emitted,
        openapi_extra=documented,
    )


async def _receive(source: WebhookSource, request: Request, client: ServingClient) -> BaseModel:
    backend = backend_of(request)
    received = _Received(await bodies.read(request), request.headers, backend.settings, source.model)

    def answer() -> BaseModel:
        signed = isinstance(source, SignedWebhookSource)
        if isinstance(source, SignedWebhookSource) and not source.is_signed(received):
            raise HTTPException(401, source.refusal)
        meaning = source.read(received)
        if isinstance(meaning, Challenge):
            return meaning
        if isinstance(meaning, Press):
            button = bodies.validated(Button, bodies.parse(meaning.button))
            # A token keeps its caller within its own tenant, whichever the button names.
            within = backend.client(button.tenant) if signed else client
            return Pressed(resolved=within.press(button, meaning.user, meaning.name))
        return client.deliver(meaning)

    return await asyncio.to_thread(answer)
