"""Trying an event on the `where` of each run that waits for its type, so that only those that match take a
step.
"""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from prao.agent.expressions import ExpressionError, condition_holds
from prao.base.results import with_decimals
from prao.run.signals import Event
from prao.store.connection import unversioned
from prao.store.scheduling.scheduler import Scheduler

_LEASE = 30
_AT_ONCE = 500


@dataclass(frozen=True)
class Sifter:
    scheduler: Scheduler

    def sift(self) -> None:
        """Deal with every event that is due. Waking a run is only a hint, so doing it twice is harmless."""
        connection = self.scheduler.connection
        while taken := connection.script("sift_claim", lease=_LEASE, over_limit=True):
            by_log: dict[str, list[dict[str, Any]]] = defaultdict(list)
            for log, record in (each.decode().split(" ") for each in taken):
                stored = connection.call("GET", record)
                if stored:
                    by_log[log].append(Event.model_validate_json(unversioned(stored, "An event")).for_waits())
            for log, events in by_log.items():
                self._wake_matching(f"{log}:waiters", events)
            connection.call("ZREM", connection.keys().fleet("sifting"), *taken)

    def _wake_matching(self, waiters: str, events: list[dict[str, Any]]) -> None:
        connection, cursor = self.scheduler.connection, None
        while cursor != 0:
            cursor, runs = connection.call("SSCAN", waiters, cursor or 0, "COUNT", _AT_ONCE)
            filters = connection.batch([("HMGET", run, "seq", "filter") for run in runs])
            woken = [
                run.decode() for run, each in zip(runs, filters, strict=True) if _may_match(events, *each)
            ]
            if woken:
                self.scheduler.run("wake_waiters", waiters=waiters, runs=woken, over_limit=True)


def _may_match(events: list[dict[str, Any]], seq: bytes | None, stored: bytes | None) -> bool:
    written_at, _, text = (stored or b"").partition(b" ")
    if written_at != seq:
        return True
    where, variables, decimals = json.loads(text)
    scope = with_decimals(variables, decimals)
    try:
        return any(condition_holds(where, scope | {"event": event}) for event in events)
    except ExpressionError:
        return True  # the run's own step reports it
