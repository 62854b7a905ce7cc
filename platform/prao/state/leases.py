"""Claiming a step: the lease that makes one worker its only owner."""

import os
from dataclasses import dataclass
from typing import Any

from prao.domain.calls import Intent
from prao.domain.chat import HeldReply
from prao.domain.escalations import Resolution
from prao.domain.records import RUN_FORMAT
from prao.domain.runs import Phase
from prao.domain.scratchpad import RunState
from prao.domain.signals import Message, Signal
from prao.state.connection import Connection, check_format
from prao.state.keys import Keys


@dataclass(frozen=True)
class Lease:
    keys: Keys
    run_id: str
    key: str
    token: str
    """The fence. A commit or an intent that brings another token is refused."""


@dataclass(frozen=True)
class Claim:
    lease: Lease
    run: RunState
    phase: Phase
    now: float
    attempt: int
    since: float
    """Waits take events that came after this."""
    answer: Resolution | None
    cancel: str | None
    """Why the run is to stop."""
    writing: Intent | None
    """The write that the last attempt at this step had begun. That attempt never committed."""
    restored: float | None = None
    """When it came out of a backup whose source may have gone on to make its writes."""
    reply: HeldReply | None = None
    """What a model replied to the last attempt at this step."""
    streamed: bool = False
    """That attempt passed some of a model's text on."""


def parse_run(version: bytes, state: bytes, signal: bytes, messages: list[bytes]) -> RunState:
    check_format(version, "The run", RUN_FORMAT)
    run = RunState.model_validate_json(b'{"signal":%b,%b' % (signal, state[1:]))
    if messages:
        later = [Message.model_validate_json(message) for message in messages]
        run.signal = Signal(**dict(run.signal) | {"messages": later})
    return run


@dataclass(frozen=True)
class Leases:
    connection: Connection
    length: float

    def new(self, tenant: str | None, run_id: str) -> Lease:
        keys = self.connection.keys(tenant)
        return Lease(keys, run_id, keys.run(run_id), os.urandom(8).hex())

    def claim(self, lease: Lease, seq: int, *, unless_writing: bool = False) -> Claim | None:
        """None if the message is stale or another worker has the step. Raises NewerFormat, lease in hand."""
        reply: Any = self.connection.script(
            "claim",
            run=lease.key,
            seq=seq,
            token=lease.token,
            lease=self.length,
            unless_writing=unless_writing,
        )
        if reply is None:
            return None
        now, attempt, fields, messages = reply
        version, state, signal, phase, since, answer, cancel, writing, restored, held, streamed = fields
        return Claim(
            lease,
            parse_run(version, state, signal, messages),
            phase.decode(),
            float(now),
            int(attempt),
            float(since),
            answer and Resolution.model_validate_json(answer),
            cancel and cancel.decode(),
            writing and Intent.model_validate_json(writing),
            restored and float(restored),
            held and HeldReply.model_validate_json(held),
            bool(streamed),
        )

    def renew(self, leases: list[Lease]) -> None:
        self.connection.script(
            "renew", leases={lease.token: lease.key for lease in leases}, lease=self.length
        )

    def leave(self, lease: Lease, waiting_for: str) -> None:
        """Give the step back for another worker, which does not count as an attempt."""
        given = {
            "run": lease.key,
            "token": lease.token,
            "after": self.length / 10,
            "waiting_for": waiting_for,
        }
        self.connection.script("leave", **given)
