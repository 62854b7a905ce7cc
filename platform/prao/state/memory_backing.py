"""What `Memory` stands on: Redis for what lives there, and `Stores` for episodes and facts."""

from collections.abc import Sequence
from contextlib import suppress

from prao.domain.calibration import Calibration
from prao.domain.decisions import Decision
from prao.domain.errors import Unavailable
from prao.domain.lists import ListStore
from prao.domain.memory_questions import LANES, Flush, Lane, Stores
from prao.domain.memory_scope import Scope
from prao.domain.memory_writes import MemoryWrite
from prao.domain.procedures import Procedure, Verdict
from prao.state import memory_forgetting
from prao.state.calibration import calibration
from prao.state.connection import Connection
from prao.state.decisions import subject_decisions
from prao.state.lists import Lists
from prao.state.memory_writes import commands_for
from prao.state.procedures import Procedures
from prao.state.room import Room

_AT_ONCE = 256
_LANE_OF: dict[str, Lane] = {"episode": "episodes", "remove": "episodes", "fact": "facts"}


class MemoryBacking:
    def __init__(self, connection: Connection, stores: Stores, scope: Scope) -> None:
        self.scope, self.stores = scope, stores
        self._connection, self._keys = connection, connection.keys(scope.tenant)
        self.lists: ListStore = Lists(connection, self._keys)
        self._room = Room(connection)
        self._procedures = Procedures(connection, self._keys, scope.agent)

    def now(self) -> float:
        return self._connection.now()

    def spaces(self) -> list[str]:
        known = memory_forgetting.known_spaces(self._connection, self._keys) if self.scope.share else []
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

    def review_procedure(self, id: str, verdict: Verdict) -> Procedure:
        if verdict == "retire":
            return self._procedures.retire(id)
        return self._procedures.accept(id, for_all_subjects=verdict == "accept_for_all_subjects")

    def calibration(self) -> list[Calibration]:
        return calibration(self._connection, self._keys, self.scope.agent)

    def decisions(self, subject: str) -> list[Decision]:
        return subject_decisions(self._connection, self._keys, self.scope.agent, subject)

    def forget(self, run_id: str) -> None:
        spaces = memory_forgetting.forget(self._connection, self.scope, run_id)
        for lane in LANES:
            _flush(self.stores, lane, self.scope.tenant, spaces)


def erase(connection: Connection, stores: Stores, tenant: str | None, subject: str) -> None:
    if spaces := memory_forgetting.erase(connection, connection.keys(tenant), subject):
        for lane in LANES:
            _flush(stores, lane, tenant, spaces)


def _flush(stores: Stores, lane: Lane, tenant: str | None, spaces: list[str]) -> None:
    # The change is safe in the outbox, and no read is answered before it has been made.
    with suppress(Unavailable):
        stores.answer(Flush(lane=lane, tenant=tenant, spaces=spaces))
