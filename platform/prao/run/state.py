"""A run's working state: all that a step needs in order to go on where the last one stopped.

It is rewritten at every step, so it stays small: calls, trace, large values and files live beside it.
"""

import os
from typing import Any, Literal

from pydantic import Field

from prao.agent.config import Limits
from prao.agent.plans import Step
from prao.base.records import FORMAT, RUN_FORMAT, Record, Scratch
from prao.run.calls import Correction, Outcome, Pending, StoredValue
from prao.run.decisions import Decision
from prao.run.signals import Signal
from prao.run.spending import NOTHING, Spending
from prao.run.transcript import Transcript
from prao.run.views import Failure

Planner = Literal["playbook", "learned", "model", "undo"]


class Loop(Scratch):
    """A `for_each` under way. Its items and their results are kept beside the run, under `name`."""

    name: str
    size: int
    by_model: bool = False
    tolerant: bool = False
    item: int = 0
    at: int = 0
    outcomes: dict[str, Outcome] = {}
    """Of this item's steps."""
    error: str | None = None
    drafted: bool = False
    results_by_model: bool = False


class Cursor(Scratch):
    at: int = 0
    loops: list[Loop] = []


def _new_epoch() -> str:
    return os.urandom(6).hex()


class FlowState(Scratch):
    """How far a Python playbook has got. What each of its awaits came to is in a journal beside the run."""

    epoch: str
    """Changes whenever part of the journal is dropped, which makes every cached function useless."""
    began: float
    has_model: bool
    position: int = 0
    """How many awaits the journal has."""
    checkpoint: int = 0
    """As `RunState.checkpoint`, or else the await whose failure the playbook did not catch."""
    messages: list[tuple[int, int]] = []
    """From which position on the playbook has seen how many of a conversation's messages."""
    by_model: bool = False
    """It has been given something that a model had a hand in."""

    @classmethod
    def begin(cls, now: float, has_model: bool, messages: int) -> "FlowState":
        return cls(epoch=_new_epoch(), began=now, has_model=has_model, messages=[(0, messages)])

    def messages_at(self, position: int) -> int:
        return max(count for since, count in self.messages if since <= position)

    def rewind(self, messages: int) -> None:
        self.epoch, self.position = _new_epoch(), self.checkpoint
        self.messages = [
            *(each for each in self.messages if each[0] < self.position),
            (self.position, messages),
        ]


class Outer(Scratch):
    """The fields of `RunState` that a `solve` takes over, as they were."""

    planner: Planner | None = None
    plan: list[Step] = []
    literal: bool = False
    transcript: Transcript | None = None
    cursor: Cursor = Field(default_factory=Cursor)
    checkpoint: Cursor = Field(default_factory=Cursor)
    setbacks: list[str] = []
    cycle_replans: int = 0
    cycle_start: int = 0


class Solving(Scratch):
    """A `solve` under way. The model plans meanwhile, and the playbook waits in `outer`."""

    call: Pending
    """Less its arguments, which may be large and are kept beside the run."""
    tools: list[str]
    model_calls: int
    """How many are left."""
    tool_calls: int
    writes: int
    """How many the run had made before."""
    outer: Outer


class Root(Record):
    """The run at the top of a child's family, whose budget all of them share."""

    id: str
    limits: Limits


