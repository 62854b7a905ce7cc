"""Runs that cannot go on, for want of code or of a model, or under a pause. They cost nothing meanwhile."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from prao.base.durations import format_duration
from prao.base.values import as_json, fingerprint
from prao.store.scheduling.breakers import Breaker, Breakers
from prao.store.scheduling.leases import Lease
from prao.store.scheduling.parked_reports import Need, Parked, Report, Reports
from prao.store.scheduling.pauses import Pauses
from prao.store.scheduling.scheduler import Scheduler

__all__ = ["Need", "Parked", "Parking"]

_AT_ONCE = 500


@dataclass(frozen=True)
class Parking:
    scheduler: Scheduler
    patience: float
    """How long runs wait for a worker before a person is told."""
    model_patience: float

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
        """Wake the runs that can go on, and tell a person of those that have waited long.

        `can_take` says whether the caller has the code that some runs lack.
        """
        connection, reports = self.scheduler.connection, Reports(self.scheduler)
        parked, groups = self.parked(), defaultdict[str, list[Parked]](list)
        standing = list(reports.standing())
        if not (parked or standing):
            return
        breakers, now = Breakers(connection).all(), connection.now()
        self.wake_resumed(parked)
        for each in (each for each in parked if not each.need.paused):
            if each.need.models:
                groups[as_json([each.tenant, each.need.models[0], True])].append(each)
            elif can_take(each):
                self._wake(each)
            else:
                groups[as_json([each.tenant, each.agent])].append(each)
        for report in standing:
            self._follow_up(report, groups.pop(report.group, []), breakers)
        for each in (each for each in parked if each.need.models):
            self._wake(
                each, _share_to_wake([breakers.get(model, Breaker()) for model in each.need.models], now)
            )
        for group, waiting in groups.items():
            self._report_if_overdue(group, waiting, breakers, now)

    def wake_resumed(self, parked: list[Parked]) -> None:
        if any(each.need.paused for each in parked):
            pauses = Pauses(self.scheduler.connection).all()
            for each in parked:
                if each.need.paused and not any(pause.covers(each.agent, each.tenant) for pause in pauses):
                    self._wake(each)

    def next_due(self) -> float | None:
        """When `tend` may next wake a run that waits for a model."""
        models = {model for each in self.parked() for model in each.need.models}
        if not models:
            return None
        breakers, soon = Breakers(self.scheduler.connection).all(), self.scheduler.connection.now() + 1
        return max(soon, min(breakers.get(model, Breaker()).probe_at for model in models))

    def _follow_up(self, report: Report, waiting: list[Parked], breakers: dict[str, Breaker]) -> None:
        _, name, *is_model = json.loads(report.group)
        if report.answer and is_model:
            Breakers(self.scheduler.connection).renew(name)
        for each in waiting if report.answer else ():
            if report.answer and report.answer.action == "abort":
                lack = "Its model was down" if is_model else "No worker could take it"
                self._cancel(each, f"{lack}, and {report.answer.by or 'a person'} aborted it.")
            elif not is_model:
                self._wake(each)
        # While a lone run is out as the probe, none is parked, and the outage is not over.
        goes_on = breakers.get(name, Breaker()).opened if is_model else waiting
        if not (goes_on and report.is_open):
            Reports(self.scheduler).withdraw(report)

    def _report_if_overdue(
        self, group: str, waiting: list[Parked], breakers: dict[str, Breaker], now: float
    ) -> None:
        reports, models = Reports(self.scheduler), waiting[0].need.models
        unwanted = "If they are no longer wanted, abort: that cancels them."
        if models:
            down = [breakers.get(model, Breaker()) for model in models]
            if now - max(each.opened or now for each in down) >= self.model_patience:
                why = (
                    f"because {models[0]} has been down for {format_duration(self.model_patience)}. "
                    f"{down[0].why} They go on by themselves when it is back. Retry tries it now. {unwanted}"
                )
                reports.open(group, waiting, "no_model", why)
        elif now - min(each.since for each in waiting) >= self.patience:
            needs = " Or: ".join(dict.fromkeys(each.need.why.rstrip(".") + "." for each in waiting[:3]))
            why = (
                f"and no worker has come in {format_duration(self.patience)}. What is missing is {needs} "
                f"Start such a worker, and they go on by themselves. {unwanted}"
            )
            reports.open(group, waiting, "no_worker", why)

    def _wake(self, parked: Parked, most: int | None = None) -> None:
        count = parked.runs if most is None else min(most, parked.runs)
        for woken in range(0, count, _AT_ONCE):
            self.scheduler.run("unpark", need=parked.id, limit=min(_AT_ONCE, count - woken))

    def _cancel(self, parked: Parked, why: str) -> None:
        connection = self.scheduler.connection
        for run in connection.call("ZRANGE", connection.keys().fleet("need", parked.id), 0, -1):
            self.scheduler.run("cancel", run=run.decode(), why=why)


def _share_to_wake(breakers: list[Breaker], now: float) -> int:
    """One run to probe with. Once a model is back, twice as many each second, so as not to fell it again."""
    working = [each for each in breakers if not each.opened]
    if not working:
        return int(any(each.probe_at <= now for each in breakers))
    return int(2 ** min(20, 1 + now - min(each.closed for each in working)))
