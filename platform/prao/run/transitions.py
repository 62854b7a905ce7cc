"""What a step comes to. All of a Transition is committed at once, or none of it."""

from collections import defaultdict
from copy import copy
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from prao.memory.records.writes import MemoryWrite
from prao.run.calls import CallRecord, Reservation, StoredValue
from prao.run.decisions import Decision
from prao.run.escalations import Escalation
from prao.run.jobs import Job
from prao.run.signals import Event
from prao.run.spending import NOTHING, Spending
from prao.run.state import RunState
from prao.run.views import Ending, Failure, Phase


@dataclass(frozen=True)
class _Next:
    phase: Phase
    """The phase of the run's next step: for a run that has ended, of the one that `retry` takes."""
    _: KW_ONLY
    waiting_for: str = ""
    yields: bool = False
    """A new message in the conversation takes precedence."""


@dataclass(frozen=True)
class Go(_Next):
    """On at once, or after a back-off."""

    after: float = 0


@dataclass(frozen=True)
class Watch:
    """A place in the event log. Anything newer wakes the run."""

    type: str
    subject: str | None
    after: float
    filter: str | None = None
    """Narrows which events do. store/scheduling/sifting.py reads it."""


@dataclass(frozen=True)
class Sleep(_Next):
    """Hold no worker until a time, an event or the end of the last child."""

    until: float | None = None
    watch: Watch | None = None
    children: bool = False
    effects: tuple[str, ...] = ()
    """Entries of the ledger, any of which wakes the run."""


@dataclass(frozen=True)
class Escalate(_Next):
    escalation: Escalation


@dataclass(frozen=True)
class End(_Next):
    status: Ending
    failure: Failure | None = None
    output: StoredValue | None = None
    why: str | None = None


Next = Go | Sleep | Escalate | End


@dataclass
class Changes:
    """What a step adds beside the run's own state."""

    trace: list[tuple[float, Phase, str, dict[str, Any]]] = field(default_factory=list)
    calls: dict[int, CallRecord] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    children: list[Job] = field(default_factory=list)
    memory: list[MemoryWrite] = field(default_factory=list)
    decisions: dict[str, Decision | None] = field(default_factory=dict)
    """For the subject's log, by key. None removes a ruling that was merged into another."""
    released: list[tuple[str, Reservation]] = field(default_factory=list)
    """Shares of quotas to give back, each with its call's id."""
    cached: list[tuple[str, Any, float]] = field(default_factory=list)
    """Results to cache: fingerprint, result, seconds."""
    said: list[dict[str, str]] | None = None
    """For the conversation's history, as one of its runs ends."""
    threshold: float | None = None
    spent: Spending = NOTHING
    counts: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """For `stats`."""

    def copy(self) -> "Changes":
        return Changes(**{name: copy(part) for name, part in vars(self).items()})


@dataclass(frozen=True)
class Transition:
    run: RunState
    next: Next
    changes: Changes
    now: float
    queue: str | None = None
    """Of the next step, where that may differ from this one's. It is empty for the default queue."""
