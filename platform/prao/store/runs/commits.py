"""Committing a step: a Transition becomes one atomic change in Redis."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from prao.base.records import FORMAT
from prao.base.values import as_json
from prao.memory.redis import write_commands
from prao.run import priority
from prao.run.state import RunState
from prao.run.transitions import End, Escalate, Go, Sleep, Transition
from prao.store import stats
from prao.store.connection import Command, versioned
from prao.store.inbox import notices
from prao.store.inbox.escalations import rank
from prao.store.keys import Keys
from prao.store.runs import budgets, conversations, decisions, ledger
from prao.store.scheduling.intake import Intake, event_log, queue_name
from prao.store.scheduling.leases import Claim, Lease
from prao.store.scheduling.scheduler import Scheduler

CommitResult = Literal["committed", "stale", "moved"]

_ENTRIES_AT_ONCE = 500
"""Lua passes on only a few thousand arguments."""


class Keep(NamedTuple):
    """A worker's offer to take the run's next step itself, under a new lease."""

    lease: Lease
    length: float
    queues: Collection[str]
    """Those that it serves."""


class Kept(NamedTuple):
    """The next step, already claimed."""

    claim: Claim
    seq: int


@dataclass(frozen=True)
class Commits:
    scheduler: Scheduler
    intake: Intake
    retention: float

    def commit(self, claim: Claim, transition: Transition, keep: Keep | None = None) -> CommitResult | Kept:
        """`moved` means that what the run would wait for, or finish without, has come. Nothing is written."""
        lease, run, changes = claim.lease, transition.run, transition.changes
        score = priority.score(run.signal) if run.score is None else run.score
        state, follows = run.model_dump_json(exclude_defaults=True), transition.next
        # What a step starts or announces may come back to this run, which only a fresh claim would see.
        if not (isinstance(follows, Go) and not follows.after) or changes.children or changes.events:
            keep = None
        verdict, *kept = self.scheduler.run(
            "commit",
            state,
            *changes.files.values(),
            run=lease.key,
            token=lease.token,
            wait=True,
            over_limit=bool(claim.cancel),
            format=run.format,
            owed=len(claim.owed) or None,
            phase=transition.next.phase,
            priority=priority.level(score, new=False),
            queue=None
            if transition.queue is None
            else queue_name(lease.keys.namespace, transition.queue or None),
            commands=list(self._commands(lease, transition)),
            released=[ledger.release(lease.keys, run.id, *each) for each in changes.released] or None,
            files=list(changes.files) or None,
            jobs=[self.intake.job(child) for child in changes.children] or None,
            events=[self.intake.event(event, run.tenant) for event in changes.events] or None,
            keep=keep
            and {
                "token": keep.lease.token,
                "lease": keep.length,
                "queues": dict.fromkeys(keep.queues, 1),
                "messages": len(run.signal.messages),
            },
            **self._what_follows(lease.keys, transition),
        )
        if keep and kept:
            # Read back from its JSON, so that a kept run is in just the state that any other worker would
            # find.
            again = RunState.model_validate_json(f'{{"signal":{{}},{state[1:]}')
            again.signal = run.signal
            fields = (follows.phase, float(kept[0]), 1, claim.since, None, None, None, claim.restored)
            return Kept(Claim(keep.lease, again, *fields), kept[1])
        decoded: CommitResult = verdict.decode()
        return decoded

    def _what_follows(self, keys: Keys, transition: Transition) -> dict[str, Any]:
        run, follows = transition.run, transition.next
        rest: dict[str, Any]
        premises: dict[str, Any] = {"messages": len(run.signal.messages) if follows.yields else None}
        if run.batch and run.batch[0].intent and not isinstance(follows, End):
            premises["unsettled"] = run.batch[0].id
        match follows:
            case End():
                return premises | {"ending": {"status": follows.status, "keep": self.retention}}
            case Go(after=0):
                return {}
            case Go():
                rest = {"status": "running", "till": transition.now + follows.after}
            case Sleep(watch=watch):
                rest = {"status": "waiting", "till": follows.until, "children": follows.children}
                rest["effects"] = list(follows.effects) or None
                if watch:
                    rest |= {"log": event_log(keys, watch.type, watch.subject), "after": repr(watch.after)}
                    rest["filter"] = watch.filter
            case Escalate(escalation=escalation):
                deadline = escalation.expires_at and escalation.expires_at.timestamp()
                rest = {"status": "escalated", "till": deadline, "escalation": escalation.id}
        rest |= {"waiting_for": follows.waiting_for, "interruptible": follows.yields}
        return premises | {"rest": {name: value for name, value in rest.items() if value is not None}}

    def _commands(self, lease: Lease, transition: Transition) -> Iterator[Command]:
        run, changes, keys, now = transition.run, transition.changes, lease.keys, transition.now
        for start in range(0, len(changes.trace), _ENTRIES_AT_ONCE):
            yield (
                "RPUSH",
                f"{lease.key}:trace",
                *map(as_json, changes.trace[start : start + _ENTRIES_AT_ONCE]),
            )
        for number, call in changes.calls.items():
            yield "HSET", f"{lease.key}:calls", number, call.model_dump_json(exclude_defaults=True)
        for name, value in changes.values.items():
            yield "HSET", f"{lease.key}:values", name, as_json(value)
        for name, result, seconds in changes.cached:
            yield (
                "SET",
                keys.of("cache", name),
                versioned(as_json([now + seconds, result])),
                "EX",
                math.ceil(seconds),
            )
        if changes.threshold is not None:
            yield "HSET", keys.of("thresholds"), run.agent, changes.threshold
        if changes.memory:
            yield from write_commands.commands_for(keys, run.id, changes.memory, now)
        yield from decisions.commands(keys, run, changes.decisions)
        yield from conversations.commands(keys, run, changes.said, self.retention)
        yield from budgets.commands(keys, run, changes)
        yield from stats.commands(keys, run, changes, now, self.retention)
        if isinstance(transition.next, Escalate):
            escalation = transition.next.escalation
            key = keys.of("escalation", escalation.id)
            unsettled = run.batch[0].id if run.batch and run.batch[0].intent else ""
            yield "HSET", key, "format", FORMAT, "status", "open", "run", lease.key, "unsettled", unsettled
            yield "HSET", key, "record", escalation.model_dump_json(exclude_defaults=True)
            yield "SADD", f"{lease.key}:owns", key
            yield "ZADD", keys.of("inbox"), rank(escalation), escalation.id
            yield from notices.commands(keys, escalation, run.version or "", now)
