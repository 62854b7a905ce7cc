"""Posting to a job's `callback_url`, signed as https://www.standardwebhooks.com describes."""

from datetime import UTC, datetime

import httpx2
from standardwebhooks.webhooks import Webhook

from prao.addresses import Allowed, Pin, PrivateAddress, pins
from prao.base.errors import RetryLater, ToolError

_TIMEOUT = 15


def post(url: str, message_id: str, body: str, secret: str, allowed: Allowed) -> None:
    """Raises ToolError if another attempt is pointless. No error holds the path, which may be a secret."""
    now = datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "user-agent": "prao",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(secret).sign(message_id, now, body),
    }
    try:
        reply = _send(pins(url, allowed), headers, body)
    except PrivateAddress as error:
        raise ToolError(f"{error} To allow it, add it to PRAO_CALLBACK_ALLOW on the workers.") from None
    if reply.status_code == httpx2.codes.GONE:
        raise ToolError("It answered 410, and so wants no more.")
    if not reply.is_success:
        advice = " Redirects are not followed: give the final address." if reply.is_redirect else ""
        raise RetryLater(f"It answered {reply.status_code}.{advice}", reply.headers.get("retry-after"))


def _send(places: list[Pin], headers: dict[str, str], body: str) -> httpx2.Response:
    """To the first address that can be reached. The reply's body is never read, as it may have no end."""
    with httpx2.Client(trust_env=False, timeout=_TIMEOUT) as client:
        for pin in places:
            try:
                with client.stream(
                    "POST", pin.url, content=body, headers=headers | pin.headers, extensions=pin.extensions
                ) as reply:
                    return reply
            except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
                failure = error
    raise RetryLater(f"It could not be reached: {failure}")
