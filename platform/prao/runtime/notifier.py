"""Telling people of escalations by Slack and email, off the path of any step."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from prao.domain import backoff, faults
from prao.domain.commands import MOST_CHOICES, command, ways_to_resolve
from prao.domain.errors import PraoError, RetryLater, ToolError
from prao.domain.escalations import Escalation
from prao.domain.secrets import AgentSettings
from prao.domain.values import shortened
from prao.loop.turn import Toolbox
from prao.state.notices import Notice
from prao.state.store import Store

log = logging.getLogger(__name__)

_AT_ONCE = 4
_ATTEMPTS = 35
"""With delays that double up to an hour, they span a day."""
_HOUR = 3_600
_CLOCKS_DIFFER = timedelta(minutes=10)


class Notifier:
    def __init__(self, store: Store, toolbox: Toolbox) -> None:
        self._store, self._toolbox = store, toolbox
        self._threads = threading.Semaphore(_AT_ONCE)

    def wake(self) -> None:
        """Deliver on a thread of its own, so that a service that hangs holds up no sweep."""
        if self._threads.acquire(blocking=False):
            threading.Thread(target=self._work, name="prao-notices", daemon=True).start()

    def deliver_due(self) -> None:
        while notice := self._store.notices.claim():
            self._deliver(notice)

    def _work(self) -> None:
        try:
            self.deliver_due()
        except Exception as error:
            log.warning("A notice was left for another try: %s", error)
        finally:
            self._threads.release()

    def _deliver(self, notice: Notice) -> None:
        store = self._store
        definition = store.registry.pinned(notice.version)
        escalation = store.inbox.get(store.connection.keys(notice.tenant), notice.escalation_id)
        recipient = escalation.notify[notice.number]
        key = f"{escalation.id}-{notice.number}"
        since = escalation.created_at - _CLOCKS_DIFFER if notice.attempt > 1 else None
        settings = AgentSettings.of(definition.agent.settings)  # masks the error if a tenant's cannot be had
        try:
            settings = self._toolbox.settings(definition, notice.tenant)
            text, commands = map(settings.mask, _words(escalation, notice.tenant))
            if "slack" in recipient:
                receipt = _by_slack(settings.resolved, recipient["slack"], text, commands, key, since)
            else:
                receipt = _by_email(settings.resolved, recipient["email"], text, commands, key)
        except Exception as error:
            why = str(error) if isinstance(error, PraoError) else f"{type(error).__name__}: {error}"
            again = _delay(notice, error)
            told = recipient | {"error": shortened(settings.mask(why), 1_000), "given_up": again is None}
            store.notices.failed(notice, told if notice.attempt == 1 or again is None else None, again=again)
        else:
            faults.point("notice.after_send")
            store.notices.delivered(notice, recipient | receipt)


def _delay(notice: Notice, error: Exception) -> float | None:
    """None for a refusal, which would only be repeated, and for the last attempt."""
    if isinstance(error, ToolError) or notice.attempt >= _ATTEMPTS:
        return None
    asked = error.after if isinstance(error, RetryLater) else None
    return max(backoff.delay(notice.attempt, asked), min(2.0**notice.attempt, _HOUR))


def _words(escalation: Escalation, tenant: str | None) -> tuple[str, str]:
    """The notice's text, whose first line is its title, and the commands that answer it."""
    parts = [f"{escalation.agent} needs a person: {escalation.reason}", shortened(escalation.summary, 5_000)]
    if escalation.question and escalation.question not in escalation.summary:
        parts.append(f"Question: {shortened(escalation.question, 2_000)}")
    if escalation.call:
        parts.append(f"Call: {escalation.call.tool} {shortened(escalation.call.args, 2_000)}")
    if len(escalation.choices or []) > MOST_CHOICES:
        parts.append(f"Choices: {shortened(escalation.choices, 1_000)}")
    elif escalation.schema and not escalation.choices and escalation.reason != "approval":
        parts.append(f"The value must match: {shortened(escalation.schema, 1_000)}")
    if escalation.expires_at:
        parts.append(f"It expires on {escalation.expires_at:%Y-%m-%d at %H:%M} UTC.")
    parts.append(f"The whole run: {command(tenant, 'show', escalation.run_id)}\nTo answer, run one of:")
    return "\n\n".join(parts), "\n".join(ways_to_resolve(escalation, tenant))


def _by_slack(
    settings: Mapping[str, Any], channel: str, text: str, commands: str, key: str, since: datetime | None
) -> dict[str, str]:
    """With `since`, an earlier attempt may have landed after that time."""
    from prao.toolkit.slack import Slack

    _require(settings, "slack_token")
    slack = Slack(settings)
    # An app that may not read the channel cannot look. Better a notice twice than none.
    with suppress(ToolError):
        if since and (posted := slack.find(channel, key, since=since)):
            return posted
    return slack.post(channel, text, key, code=commands)


def _by_email(
    settings: Mapping[str, Any], address: str, text: str, commands: str, key: str
) -> dict[str, str]:
    """SMTP cannot say whether an earlier attempt landed, so a repeat has the same Message-ID."""
    from prao.toolkit.smtp import CONNECTION, send_mail

    _require(settings, *CONNECTION)
    title, _, body = f"{text}\n{commands}".partition("\n\n")
    no_reply = {"Auto-Submitted": "auto-generated"}
    return {"message_id": send_mail(settings, address, title, body, key=key, headers=no_reply)}


def _require(settings: Mapping[str, Any], *names: str) -> None:
    if unset := [name for name in names if not settings.get(name)]:
        # Worth another attempt, which may fall to a worker that has it.
        raise RetryLater(f"This worker has no {' or '.join(unset)}. Set it, and restart the worker.")
