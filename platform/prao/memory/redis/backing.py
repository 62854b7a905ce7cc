"""What `Memory` stands on: Redis for what lives there, and `Stores` for episodes and facts."""

from collections.abc import Sequence
from contextlib import suppress

from prao.base.errors import Unavailable
from prao.memory.api.lists import ListStore
from prao.memory.records.calibration import Calibration
from prao.memory.records.procedures import Procedure, ReviewDecision
from prao.memory.records.questions import LANES, Flush, Lane, Stores
from prao.memory.records.scope import MemoryScope
from prao.memory.records.writes import MemoryWrite
from prao.memory.redis import forgetting
from prao.memory.redis.calibration import calibration
from prao.memory.redis.lists import Lists
from prao.memory.redis.procedures import Procedures
from prao.memory.redis.write_commands import commands_for
from prao.run.decisions import Decision
from prao.store.capacity import Capacity
from prao.store.connection import Connection
from prao.store.runs.decisions import subject_decisions

_AT_ONCE = 256
_LANE_OF: dict[str, Lane] = {"episode": "episodes", "remove": "episodes", "fact": "facts"}


class MemoryBacking:
    def __init__(self, connection: Connection, stores: Stores, scope: MemoryScope) -> None:
        self.scope, self.stores = scope, stores
        self._connection, self._keys = connection, connection.keys(scope.tenant)
        self.lists: ListStore = Lists(connection, self._keys)
        self._room = Capacity(connection)
        self._procedures = Procedures(connection, self._keys, scope.agent)

    def now(self) -> float:
        return self._connection.now()

    def spaces(self) -> list[str]:
        known = forgetting.known_spaces(self._connection, self._keys) if self.scope.share else []
        return self.scope.readable(known)

    def apply(self, writes: Sequence[MemoryWrite]) -> None:
        """In batches, each stored before the next is sent, so that a bulk load does not pile up in Redis."""
        for start in range(0, len(writes), _AT_ONCE):
            batch = writes[start : start + _AT_ONCE]
            if any(write.kind != "remove" for write in batch):
                self._room.check()
            self._connection.batch(commands_for(self._keys, "", batch, self.now()))
            for lane in {_LANE_OF[write.kind] for write in batch if write.kind in _LANE_OF}:
                _flush(self.stores, lane, self.scope.tenant, [self.scope.space])

    def procedures(self, reader: str | None) -> list[Procedure]:
        return self._procedures.read(reader)

    def review_procedure(self, id: str, verdict: ReviewDecision) -> Procedure:
        if verdict == "retire":
            return self._procedures.retire(id)
        return self._procedures.accept(id, for_all_subjects=verdict == "accept_for_all_subjects")

    def calibration(self) -> list[Calibration]:
        return calibration(self._connection, self._keys, self.scope.agent)

    def decisions(self, subject: str) -> list[Decision]:
        return subject_decisions(self._connection, self._keys, self.scope.agent, subject)

    def forget(self, run_id: str) -> None:
        spaces = forgetting.forget(self._connection, self.scope, run_id)
        for lane in LANES:
            _flush(self.stores, lane, self.scope.tenant, spaces)


def erase(connection: Connection, stores: Stores, tenant: str | None, subject: str) -> None:
    if spaces := forgetting.erase(connection, connection.keys(tenant), subject):
        for lane in LANES:
            _flush(stores, lane, tenant, spaces)


def _flush(stores: Stores, lane: Lane, tenant: str | None, spaces: list[str]) -> None:
    # The change is safe in the outbox, and no read is answered before it has been made.
    with suppress(Unavailable):
        stores.answer(Flush(lane=lane, tenant=tenant, spaces=spaces))
