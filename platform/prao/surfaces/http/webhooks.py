"""Webhooks from GitHub, Slack and Alertmanager: verified here, and made events in domain/webhooks.py."""

import asyncio
import hmac
from contextlib import suppress
from typing import Any, Literal
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, ConfigDict

from prao.domain.buttons import Button
from prao.domain.signals import Emitted
from prao.domain.webhooks import Payload, from_alertmanager, from_github, from_slack
from prao.surfaces.http import bodies
from prao.surfaces.http.access import Submitter
from prao.surfaces.http.backend import backend_of

routes = APIRouter(prefix="/v1/webhooks", tags=["webhooks"])


class AnyPayload(BaseModel):
    """As the platform documents it."""

    model_config = ConfigDict(extra="allow")


class Alerts(AnyPayload):
    status: Literal["firing", "resolved"]
    alerts: list[dict[str, Any]]


class Challenge(BaseModel):
    challenge: str


class Pressed(BaseModel):
    resolved: bool


class _SlackUser(BaseModel):
    id: str
    username: str | None = None


def _signed(*headers: str) -> dict[str, Any]:
    required = [
        {"name": name, "in": "header", "required": True, "schema": {"type": "string"}} for name in headers
    ]
    return bodies.documented(AnyPayload) | {"parameters": required}


@routes.post("/github", status_code=202, openapi_extra=_signed("X-Hub-Signature-256", "X-GitHub-Event"))
async def github(request: Request) -> Emitted:
    """Becomes `github.EVENT`. Signed with PRAO_GITHUB_WEBHOOK_SECRET."""
    backend, headers = backend_of(request), request.headers
    raw, secret = await bodies.read(request), backend.settings.github_webhook_secret
    expected = secret and f"sha256={hmac.new(secret.encode(), raw, 'sha256').hexdigest()}"
    if not (
        expected and hmac.compare_digest(expected.encode(), headers.get("x-hub-signature-256", "").encode())
    ):
        raise HTTPException(
            401, "The signature is wrong. Set PRAO_GITHUB_WEBHOOK_SECRET to the webhook's secret."
        )
    delivery = from_github(headers.get("x-github-event", ""), headers.get("x-github-delivery"), _payload(raw))
    return await asyncio.to_thread(backend.root.deliver, delivery)


@routes.post("/slack", openapi_extra=_signed("X-Slack-Signature", "X-Slack-Request-Timestamp"))
async def slack(request: Request) -> Emitted | Challenge | Pressed:
    """Becomes `slack.EVENT`, or resolves an escalation. Signed with PRAO_SLACK_SIGNING_SECRET."""
    backend, raw = backend_of(request), await bodies.read(request)
    if not _is_from_slack(request, raw, backend.settings.slack_signing_secret):
        advice = "Set PRAO_SLACK_SIGNING_SECRET to the app's signing secret, and check the clock"
        raise HTTPException(401, f"The signature is wrong, or over five minutes old. {advice}.")
    match payload := _payload(raw):
        case {"type": "url_verification"}:
            return bodies.validated(Challenge, payload)
        case {"type": "block_actions", "actions": [{"action_id": str(action), "value": str(value)}]} if (
            action.startswith(Button.PREFIX)
        ):
            button = bodies.validated(Button, bodies.parse(value))
            user, client = bodies.validated(_SlackUser, payload.get("user")), backend.client(button.tenant)
            return Pressed(resolved=await asyncio.to_thread(client.press, button, user.id, user.username))
    return await asyncio.to_thread(backend.root.deliver, from_slack(payload))


@routes.post("/alertmanager", status_code=202, openapi_extra=bodies.documented(Alerts))
async def alertmanager(request: Request, caller: Submitter) -> Emitted:
    """Becomes `alert.firing` or `alert.resolved`. Alertmanager signs nothing, so it sends a token."""
    alerts = await bodies.read_as(Alerts, request)
    return await asyncio.to_thread(caller.client.deliver, from_alertmanager(dict(alerts)))


def _is_from_slack(request: Request, raw: bytes, secret: str | None) -> bool:
    from slack_sdk.signature import SignatureVerifier

    with suppress(ValueError, TypeError, OverflowError):  # the SDK expects headers that are well formed
        return bool(secret) and SignatureVerifier(secret or "").is_valid_request(raw, dict(request.headers))
    return False


def _payload(raw: bytes) -> Payload:
    """JSON, or JSON in the form field `payload`."""
    in_form = raw.startswith(b"payload=") and parse_qs(raw.decode(errors="replace")).get("payload")
    return dict(bodies.validated(AnyPayload, bodies.parse(in_form[0] if in_form else raw)))
