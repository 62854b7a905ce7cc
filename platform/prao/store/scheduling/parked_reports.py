"""One entry in the inbox for many parked runs, and a person's answer to it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from prao.base.durations import moment
from prao.base.errors import NewerFormat
from prao.base.records import FORMAT, Record
from prao.run.escalations import Escalation, Reason, Resolution
from prao.run.jobs import new_id
from prao.store.inbox import notices
from prao.store.inbox.escalations import Inbox, rank
from prao.store.registry import Registry
from prao.store.scheduling.scheduler import Scheduler


class Need(Record):
    """What a parked run waits for."""

    why: str
    version: str | None = None
    tool: str | None = None
    """A worker that has this tool of the definition with this version."""
    release: tuple[int, ...] = ()
    """A worker of a newer release than this."""
    models: list[str] = []
    """Any of these, which are down."""
    paused: bool = False
    """That its agent is resumed."""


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


class Report(NamedTuple):
    group: str
    """As JSON, a tenant and then an agent, or a model with `true` after it."""
    id: str
    is_open: bool
    answer: Resolution | None


@dataclass(frozen=True)
class Reports:
    scheduler: Scheduler

    def standing(self) -> Iterator[Report]:
        connection = self.scheduler.connection
        for group, id in connection.call("HGETALL", connection.keys().fleet("need-reports")).items():
            key = connection.keys(json.loads(group)[0]).of("escalation", id.decode())
            (found,) = Inbox(self.scheduler).load([key])
            yield Report(
                group.decode(),
                id.decode(),
                bool(found and found.status == "open"),
                found.resolution if found else None,
            )

    def withdraw(self, report: Report) -> None:
        connection = self.scheduler.connection
        home = connection.keys(json.loads(report.group)[0]).home
        connection.script("report_parked", group=report.group, home=home, id=report.id)

    def open(self, group: str, waiting: list[Parked], reason: Reason, why: str) -> None:
        """`why` follows the words "3 runs of support cannot go on"."""
        connection = self.scheduler.connection
        first, count = min(waiting, key=lambda each: each.since), sum(each.runs for each in waiting)
        agents = " and ".join(sorted({each.agent for each in waiting}))
        need = f"{count:,} {'run' if count == 1 else 'runs'} of {agents} cannot go on, {why}"
        keys, registry, now = connection.keys(first.tenant), Registry(connection), connection.now()
        version = first.need.version or registry.versions().get(first.agent)
        recipients = []
        with suppress(NewerFormat):
            recipients = registry.pinned(version, strict=False).agent.escalation.notify if version else []
        escalation = Escalation(
            id=new_id().replace("-", "")[:12],
            run_id=(connection.call("HGET", first.oldest, "id") or b"").decode(),
            agent=first.agent,
            reason=reason,
            summary=need,
            need=need,
            actions=["retry", "abort"],
            parked_runs=count,
            reads_notes=False,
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
