"""Webhooks from GitHub, Slack and Alertmanager. Each vouches only for values that its platform sets."""

import hmac
import re
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from prao import InvalidInput
from prao.kit import fingerprint
from prao.plugins import (
    Button,
    Challenge,
    Delivery,
    Press,
    SignedWebhookSource,
    WebhookRequest,
    WebhookSource,
)

Payload = dict[str, Any]


class GitHubSource(SignedWebhookSource):
    """Becomes `github.EVENT`. Signed with PRAO_GITHUB_WEBHOOK_SECRET."""

    headers = ("X-Hub-Signature-256", "X-GitHub-Event")
    refusal = "The signature is wrong. Set PRAO_GITHUB_WEBHOOK_SECRET to the webhook's secret."

    def is_signed(self, request: WebhookRequest) -> bool:
        secret = request.settings.github_webhook_secret
        if not secret:
            return False
        expected = f"sha256={hmac.new(secret.encode(), request.body, 'sha256').hexdigest()}"
        return hmac.compare_digest(expected.encode(), request.headers.get("x-hub-signature-256", "").encode())

    def read(self, request: WebhookRequest) -> Delivery:
        name, delivery_id = (
            request.headers.get("x-github-event", ""),
            request.headers.get("x-github-delivery"),
        )
        return _from_github(name, delivery_id, request.payload())


class _SlackUser(BaseModel):
    id: str
    username: str | None = None


class SlackSource(SignedWebhookSource):
    """Becomes `slack.EVENT`, or resolves an escalation. Signed with PRAO_SLACK_SIGNING_SECRET."""

    interactive = True
    headers = ("X-Slack-Signature", "X-Slack-Request-Timestamp")
    refusal = (
        "The signature is wrong, or over five minutes old. "
        "Set PRAO_SLACK_SIGNING_SECRET to the app's signing secret, and check the clock."
    )

    def is_signed(self, request: WebhookRequest) -> bool:
        from slack_sdk.signature import SignatureVerifier

        secret = request.settings.slack_signing_secret
        with suppress(ValueError, TypeError, OverflowError):  # the SDK expects headers that are well formed
            if secret:
                return SignatureVerifier(secret).is_valid_request(request.body, dict(request.headers))
        return False

    def read(self, request: WebhookRequest) -> Delivery | Challenge | Press:
        payload = request.payload()
        match payload:
            case {"type": "url_verification"}:
                return request.validated(Challenge, payload)
            case {"type": "block_actions", "actions": [{"action_id": str(action), "value": str(value)}]} if (
                action.startswith(Button.PREFIX)
            ):
                user = request.validated(_SlackUser, payload.get("user"))
                return Press(value, user.id, user.username)
        return _from_slack(payload)


class Alerts(BaseModel):
    model_config = ConfigDict(extra="allow")

    status: Literal["firing", "resolved"]
    alerts: list[dict[str, Any]]


class AlertmanagerSource(WebhookSource):
    """Becomes `alert.firing` or `alert.resolved`. Alertmanager signs nothing, so it sends a token."""

    model = Alerts

    def read(self, request: WebhookRequest) -> Delivery:
        return _from_alertmanager(request.payload())


def _from_github(name: str, delivery_id: str | None, payload: Payload) -> Delivery:
    if not re.fullmatch(r"\w{1,100}", name):
        raise InvalidInput("The header X-GitHub-Event must name the event, such as pull_request.")
    repository = _first(payload, "repository.full_name")
    number = _first(payload, "pull_request.number", "issue.number", "discussion.number")
    subject = f"{repository}#{number}" if repository and number else repository
    set_by_github = ("repository.name", "repository.owner.login", "pull_request.head.sha", "after")
    vouched = [repository, number, subject, *(_first(payload, path) for path in set_by_github)]
    key = fingerprint(delivery_id or payload)
    return Delivery.of(f"github.{name}", "github", payload, key=key, subject=subject, vouched=vouched)


def _from_alertmanager(payload: Payload) -> Delivery:
    """Retries, reminders and a second Alertmanager all tell of the same alerts in the same state."""
    group = _first(payload, "groupKey")
    states = sorted(
        fingerprint(*(alert.get(field) for field in ("labels", "status", "startsAt")))
        for alert in payload["alerts"]
    )
    key, vouched = fingerprint(group, states), [_first(payload, "receiver")]
    return Delivery.of(
        f"alert.{payload['status']}", "alertmanager", payload, key=key, subject=group, vouched=vouched
    )


def _from_slack(payload: Payload) -> Delivery:
    """An event or an interaction. Its subject is its thread or, in a direct message, its channel."""
    if not (name := _first(payload, "event.type", "type")):
        raise InvalidInput("This is nothing that Slack sends: it has no `type`.")
    channel = _first(payload, "event.channel", "event.item.channel", "channel.id")
    message = _first(payload, "event.message.ts", "event.item.ts", "event.ts", "message.ts")
    thread = _first(payload, "event.thread_ts", "event.message.thread_ts", "message.thread_ts") or message
    threaded = channel and thread and _first(payload, "event.channel_type") != "im"
    subject = f"{channel}/{thread}" if threaded else channel
    return Delivery.of(
        f"slack.{name}",
        "slack",
        {field: value for field, value in payload.items() if not _is_credential(field)},
        key=fingerprint(_first(payload, "event_id", "trigger_id") or payload),
        subject=subject,
        text=_first(payload, "event.text", "event.message.text") or "",
        vouched=[channel, message, thread, subject, _first(payload, "event.user", "user.id")],
    )


def _is_credential(field: str) -> bool:
    return field.endswith("token") or field.startswith("response_url")


def _first(payload: Payload, *paths: str) -> str | None:
    """The first of these dotted paths that leads to a text or a number."""
    for path in paths:
        found: Any = payload
        for name in path.split("."):
            found = found.get(name) if isinstance(found, dict) else None
        if found and isinstance(found, str | int):
            return str(found)
    return None
