"""Claiming a step: the lease that makes one worker its only owner."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from prao.base.errors import NotFound
from prao.base.records import RUN_FORMAT
from prao.run.calls import Intent
from prao.run.chat import HeldReply
from prao.run.escalations import Resolution
from prao.run.signals import Message
from prao.run.spending import NOTHING, Spending
from prao.run.state import RunState
from prao.run.views import Phase
from prao.store.connection import check_format
from prao.store.keys import Keys
from prao.store.scheduling.scheduler import Scheduler

_CONVERSATIONS_KEPT = 64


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
    owed: bytes = b""
    """What workers paid for replies that came after they had lost their lease: one line for each."""

    @property
    def uncounted(self) -> Spending:
        """What earlier attempts spent, and never committed."""
        return parse_owed(self.owed) + (self.reply.spent if self.reply else NOTHING)


def parse_run(version: bytes, state: bytes, signal: bytes, messages: Sequence[bytes | Message]) -> RunState:
    check_format(version, "The run", RUN_FORMAT)
    run = RunState.model_validate_json(b'{"signal":%b,%b' % (signal, state[1:]))
    if messages:
        later = [Message.model_validate_json(each) if isinstance(each, bytes) else each for each in messages]
        run.signal = run.signal.model_copy(update={"messages": later})
    return run


def parse_owed(owed: bytes | None) -> Spending:
    return sum((Spending(**json.loads(line)[1]) for line in (owed or b"").splitlines()), NOTHING)


class Leases:
    def __init__(self, scheduler: Scheduler, length: float) -> None:
        self._scheduler, self._connection, self.length = scheduler, scheduler.connection, length
        self._name = os.urandom(8).hex()
        self._tokens = count()
        self._messages: dict[str, tuple[str, list[Message]]] = {}
        """Of the conversations last claimed here, so that a step reads only the new ones."""

    def new(self, tenant: str | None, run_id: str) -> Lease:
        keys = self._connection.keys(tenant)
        return Lease(keys, run_id, keys.run(run_id), self._token())

    def following(self, lease: Lease) -> Lease:
        return Lease(lease.keys, lease.run_id, lease.key, self._token())

    @property
    def holder(self) -> str:
        """This process's name, with which each of its tokens begins."""
        return f"{self._name}-{os.getpid()}~{self.length:g}"

    def _token(self) -> str:
        # Counted, since a system call for random bytes would hand the interpreter to another thread.
        return f"{self.holder}.{next(self._tokens)}"

    def claim(self, lease: Lease, seq: int, *, cancelling: bool = False) -> Claim | None:
        """None if the message is stale or another worker has the step. Raises NewerFormat, lease in hand."""
        known_of, known = self._messages.get(lease.key, ("", []))
        reply = self._scheduler.run(
            "claim",
            run=lease.key,
            seq=seq,
            token=lease.token,
            lease=self.length,
            worker=self.holder,
            cancelling=cancelling,
            known={"created": known_of, "messages": len(known)} if known else None,
            over_limit=cancelling,
            wait=True,
        )
        if not reply:
            return None
        now, attempt, fields, new = reply
        version, state, signal, phase, since, answer, cancel, writing, restored, *more = fields
        held, streamed, owed, created = more
        run = parse_run(version, state, signal, [*(known if known_of == created.decode() else []), *new])
        if new:
            if len(self._messages) >= _CONVERSATIONS_KEPT:
                self._messages.clear()
            self._messages[lease.key] = created.decode(), run.signal.messages
        return Claim(
            lease,
            run,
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
            owed or b"",
        )

    def peek(self, tenant: str | None, run_id: str) -> Claim:
        """A claim that holds no lease, for reading a run as its step would. Raises NotFound."""
        lease = replace(self.new(tenant, run_id), token="")
        fields = ("HMGET", lease.key, "format", "state", "signal", "phase", "since")
        (version, state, signal, phase, since), messages = self._connection.batch(
            [fields, ("LRANGE", f"{lease.key}:messages", 0, -1)]
        )
        if state is None:
            raise NotFound(f'There is no run "{run_id}".')
        run = parse_run(version, state, signal, messages)
        return Claim(lease, run, phase.decode(), self._connection.now(), 0, float(since), None, None, None)

    def renew(self, leases: list[Lease]) -> None:
        held = {lease.token: lease.key for lease in leases}
        self._connection.script("renew", leases=held, lease=self.length, over_limit=True)
