"""A run as clients see it."""

from datetime import datetime
from typing import Any, Generic, Literal

from pydantic_core import core_schema
from typing_extensions import TypeVar

from prao.base.errors import InvalidInput, suggest
from prao.base.records import Record
from prao.run.calls import Call
from prao.run.decisions import Decision
from prao.run.signals import Signal

Phase = Literal["perceive", "reason", "act", "observe"]
Ending = Literal["succeeded", "failed", "ignored", "cancelled"]
FailureReason = Literal[
    "limit", "invalid_input", "unknown_agent", "diverged", "aborted", "expired", "error", "not_undone"
]

ENDED = ("succeeded", "failed", "ignored", "cancelled")
STATUSES = ("queued", "running", "waiting", "escalated", *ENDED)


def check_status(status: str | None) -> None:
    if status is not None and status not in STATUSES:
        raise InvalidInput(f'"{status}" is not a status. {suggest(status, STATUSES)}')


class Failure(Record):
    reason: str
    message: str


class Usage(Record):
    """What a run and its children have used."""

    model_calls: int = 0
    tool_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = 0
    """None once a model without a known price has been called."""
    seconds: float = 0
    """Of work, not of waiting."""


Out = TypeVar("Out", default=Any)


class RunId(str, Generic[Out]):
    """A run's id.

    From a job that was submitted to an `Agent` object, it also knows the type of the output.
    """

    output_type: Any = Any

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.str_schema()


class Run(Record, Generic[Out]):
    """One job and what has come of it, as it was when you asked. `Client.get` gives a fresh copy.

    - `id` names the run. `agent`, `tenant` and `key` are those of the job.
    - `agent_version` identifies the definition of the agent that the run follows.
    - `status` is queued, running, waiting or escalated, and in the end succeeded, failed, ignored or
      cancelled.
    - `signal` is the job or event that started it, and `score` is how much that matters, from 0 to 1.
    - `output` is its result. If it failed, `failure` has the reason and a message.
    - `waiting_for` says in words what it waits for, and `escalation_id` names its open escalation.
    - `calls` are its tool calls, and `decisions` are its rulings about the subject.
    - `replans` counts the times that it had to plan again. `usage` is what it has cost.
    - `parent_id` is the run that delegated it, and `children` are the ids of those that it delegated.
    - `files` are the names of its files, which `Client.files` reads.
    - `created_at` and `ended_at` are in UTC.
    """

    id: RunId[Out]
    agent: str
    agent_version: str | None = None
    tenant: str | None = None
    key: str | None = None
    status: str
    signal: Signal
    score: float | None = None
    output: Out = None  # type: ignore[assignment]  # until it has succeeded
    reply: str | None = None
    """What the sender is to be told meanwhile, if the agent gave that as it handed the job to a person."""
    failure: Failure | None = None
    waiting_for: str | None = None
    escalation_id: str | None = None
    replans: int = 0
    decisions: list[Decision] = []
    calls: list[Call] = []
    usage: Usage
    cancelling: str | None = None
    """Who or what has cancelled it, while a step that is under way keeps it from ending."""
    undo_of: str | None = None
    """For an undo, the id of the run whose writes it reverses."""
    undone_by: str | None = None
    """The id of the latest undo of this run. That one's output says what it could reverse."""
    parent_id: str | None = None
    children: list[str] = []
    files: list[str] = []
    created_at: datetime
    ended_at: datetime | None = None


class TraceEntry(Record):
    """One thing that happened in a run.

    `seq` is its place in the trace, `at` is its time, and `phase` is the phase that the run was in. `type`
    says what happened, and `data` has the details.
    """

    seq: int
    at: datetime
    phase: str
    type: str
    data: dict[str, Any] = {}

    @property
    def is_text(self) -> bool:
        """Whether it is of type `text` or `void`, which only a stream has, and not the trace."""
        return self.type in ("text", "void")
