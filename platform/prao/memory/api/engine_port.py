"""What the loop asks of memory. The loop sees no store: it reads through this, and commits its writes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from prao.agent.definitions import Definition
from prao.agent.plans import Playbook
from prao.memory.api.memory import Memory, MemoryWrite
from prao.run.calls import CallRecord
from prao.run.state import RunState
from prao.run.views import Ending


@dataclass(frozen=True)
class Recollection:
    """What memory adds to a prompt, within the agent's budget."""

    sections: dict[str, list[str]] = field(default_factory=dict)
    """Lines by heading, each of them one line of JSON, so that what was stored stays data."""
    unavailable: str | None = None
    """Why some of memory could not be read."""
    untrusted: bool = False
    trace: dict[str, Any] = field(default_factory=dict)
    """What was recalled, with scores."""


@dataclass(frozen=True)
class Action:
    """A call as observed."""

    call: CallRecord
    reasoning: str
    expected: str | None
    met: bool
    """The call worked, and what was expected of it came true."""
    confidence: float | None


class Remembering(Protocol):
    """Methods that return writes make none: the step commits them."""

    def for_call(self, run: RunState, definition: Definition, call_id: str, now: float) -> Memory:
        """`ctx.memory`. Its `writes` are committed with the tool's result."""

    def recollect(
        self, run: RunState, definition: Definition, now: float
    ) -> tuple[Recollection, list[MemoryWrite]]:
        """Never raises for a store that is down."""

    def learned_plan(
        self, run: RunState, definition: Definition
    ) -> tuple[Playbook | None, list[MemoryWrite]]:
        """An accepted plan for this kind of signal, if there is one."""

    def similarity(self, text: str, goals: Sequence[str]) -> float:
        """To the nearest goal. Raises Unavailable."""

    def observed(
        self, run: RunState, definition: Definition, action: Action, now: float
    ) -> list[MemoryWrite]:
        """The episode, and the score of a stated confidence."""

    def ended(
        self,
        run: RunState,
        definition: Definition,
        status: Ending,
        pending: Sequence[MemoryWrite],
        now: float,
    ) -> list[MemoryWrite]:
        """What follows from a run's outcome: procedures' confidence, reflection, learning a plan.

        `pending` are the writes of this last step, which are not committed yet.
        """
