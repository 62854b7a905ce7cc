"""Notices of escalations that wait to be sent. A claim is a lease, so none is lost with its worker."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from prao.domain.escalations import Escalation
from prao.domain.values import as_json
from prao.state.connection import Command, Connection
from prao.state.keys import Keys

LEASE = 300


@dataclass(frozen=True)
class Notice:
    escalation_id: str
    tenant: str | None
    version: str
    """Of the agent, as its run pinned it."""
    number: int
    """Its place in the escalation's `notify`."""
    attempt: int
    member: str


def commands(keys: Keys, escalation: Escalation, version: str, now: float) -> Iterator[Command]:
    for number in range(len(escalation.notify)):
        member = as_json([keys.of("escalation", escalation.id), escalation.id, keys.tenant, version, number])
        yield "ZADD", keys.fleet("notices"), repr(now), member


@dataclass(frozen=True)
class Notices:
    connection: Connection

    def claim(self) -> Notice | None:
        """One that is due, and whose escalation is still open."""
        if not (claimed := self.connection.script("notice_claim", lease=LEASE)):
            return None
        member, attempt = claimed
        _, escalation_id, tenant, version, number = json.loads(member)
        return Notice(escalation_id, tenant, version, number, attempt, member.decode())

    def delivered(self, notice: Notice, receipt: dict[str, str]) -> None:
        self._settle(notice, "notified", receipt, receipt=as_json(receipt))

    def failed(self, notice: Notice, told: dict[str, Any] | None, *, again: float | None) -> None:
        """`told` goes into the run's trace. Without `again`, a delay, the notice is given up."""
        self._settle(notice, "not_notified", told, again=again)

    def _settle(self, notice: Notice, kind: str, told: dict[str, Any] | None, **outcome: Any) -> None:
        data = told and as_json({"escalation": notice.escalation_id} | told)
        self.connection.script("notice_settle", member=notice.member, type=kind, data=data, **outcome)
