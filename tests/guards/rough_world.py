"""A broker that loses and doubles messages, workers that die or stall, and services that misbehave."""

import json
from copy import copy
from dataclasses import dataclass

from prao import RetryLater, ToolError
from prao.base import fault_points
from prao.store.keys import Keys
from prao.testing import Harness

LEASE = 600
"""Long, so that only the clock that a test moves can end one."""


class RoughHarness(Harness):
    def for_tenant(self, tenant):
        client = copy(self)
        client.tenant, client._keys = tenant, Keys(self._settings.namespace, tenant)
        return client

    def take_steps(self, count):
        """Returns whether the work ran out."""
        return any(not self.step() for _ in range(count))

    def lose_messages(self):
        self._offered.clear()

    def double_messages(self):
        self._offered[:] = sorted(self._offered * 2)

    def take_steps_with(self, mishap, point, count):
        """At the point, the worker `dies`, `stalls` past its lease, or is `overtaken` by its double."""

        def strike():
            del fault_points.armed[point]
            if mishap == "stalls":
                self.pass_time(LEASE)
            self.take_steps(6)

        if mishap in ("dies", "keeps dying"):
            self.crash_at(point, times=1 if mishap == "dies" else 3)
        else:
            fault_points.armed[point] = strike
        for _ in range(count):
            if mishap == "overtaken" and point in fault_points.armed:
                self._offered[:] = sorted(self._offered + self._offered[:1])
            if not self.step() and mishap == "keeps dying":
                self.pass_time(LEASE)
        fault_points.armed.pop(point, None)

    def pass_time(self, seconds):
        """Do a worker's upkeep, twice because both chores allow a grace period, and take no step."""
        for jump in (seconds + 1, LEASE * 0.4):
            self._store.connection.clock_offset += jump
            self._store.sweeper.sweep()
            self._store.sweeper.find_lost(LEASE * 0.1, {self._settings.namespace: len(self._offered)})


@dataclass(frozen=True)
class Write:
    run_id: str
    tool: str
    args: str

    @classmethod
    def of(cls, run_id, tool, args):
        return cls(run_id, tool, json.dumps(args, sort_keys=True))


class Services:
    """Stands in for the shop's writes. What is in `landed` has happened, whatever any run believes."""

    def __init__(self, log):
        self.landed, self.troubles = [], []
        self._log, self._keys = log, set()

    def stand_in(self, tool):
        def call(ctx, **args):
            trouble, key = self.troubles.pop(0) if self.troubles else None, ctx.idempotency_key
            if trouble == "refuses":
                raise ToolError("The service is down.")
            if trouble == "busy":
                raise RetryLater("The service is busy.")
            if trouble != "cut before" and not (tool == "refund" and key in self._keys):
                self._keys.add(key)
                self.landed.append(Write.of(ctx.run_id, tool, args))
                with self._log.open("a") as log:  # where `pay` reconciles
                    log.write(json.dumps({"kind": tool, "key": key}) + "\n")
            if trouble:
                raise ConnectionResetError
            return {"done": True}

        return call
