"""The inbox: a priority queue of escalations."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from prao.base.durations import moment
from prao.base.errors import Conflict, NotFound
from prao.base.values import as_json
from prao.run.approvals import with_approval
from prao.run.escalations import Escalation, Resolution
from prao.run.queries import CLOSED, Query, escalation_search_text
from prao.store.connection import check_format
from prao.store.keys import Keys
from prao.store.runs.reader import states_at
from prao.store.scheduling.scheduler import Scheduler
from prao.store.search import Place, Scan, batches, merged
from prao.store.tenants import LOOK_AGAIN, every_tenant, keys_like, keys_of

_FIELDS = ("format", "record", "status", "resolution", "notified", "closed", "approvals")


def rank(escalation: Escalation) -> str:
    """Lowest first: by priority, then by age to the millisecond."""
    return str(
        round((1 - escalation.priority) * 1000) * 4 * 10**12 + int(escalation.created_at.timestamp() * 1000)
    )


def _parse(
    tenant: str | None,
    version: bytes,
    record: bytes,
    status: bytes,
    resolution: bytes | None,
    notified: bytes | None,
    closed: bytes | None,
    approvals: bytes | None,
) -> Escalation:
    check_format(version, "The escalation")
    escalation = Escalation.model_validate_json(record)
    answer = Resolution.model_validate_json(resolution) if resolution else None
    receipts = [json.loads(line) for line in (notified or b"").splitlines()]
    closed_at = moment(float(closed)) if closed else None
    if status != b"open" and not closed_at:  # release 0.1 did not note the time
        closed_at = answer.at if answer else escalation.created_at
    fields = {"status": status.decode(), "resolution": answer, "notified": receipts, "closed_at": closed_at}
    given = [Resolution.model_validate_json(line) for line in (approvals or b"").splitlines()]
    counted: dict[str, Any] = {"approvals": given, "revision": (given and given[-1].revision) or 0}
    if given and escalation.call and status == b"open":
        counted["proposed"] = escalation.call.args if given[-1].args else None
        counted["call"] = escalation.call.model_copy(
            update={"args": escalation.call.args | (given[-1].args or {})}
        )
    return escalation.model_copy(update=fields | counted | {"tenant": tenant})


def _change(escalation: Escalation, resolution: Resolution) -> dict[str, Any]:
    """For resolve.lua."""
    if resolution.action != "approve" or (escalation.approvals_needed == 1 and not escalation.approvers):
        return {"resolution": resolution.model_dump_json()}
    approvals = with_approval(escalation, resolution)
    *others, last = approvals
    change = {
        "counted": [escalation.revision, len(escalation.approvals)],
        "count": [last.revision, len(approvals)],
        "approvals": "\n".join(each.model_dump_json() for each in approvals),
    }
    if len(approvals) < escalation.approvals_needed:
        told = last.model_dump(include={"by", "note", "args"}, exclude_none=True)
        return change | {
            "trace": as_json(told | {"count": len(approvals), "of": escalation.approvals_needed})
        }
    closing = last.model_copy(update={"others": [each.by for each in others]})
    return change | {"resolution": closing.model_dump_json()}


@dataclass(frozen=True)
class Inbox:
    scheduler: Scheduler

    def get(self, keys: Keys, escalation_id: str) -> Escalation:
        (found,) = self.load([keys.of("escalation", escalation_id)])
        if found is None:
            raise NotFound(f'There is no escalation "{escalation_id}". `prao inbox` lists the open ones.')
        return found

    def load(self, escalation_keys: Sequence[str]) -> list[Escalation | None]:
        """None for each that is gone."""
        connection = self.scheduler.connection
        stored = connection.batch([("HMGET", key, *_FIELDS) for key in escalation_keys])
        return [
            _parse(keys_of(connection.namespace, key).tenant, *fields) if fields[0] else None
            for key, fields in zip(escalation_keys, stored, strict=True)
        ]

    def has_write_in_doubt(self, keys: Keys, escalation_id: str) -> bool:
        """Whether its run stopped on a write of which nobody knows whether it happened."""
        return bool(self.scheduler.connection.call("HGET", keys.of("escalation", escalation_id), "unsettled"))

    def places(self, keys: Keys, query: Query, after: Place | None, at_once: int) -> Iterator[Place]:
        """Of those that match: open ones by rank, and closed ones from the latest to close."""
        connection = self.scheduler.connection
        streams = (scan.places(connection, after, at_once) for scan in self._scans(keys, query))
        return merged(streams, backwards=query.statuses != ("open",))

    def count(self, keys: Keys, query: Query) -> int:
        return sum(scan.count(self.scheduler.connection) for scan in self._scans(keys, query))

    def _scans(self, keys: Keys, query: Query) -> Iterator[Scan]:
        closed = query.statuses != ("open",)
        if closed:
            self._index_older()
        for tenant in every_tenant(self.scheduler.connection) if query.all_tenants else [keys]:
            yield Scan(
                tenant.of("closed" if closed else "inbox"),
                closed,
                query.escalation_search,
                self._search_texts,
                prefix=tenant.of("escalation", ""),
                statuses=query.statuses if closed and query.statuses != CLOSED else (),
            )

    def _search_texts(self, escalation_keys: list[str]) -> list[str | None]:
        connection, escalations = self.scheduler.connection, self.load(escalation_keys)
        run_keys = [connection.keys(each.tenant).run(each.run_id) if each else "" for each in escalations]
        return [
            escalation_search_text(escalation, run.signal if run else None) if escalation else None
            for escalation, run in zip(escalations, states_at(connection, run_keys), strict=True)
        ]

    def _index_older(self) -> None:
        """Add those that release 0.1 closed to their tenants' lists."""
        connection = self.scheduler.connection
        done = connection.keys().fleet("indexed", "closed")
        if connection.call("EXISTS", done):
            return
        for found in batches(keys_like(connection, f"{connection.namespace}:@*:escalation:*")):
            found = [key for key in found if key.split(":")[2] == "escalation"]
            times = connection.batch([("HEXISTS", key, "closed") for key in found])
            older = [key for key, has_time in zip(found, times, strict=True) if not has_time]
            for key, each in zip(older, self.load(older), strict=True):
                if each and each.closed_at:
                    index, at = connection.keys(each.tenant).of("closed"), repr(each.closed_at.timestamp())
                    given = {"field": "closed", "keys": [key], "index": index, "members": [each.id]}
                    connection.script("fill_in", at, over_limit=True, **given)
        connection.batch_over_limit([("SET", done, 1, "EX", LOOK_AGAIN)])

    def resolve(self, keys: Keys, escalation: Escalation, resolution: Resolution) -> Escalation:
        escalation_id, won = escalation.id, False
        while escalation.status == "open" and not won:
            escalation.check(resolution)
            key = keys.of("escalation", escalation_id)
            (won,) = self.scheduler.run(
                "resolve", escalation=key, replicated=True, **_change(escalation, resolution)
            )
            if not won:  # another answer came first, and this one is for the arguments that were read
                seen = escalation.revision if resolution.revision is None else resolution.revision
                escalation, resolution = (
                    self.get(keys, escalation_id),
                    resolution.model_copy(update={"revision": seen}),
                )
        if won:
            return self.get(keys, escalation_id)
        first = escalation.resolution
        how = f"resolved with {first.action} by {first.by or 'someone else'}" if first else escalation.status
        raise Conflict(
            f"Escalation {escalation_id} is closed: it was {how}. See `prao show {escalation.run_id}`."
        )
