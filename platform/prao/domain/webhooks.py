"""What other platforms send, as events.

A signature proves who delivered a payload, and not who wrote its titles, branch names or labels. So each
event is untrusted, and vouches only for values that the platform itself sets.
"""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from prao.domain.errors import InvalidInput
from prao.domain.jobs import new_id
from prao.domain.signals import Event, Origin
from prao.domain.values import fingerprint

Payload = dict[str, Any]

_LONGEST_SUBJECT = 512


class Delivery(NamedTuple):
    event: Event
    key: str
    """The same whenever this is delivered again."""

    @classmethod
    def of(
        cls,
        type: str,
        source: str,
        data: Payload,
        *,
        key: str,
        subject: str | None,
        text: str = "",
        vouched: Iterable[str | None] = (),
    ) -> Self:
        if subject and len(subject) > _LONGEST_SUBJECT:
            subject = f"{subject[:400]}…{fingerprint(subject)}"
        origin = Origin(untrusted=True, vouched=sorted(set(filter(None, vouched))))
        fields = {"type": type, "source": source, "text": text, "data": data, "subject": subject}
        return cls(Event.checked(id=new_id(), origin=origin, **fields), key)


def from_github(name: str, delivery_id: str | None, payload: Payload) -> Delivery:
    if not re.fullmatch(r"\w{1,100}", name):
        raise InvalidInput("The header X-GitHub-Event must name the event, such as pull_request.")
    repository = _first(payload, "repository.full_name")
    number = _first(payload, "pull_request.number", "issue.number", "discussion.number")
    subject = f"{repository}#{number}" if repository and number else repository
    set_by_github = ("repository.name", "repository.owner.login", "pull_request.head.sha", "after")
    vouched = [repository, number, subject, *(_first(payload, path) for path in set_by_github)]
    key = fingerprint(delivery_id or payload)
    return Delivery.of(f"github.{name}", "github", payload, key=key, subject=subject, vouched=vouched)


def from_alertmanager(payload: Payload) -> Delivery:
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


def from_slack(payload: Payload) -> Delivery:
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
