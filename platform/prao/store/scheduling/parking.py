"""Runs that no worker can take further. They cost nothing until one comes that can."""

import json
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from prao.base.durations import format_duration, moment
from prao.base.errors import NewerFormat
from prao.base.records import FORMAT, Record
from prao.base.values import as_json, fingerprint
from prao.run.escalations import Escalation
from prao.run.jobs import new_id
from prao.store.inbox import notices
from prao.store.inbox.escalations import Inbox, rank
from prao.store.registry import Registry
from prao.store.scheduling.leases import Lease
from prao.store.scheduling.scheduler import Scheduler

_AT_ONCE = 500


class Need(Record):
    """What a worker must have to take a run's next step."""

    why: str
    version: str | None = None
    tool: str | None = None
    """Of the definition with this version. With none, the run needs a newer release than `release`."""
    release: tuple[int, ...] = ()


class Parked(NamedTuple):
    id: str
    tenant: str | None
    agent: str
    queue: str
    need: Need
    runs: int
    oldest: str
    """The key of the run that has waited longest."""
    since: float


@dataclass(frozen=True)
class Parking:
    scheduler: Scheduler
    patience: float
    """How long runs are parked before a person is told."""

    def park(self, lease: Lease, need: Need) -> None:
        """Give the step back, which does not count as an attempt."""
        record = need.model_dump_json(exclude_defaults=True)
        given = {"waiting_for": need.why, "need": {"id": fingerprint(record), "record": record}}
        self.scheduler.run("leave", run=lease.key, token=lease.token, over_limit=True, wait=True, **given)

    def leave(self, lease: Lease, waiting_for: str, after: float) -> None:
        """Give the step back for any worker, after so many seconds."""
        given = {"waiting_for": waiting_for, "after": after}
        self.scheduler.run("leave", run=lease.key, token=lease.token, over_limit=True, **given)

    def parked(self) -> list[Parked]:
        connection = self.scheduler.connection
        keys, found = connection.keys(), []
        for name, stored in connection.call("HGETALL", keys.fleet("needs")).items():
            runs = keys.fleet("need", name.decode())
            count, first = connection.batch([("ZCARD", runs), ("ZRANGE", runs, 0, 0, "WITHSCORES")])
            tenant, agent, queue, need = json.loads(stored)
            if count:
                where = (name.decode(), tenant or None, agent, queue, Need.model_validate_json(need))
                found.append(Parked(*where, count, first[0].decode(), float(first[1])))
        return found

    def tend(self, can_take: Callable[[Parked], bool]) -> None:
        """Wake the runs that the caller can take, and tell a person of those that nobody has come for."""
        connection = self.scheduler.connection
        groups: dict[str, list[Parked]] = defaultdict(list)
        for each in self.parked():
            if can_take(each):
                self._wake(each)
            else:
                groups[as_json([each.tenant, each.agent])].append(each)
        reports = connection.call("HGETALL", connection.keys().fleet("need-reports"))
        for group, escalation_id in ((name.decode(), value.decode()) for name, value in reports.items()):
            keys = connection.keys(json.loads(group)[0])
            status = connection.call("HGET", keys.of("escalation", escalation_id), "status")
            waiting = groups.pop(group, [])
            if status == b"resolved":
                answer = Inbox(self.scheduler).get(keys, escalation_id).resolution
                for each in waiting:
                    if answer and answer.action == "abort":
                        self._cancel(
                            each, f"No worker could take it, and {answer.by or 'a person'} aborted it."
                        )
                    else:
                        self._wake(each)
            if not (waiting and status == b"open"):
                connection.script("report_parked", group=group, home=keys.home, id=escalation_id)
        for group, waiting in groups.items():
            if connection.now() - min(each.since for each in waiting) >= self.patience:
                self._report(group, waiting)

    def _wake(self, parked: Parked) -> None:
        for _ in range(0, parked.runs, _AT_ONCE):
            self.scheduler.run("unpark", need=parked.id, limit=_AT_ONCE)

    def _cancel(self, parked: Parked, why: str) -> None:
        connection = self.scheduler.connection
        for run in connection.call("ZRANGE", connection.keys().fleet("need", parked.id), 0, -1):
            self.scheduler.run("cancel", run=run.decode(), why=why)

    def _report(self, group: str, waiting: list[Parked]) -> None:
        connection = self.scheduler.connection
        first, count = min(waiting, key=lambda each: each.since), sum(each.runs for each in waiting)
        needs = " Or: ".join(dict.fromkeys(each.need.why.rstrip(".") + "." for each in waiting[:3]))
        need = (
            f"{count:,} {'run' if count == 1 else 'runs'} of {first.agent} cannot go on, and no worker has "
            f"come in {format_duration(self.patience)}. What is missing is {needs} Start such a worker, and "
            "they go on by themselves. If they are no longer wanted, abort: that cancels every run of this "
            "agent that waits for a worker."
        )
        keys, registry, now = connection.keys(first.tenant), Registry(connection), connection.now()
        version = first.need.version or registry.versions().get(first.agent)
        recipients = []
        with suppress(NewerFormat):
            recipients = registry.pinned(version, strict=False).agent.escalation.notify if version else []
        escalation = Escalation(
            id=new_id().replace("-", "")[:12],
            run_id=(connection.call("HGET", first.oldest, "id") or b"").decode(),
            agent=first.agent,
            reason="no_worker",
            summary=need,
            need=need,
            actions=["retry", "abort"],
            priority=0.9,
            created_at=moment(now),
            notify=[each.model_dump(exclude_defaults=True) for each in recipients],
        )
        connection.script(
            "report_parked",
            group=group,
            home=keys.home,
            id=escalation.id,
            format=FORMAT,
            record=escalation.model_dump_json(exclude_defaults=True),
            rank=rank(escalation),
            run=first.oldest,
            commands=list(notices.commands(keys, escalation, version or "", now)),
        )
