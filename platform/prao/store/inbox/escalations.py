"""The inbox: a priority queue of escalations."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from prao.base.errors import Conflict, NotFound
from prao.run.escalations import Escalation, Resolution
from prao.store.connection import check_format
from prao.store.keys import Keys
from prao.store.paging import page, pages
from prao.store.scheduling.scheduler import Scheduler

_FIELDS = ("format", "record", "status", "resolution", "notified")


def rank(escalation: Escalation) -> str:
    """Lowest first: by priority, then by age to the millisecond."""
    return str(
        round((1 - escalation.priority) * 1000) * 4 * 10**12 + int(escalation.created_at.timestamp() * 1000)
    )


def _parse(
    version: bytes, record: bytes, status: bytes, resolution: bytes | None, notified: bytes | None
) -> Escalation:
    check_format(version, "The escalation")
    answer = Resolution.model_validate_json(resolution) if resolution else None
    receipts = [json.loads(line) for line in (notified or b"").splitlines()]
    return Escalation.model_validate_json(record).model_copy(
        update={"status": status.decode(), "resolution": answer, "notified": receipts}
    )


@dataclass(frozen=True)
class Inbox:
    scheduler: Scheduler

    def get(self, keys: Keys, escalation_id: str) -> Escalation:
        fields = self.scheduler.connection.call("HMGET", keys.of("escalation", escalation_id), *_FIELDS)
        if fields[0] is None:
            raise NotFound(f'There is no escalation "{escalation_id}". `prao inbox` lists the open ones.')
        return _parse(*fields)

    def open(self, keys: Keys) -> Iterator[Escalation]:
        for ids in pages(self.scheduler.connection, keys.of("inbox")):
            yield from self._still_open(keys, ids)

    def page(
        self, keys: Keys, cursor: str | None, limit: int, agent: str | None
    ) -> tuple[list[Escalation], str | None]:
        def of_the_agent(ids: list[str]) -> list[bool]:
            if agent is None:
                return [True] * len(ids)
            its_own = {each.id for each in self._still_open(keys, ids) if each.agent == agent}
            return [each in its_own for each in ids]

        ids, following = page(self.scheduler.connection, keys.of("inbox"), cursor, limit, of_the_agent)
        return self._still_open(keys, ids), following

    def _still_open(self, keys: Keys, ids: list[str]) -> list[Escalation]:
        reads = [("HMGET", keys.of("escalation", each), *_FIELDS) for each in ids]
        return [_parse(*fields) for fields in self.scheduler.connection.batch(reads) if fields[2] == b"open"]

    def resolve(self, keys: Keys, escalation_id: str, resolution: Resolution) -> Escalation:
        escalation = self.get(keys, escalation_id)
        won = False
        if escalation.status == "open":
            escalation.check(resolution)
            key = keys.of("escalation", escalation_id)
            (won,) = self.scheduler.run("resolve", escalation=key, resolution=resolution.model_dump_json())
        if won:
            return escalation.model_copy(update={"status": "resolved", "resolution": resolution})
        closed = self.get(keys, escalation_id)
        first = closed.resolution
        how = f"resolved with {first.action} by {first.by or 'someone else'}" if first else closed.status
        raise Conflict(
            f"Escalation {escalation_id} is closed: it was {how}. See `prao show {closed.run_id}`."
        )