class RunState(Scratch):
    id: str
    agent: str
    version: str | None = None
    tenant: str | None = None
    key: str | None = None
    parent_id: str | None = None
    root: Root | None = None
    traceparent: str | None = None
    """The span of whoever submitted it."""
    signal: Signal = Field(exclude=True)
    """Stored apart, because it can be large and never changes."""
    messages_read: int = 0
    messages_kept: int = 0
    """How many, the first included, are in the conversation's history."""
    earlier: list[str] = []
    """The ids of the conversation's earlier runs, oldest first."""
    score: float | None = None
    tainted: bool = False
    """The run has read untrusted text."""

    planner: Planner | None = None
    plan: list[Step] = []
    """Empty for a playbook, whose steps are in the definition."""
    planned_output: Any = None
    """The template of a learned plan's output."""
    literal: bool = False
    """The plan is a model's native tool calls, whose arguments hold no expressions."""
    reasoning: str = ""
    last_plan: str = ""
    """How far the plan before this one got, until the model has been told."""
    transcript: Transcript | None = None
    cursor: Cursor = Field(default_factory=Cursor)
    checkpoint: Cursor = Field(default_factory=Cursor)
    """Just past the last step that changed something. A playbook that must think again starts here."""
    loops_begun: int = 0
    batch: list[Pending] = []
    outcomes: dict[str, Outcome] = {}
    calls: int = 0
    flow: FlowState | None = None
    solving: Solving | None = None
    starts_over: bool = False
    """It goes back to the top on today's definition, as soon as no write is in doubt."""
    unmatched: dict[str, list[int]] = {}
    """By tool, the numbers of the calls that were made before it went back, and not yet asked for again."""

    decisions: list[Decision] = []
    notes: list[str] = []
    guidance: list[str] = []
    setbacks: list[str] = []
    """The latest divergences."""
    diverged: bool = False
    """The last divergence has not been planned around yet."""
    draft: StoredValue | None = None
    """An answer that has passed its checks, and that the final model is to write."""

    replans: int = 0
    cycle_replans: int = 0
    cycle_start: int = 0
    """The number of the last call before this decision cycle."""
    diverged_since_wait: bool = Field(default=False, alias="shaken")
    corrected: bool = False
    """A person has edited, rejected or guided."""
    corrections: list[Correction] = []
    looked_up: list[str] = []
    """Fingerprints of the targets that a model has had its one chance to look up."""

    waits: int = 0
    consumed: list[str] = []
    """The events that waits have taken."""
    writes: int = 0
    writes_marked: int = 0
    """How many of them are marked by their canonical arguments, which release 0.1 did not do."""
    written: list[str] = []
    """The tools that have written."""

    spent: Spending = NOTHING
    spent_before_renewal: Spending = Field(default=NOTHING, alias="forgiven")
    """What had been spent when the run was last given a fresh allowance."""
    retries: int = 0
    model_tries: int = 0

    escalations: int = 0
    asked: str | None = None
    """The reason of the escalation that the run stopped on."""
    reply: str | None = None
    """What the sender was told when the job was last handed to a person."""
    output: StoredValue | None = None
    vouched: list[str] = []
    """The values in a child's output that its parent can trust."""
    failure: Failure | None = None

    @property
    def format(self) -> int:
        """As low as it can be, so that a fleet in the middle of an upgrade shares most runs."""
        newer = self.transcript or self.corrections or self.reply or self.flow or self.solving
        return RUN_FORMAT if newer or self.starts_over or self.unmatched else FORMAT

    @property
    def in_function(self) -> bool:
        """A Python playbook is choosing the calls."""
        return self.flow is not None and self.planner == "playbook"

    @property
    def unread(self) -> bool:
        return len(self.signal.messages) > self.messages_read

    @property
    def depth(self) -> int:
        """In a chain of emits and delegations."""
        return max(message.origin.depth for message in (self.signal, *self.signal.messages))

    @property
    def model_had_a_hand(self) -> bool:
        return self.spent.model_calls > 0 or self.planner == "learned" or self.signal.by_model

    def next_number(self) -> int:
        self.calls += 1
        return self.calls

    def begin_cycle(self) -> None:
        self.cycle_replans, self.cycle_start = 0, self.calls

    def renew_allowance(self) -> None:
        self.spent_before_renewal, self.root, self.retries = self.spent, None, 0

    def fresh_transcript(self, *, with_calls: bool = False) -> Transcript:
        """An empty one. With `with_calls`, the model will be told of the calls that have been made so far."""
        old = self.transcript or Transcript()
        calls = 0 if with_calls else self.calls
        return Transcript(stored=old.stored, first=old.stored, calls=calls, ceiling=old.ceiling)

    def drop_plan(self) -> None:
        self.plan, self.batch, self.cursor, self.checkpoint = [], [], Cursor(), Cursor()

    def rewind(self) -> None:
        self.batch, self.cursor = [], self.checkpoint.model_copy(deep=True)
        if self.flow:
            self.flow.rewind(self.messages_read)
