"""What a `Memory` is given: where it is kept, and who uses it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from prao.memory.api.lists import ListStore
from prao.memory.records.calibration import Calibration
from prao.memory.records.procedures import Procedure, ReviewDecision
from prao.memory.records.questions import Stores
from prao.memory.records.scope import MemoryScope
from prao.memory.records.writes import MemoryWrite
from prao.run.decisions import Decision


class Backing(Protocol):
    """Where one agent's memory is, for one tenant."""

    scope: MemoryScope
    stores: Stores
    lists: ListStore

    def now(self) -> float: ...

    def spaces(self) -> list[str]: ...

    def apply(self, writes: Sequence[MemoryWrite]) -> None: ...

    def procedures(self, reader: str | None) -> list[Procedure]: ...

    def review_procedure(self, id: str, verdict: ReviewDecision) -> Procedure: ...

    def calibration(self) -> list[Calibration]: ...

    def decisions(self, subject: str) -> list[Decision]: ...

    def forget(self, run_id: str) -> None: ...


@dataclass(frozen=True)
class Author:
    """The run, and the call in it, that reads and writes."""

    run_id: str
    call_id: str | None
    """None while the run's prompt is being built."""
    subject: str | None
    untrusted: bool
    now: float
