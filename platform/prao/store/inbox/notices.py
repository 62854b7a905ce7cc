"""Notices that wait to be sent. A claim is a lease, so none is lost with its worker.

Each is a JSON list in one sorted set. It starts with the key of the hash that it is about, an escalation, a
callback or a continuation, and is dropped once that has gone or, unless it is an update, has closed.
"""

import base64
import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from prao.base.values import as_json
from prao.run.escalations import Escalation
from prao.store.connection import Command, Connection
from prao.store.keys import Keys

LEASE = 300


class About(NamedTuple):
    key: str
    id: str
    """The escalation's or, for a callback or a continuation, the run's."""
    tenant: str | None
    version: str
    """Of the agent, as its run pinned it."""
    number: int
    """Its place in the escalation's `notify`."""
    kind: Literal["ask", "update", "refusal", "reminder", "callback", "continuation"] = "ask"
    """An update says how it closed, except by email. A refusal tells `user` why it is still open."""
    user: str = ""
    """For a reminder, its number."""


@dataclass(frozen=True)
class Notice:
    about: About
    attempt: int
    member: str


def _about(keys: Keys, escalation: Escalation, version: str, number: int) -> About:
    return About(keys.of("escalation", escalation.id), escalation.id, keys.tenant, version, number)


def commands(keys: Keys, escalation: Escalation, version: str, now: float) -> Iterator[Command]:
    for number in range(len(escalation.notify)):
        yield "ZADD", keys.fleet("notices"), repr(now), as_json(_about(keys, escalation, version, number))


@dataclass(frozen=True)
class Notices:
    connection: Connection

    def claim(self) -> Notice | None:
        """One that is due."""
        if not (claimed := self.connection.script("notice_claim", lease=LEASE)):
            return None
        member, attempt = claimed
        return Notice(About(*json.loads(member)), attempt, member.decode())

    def refuse(self, keys: Keys, escalation: Escalation, version: str, number: int, user: str) -> None:
        about = _about(keys, escalation, version, number)._replace(kind="refusal", user=user)
        self.connection.call("ZADD", keys.fleet("notices"), "NX", self.connection.now(), as_json(about))

    def callback(self, notice: Notice) -> tuple[str, str, float] | None:
        """Its URL, its type and its time, unless its run has been erased."""
        url, kind, at = self.connection.call("HMGET", notice.about.key, "url", "type", "at")
        return (url.decode(), kind.decode(), float(at)) if url else None

    def continuation(self, notice: Notice) -> tuple[str, str] | None:
        """Its Celery request and the status that its run ended with, unless that run has been erased."""
        request, ending = self.connection.call("HMGET", notice.about.key, "request", "ending")
        return (request.decode(), ending.decode()) if request else None

    def callback_secret(self, keys: Keys) -> str:
        """Made on first use, and one for each tenant, so that none can pass for another."""
        key, fresh = keys.of("callback-secret"), f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}"
        return str(self.connection.batch([("SET", key, fresh, "NX"), ("GET", key)])[1].decode())

    def remind(self, notice: Notice, after: float) -> None:
        """Tell the same recipient again after so many seconds, unless the escalation has closed by then."""
        about = notice.about._replace(kind="reminder", user=str(int(notice.about.user or 0) + 1))
        due = self.connection.now() + after
        self.connection.call("ZADD", self.connection.keys().fleet("notices"), "NX", due, as_json(about))

    def asked(self, notice: Notice, receipt: dict[str, str]) -> None:
        by_email = next(iter(receipt)) == "email"  # a receipt begins with its recipient
        update = None if by_email else as_json(notice.about._replace(kind="update", user=""))
        self.record_attempt(notice, "notified", receipt, receipt=as_json(receipt), update=update)

    def record_attempt(self, notice: Notice, kind: str, told: dict[str, Any] | None, **outcome: Any) -> None:
        """`told` goes into the run's trace as a `kind`. Without `again`, a delay, the notice is done with."""
        of = {} if notice.about.kind in ("callback", "continuation") else {"escalation": notice.about.id}
        data = as_json(of | told) if told else None
        self.connection.script("notice_settle", member=notice.member, type=kind, data=data, **outcome)
