"""The effect ledger: intent before a write, result after it. Quotas are reserved with the intent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from prao.base.values import as_json
from prao.memory.api.memory import MemoryWrite
from prao.memory.redis import write_commands
from prao.run.calls import Intent, Reservation, ToolResult
from prao.store.connection import Connection
from prao.store.keys import Keys
from prao.store.scheduling.leases import Lease
from prao.store.scheduling.scheduler import Scheduler


@dataclass(frozen=True)
class Clearance:
    verdict: Literal["go", "stale", "interrupted", "settled", "over"]
    used: float = 0
    """Of the quota, when that is what stands in the way."""


def _share(run_id: str, call_id: str, reservation: Reservation) -> str:
    return f"{reservation.amount!r} {run_id} {call_id}"


def release(keys: Keys, run_id: str, call_id: str, reservation: Reservation) -> tuple[str, str]:
    """The bucket and the share, for `give_back` in lua/lib/quotas.lua."""
    return keys.of("quota", reservation.bucket), _share(run_id, call_id, reservation)


def failure_name(call_id: str, task_id: str) -> str:
    """Under which the ledger notes that a Celery task has raised.

    That is no result: it may have done its work.
    """
    return f"{call_id}:failed:{task_id}"


def read_result(connection: Connection, run_key: str, call_id: str) -> ToolResult | None:
    stored = connection.call("HGET", f"{run_key}:effects", call_id)
    return ToolResult.model_validate_json(stored) if stored else None


@dataclass(frozen=True)
class Ledger:
    scheduler: Scheduler

    def intend(
        self,
        lease: Lease,
        call_id: str,
        intent: Intent,
        trace: Sequence[Any],
        audit: dict[str, Any],
        messages_read: int | None,
    ) -> Clearance:
        """For a read, only the quota is taken, and nothing is added to the trace."""
        reservation = intent.reservation
        quota = reservation and reservation.model_dump(exclude_none=True) | {
            "bucket": lease.keys.of("quota", reservation.bucket),
            "also": [lease.keys.of("quota", bucket) for bucket in reservation.also],
            "share": _share(lease.run_id, call_id, reservation),
        }
        verdict, *used = self.scheduler.connection.script(
            "intend",
            run=lease.key,
            token=lease.token,
            call=call_id,
            intent=None if intent.effect == "read" else intent.model_dump_json(exclude_defaults=True),
            trace=[as_json(entry) for entry in trace],
            audit=as_json(audit),
            messages=messages_read,
            quota=quota,
            replicated=intent.effect != "read",
            wait=True,
        )
        return Clearance(verdict.decode(), *map(float, used))

    def in_use(self, keys: Keys, reservation: Reservation) -> float:
        """How much of the quota is taken."""
        buckets = [keys.of("quota", each) for each in (reservation.bucket, *reservation.also)]
        return float(
            self.scheduler.connection.script(
                "quota_used", buckets=buckets, per=reservation.per, over_limit=True
            )
        )

    def record_result(
        self,
        lease: Lease,
        call_id: str,
        result: ToolResult,
        *,
        memory: list[MemoryWrite],
        files: dict[str, bytes],
        now: float,
        late: bool = False,
    ) -> None:
        """Record a write's result, together with what the tool remembered and attached."""
        self.scheduler.run(
            "settle",
            result.model_dump_json(),
            *files.values(),
            run=lease.key,
            token=lease.token,
            call=call_id,
            done=result.error is None,
            late=late,
            commands=write_commands.commands_for(lease.keys, lease.run_id, memory, now) if memory else None,
            files=list(files),
            over_limit=True,
            wait=True,
        )

    def record_task(self, run_key: str, name: str, result: ToolResult) -> None:
        """Record what a task of the user's own app came to, and wake its run."""
        given = {"call": name, "done": True, "late": True, "awaited": True, "files": []}
        self.scheduler.run(
            "settle", result.model_dump_json(), run=run_key, token="", over_limit=True, wait=True, **given
        )
