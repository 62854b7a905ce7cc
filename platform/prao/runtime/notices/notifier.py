"""Telling people of escalations, and services and Celery workflows of runs, off the path of any step."""

import logging
import threading
from typing import Any
from urllib.parse import urlsplit

from prao.base import backoff, fault_points
from prao.base.durations import moment
from prao.base.errors import RetryLater, ToolError, described
from prao.base.secrets import AgentSettings, Masker, in_environment
from prao.base.settings import Settings
from prao.base.values import as_json, fingerprint, shortened
from prao.engine.step_context import Toolbox
from prao.run.views import ENDED
from prao.runtime.notices import escalations
from prao.store.inbox.notices import Notice
from prao.store.store import Store

log = logging.getLogger(__name__)

_AT_ONCE = 4
_ATTEMPTS = 35
"""With delays that double up to an hour, they span a day."""
_HOUR = 3_600


class Notifier:
    def __init__(self, store: Store, toolbox: Toolbox, settings: Settings) -> None:
        self._allowed = settings.callback_allow.replace(",", " ").split()
        self._store, self._toolbox, self._settings = store, toolbox, settings
        self._threads = threading.Semaphore(_AT_ONCE)

    def wake(self) -> None:
        """Deliver on a thread of its own, so that a service that hangs holds up no sweep."""
        if self._threads.acquire(blocking=False):
            threading.Thread(target=self._work, name="prao-notices", daemon=True).start()

    def deliver_due(self) -> None:
        ways = {"callback": self._call_back, "continuation": self._continue}
        while notice := self._store.notices.claim():
            ways.get(notice.about.kind, self._tell)(notice)

    def _work(self) -> None:
        try:
            self.deliver_due()
        except Exception as error:
            log.warning("A notice was left for another try: %s", error)
        finally:
            self._threads.release()

    def _tell(self, notice: Notice) -> None:
        store, about = self._store, notice.about
        definition = store.registry.pinned(about.version, strict=False)
        escalation = store.inbox.get(store.connection.keys(about.tenant), about.id)
        recipient = {way: to for way, to in escalation.notify[about.number].items() if way != "approvers"}
        is_asking = about.kind in ("ask", "reminder")
        if is_asking and definition.agent.escalation.remind:  # first, so that one that fails is not the last
            store.notices.remind(notice, definition.agent.escalation.remind)
        settings = AgentSettings.of(definition.agent.settings)  # masks the error if a tenant's cannot be had
        try:
            settings = self._toolbox.settings(definition, about.tenant)
            receipt = escalations.send(notice, escalation, settings, self._settings.data_folder(about.tenant))
        except Exception as error:
            self._failed(notice, "not_notified", recipient, error, settings.mask)
            return
        fault_points.point("notice.after_send")
        if is_asking:
            store.notices.asked(notice, recipient | receipt)
        else:
            is_stranger = about.user and about.user not in escalation.notify[about.number]["approvers"]
            store.notices.record_attempt(
                notice, "not_an_approver", {"user": about.user} if is_stranger else None
            )

    def _call_back(self, notice: Notice) -> None:
        from prao.runtime.notices import callbacks

        notices, keys = self._store.notices, self._store.connection.keys(notice.about.tenant)
        if not (callback := notices.callback(notice)):
            return  # the next claim drops it
        (url, kind, at), run = callback, self._store.runs.get(keys, notice.about.id)
        if run.status not in (ENDED if kind == "run.ended" else ["escalated"]):
            notices.record_attempt(notice, "", None)  # it has moved on, and will be told of again
            return
        body = as_json({"type": kind, "timestamp": moment(at), "data": run})
        told = {"host": urlsplit(url).hostname, "event": kind}
        try:
            message_id = f"msg_{fingerprint(notice.about.key)}"
            callbacks.post(url, message_id, body, notices.callback_secret(keys), self._allowed)
        except Exception as error:
            self._failed(notice, "not_called_back", told, error, Masker.of([url]))
            return
        fault_points.point("notice.after_send")
        notices.record_attempt(notice, "called_back", told)

    def _continue(self, notice: Notice) -> None:
        from prao.runtime.celery.continuations import Continuation

        notices, keys = self._store.notices, self._store.connection.keys(notice.about.tenant)
        if not (stored := notices.continuation(notice)):
            return  # the next claim drops it
        continuation = Continuation(*stored, run=self._store.runs.get(keys, notice.about.id))
        told = {"task_id": continuation.request.id, "tasks": continuation.names}
        try:
            continuation.send(self._settings)
        except Exception as error:
            mask = Masker.of(in_environment())
            log.warning("The Celery workflow of run %s did not go on: %s", notice.about.id, mask(str(error)))
            self._failed(notice, "not_continued", told, error, mask)
            return
        fault_points.point("notice.after_send")
        notices.record_attempt(notice, "continued", told if continuation.names else None)

    def _failed(self, notice: Notice, kind: str, to: dict[str, Any], error: Exception, mask: Masker) -> None:
        why = described(error)
        again = _delay(notice, error)
        told = to | {"error": shortened(mask(why), 1_000), "given_up": again is None}
        first_or_last = notice.attempt == 1 or again is None
        self._store.notices.record_attempt(notice, kind, told if first_or_last else None, again=again)


def _delay(notice: Notice, error: Exception) -> float | None:
    """None for a refusal, which would only be repeated, and for the last attempt."""
    if isinstance(error, ToolError) or notice.attempt >= _ATTEMPTS:
        return None
    asked = error.after if isinstance(error, RetryLater) else None
    return max(backoff.delay(notice.attempt, asked), min(2.0**notice.attempt, _HOUR))
