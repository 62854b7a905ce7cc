"""What has come due. Every worker sweeps, so there is no beat process and no leader."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from prao.run import priority
from prao.run.escalations import EXPIRED, Resolution
from prao.run.jobs import ticks
from prao.store.registry import Registry, next_tick, timers_of
from prao.store.scheduling.intake import Intake
from prao.store.scheduling.scheduler import Scheduler

_AT_ONCE = 200


@dataclass(frozen=True)
class Sweeper:
    scheduler: Scheduler
    registry: Registry
    intake: Intake
    lease: float

    def sweep(
        self, on_notices: Callable[[], None] | None = None, on_events: Callable[[], None] | None = None
    ) -> bool:
        """Returns whether more is due.

        `on_notices` is called if any wait to be sent, and `on_events` if any wait to be sifted.
        """
        expired = Resolution(action=EXPIRED, at=datetime.now(UTC)).model_dump_json()
        count, now, timers, notices, events = self.scheduler.run(
            "sweep", limit=_AT_ONCE, lease=self.lease, expired=expired, over_limit=True
        )
        if timers and self.intake.capacity.is_short():
            timers = []  # they stay due, and fire once there is room
        for timer, was in zip(timers[::2], timers[1::2], strict=True):
            self._tick(timer.decode(), was.decode(), float(now))
        if notices and on_notices:
            on_notices()
        if events and on_events:
            on_events()
        return bool(count == _AT_ONCE)

    def find_lost(self, grace: float, depths: Mapping[str, int]) -> list[str]:
        """Returns the queues with steps that have stood for a while. Pass their depths next time."""
        given = {"grace": grace, "levels": priority.LEVELS, "depths": depths}
        (waiting,) = self.scheduler.run("find_lost", **given)
        return [queue.decode() for queue in waiting]

    def expire_sooner(self) -> None:
        """Apply today's retention to the runs that ended under a longer one."""
        cursor = None
        while cursor != "0":
            given = {"cursor": cursor or "0", "keep": self.intake.retention}
            cursor = self.scheduler.connection.script("expire_sooner", over_limit=True, **given).decode()

    def next_due(self) -> float | None:
        """The earliest timer, deadline, tick or notice."""
        keys = self.scheduler.connection.keys()
        call: Callable[..., list[bytes]] = self.scheduler.connection.call
        firsts = (
            call("ZRANGE", keys.fleet(name), 0, 0, "WITHSCORES") for name in ("due", "timers", "notices")
        )
        return min((float(first[1]) for first in firsts if first), default=None)

    def _tick(self, timer: str, was: str, now: float) -> None:
        version = self.registry.versions().get(timer.partition(":")[0])
        definition = self.registry.pinned(version, strict=False) if version else None
        trigger = timers_of(definition).get(timer) if definition else None
        if not (definition and trigger):
            self.scheduler.run("tick", timer=timer, was=was)
            return
        again = next_tick(trigger, float(was), now)
        jobs = [self.intake.job(job) | {"item": item} for item, job in ticks(trigger, definition, now)]
        self.scheduler.run(
            "tick", timer=timer, was=was, again=again, overlap=trigger.overlap == "allow", jobs=jobs
        )
