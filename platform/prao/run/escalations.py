"""What goes to a person, and what the person may do about it."""

from datetime import datetime
from typing import Any, Literal, get_args

from pydantic import Field

from prao.base.errors import InvalidInput
from prao.base.records import Record
from prao.base.schemas import Schema, schema_mismatch
from prao.base.values import as_json
from prao.run.calls import Call

Reason = Literal[
    "approval",
    "question",
    "uncertain",
    "breaker",
    "stuck",
    "handoff",
    "crashed",
    "limit",
    "no_model",
    "no_worker",
    "changed",
]

REASONS: tuple[str, ...] = get_args(Reason)

EXPIRED = "expire"
"""The action that a run is told of when nobody has answered in time."""

_ACTIONS = {
    "approval": ["approve", "reject"],
    "question": ["answer"],
    "uncertain": ["happened", "did_not_happen"],
}


def actions_for(reason: Reason) -> list[str]:
    return [*_ACTIONS.get(reason, ["retry", "finish"]), "abort"]


class Resolution(Record):
    action: str
    by: str | None = None
    at: datetime
    note: str | None = None
    value: Any = None
    args: dict[str, Any] | None = None
    others: list[str] = []
    """Those who approved the same arguments before `by`. If they were edited, the first is the editor."""
    revision: int | None = None
    """The escalation's `revision` that the person saw."""
    latest: bool = False
    """For a retry: start over on today's definition."""


class Escalation(Record):
    """Something that a run needs a person for. `Client.resolve` answers it.

    - `id` names it. `run_id`, `agent` and `tenant` say who is asking.
    - `reason` is its kind, such as `approval` or `question`, and `summary` says in words what is needed.
    - `call` is the call to approve, or the write whose outcome is not known.
    - `question` is what the agent asked, and `choices` are the answers that it offered.
    - `actions` are what a person may do about it, and `resolution` is what they did.
    - `created_at` is when it was opened, and `expires_at` is when it closes if nobody answers.
      `closed_at` is when it did close.
    """

    id: str
    run_id: str
    agent: str
    tenant: str | None = None
    status: str = "open"
    """open, resolved, expired, or withdrawn because the run no longer needs the answer."""
    reason: str
    summary: str
    need: str = ""
    """The end of the summary: what is missing, without what was tried."""
    reply: str | None = None
    """What the sender is told meanwhile."""
    call: Call | None = None
    question: str | None = None
    choices: list[Any] | None = None
    answer_schema: Schema | None = Field(default=None, alias="schema")
    """What `value` must follow or, for an approval, the arguments."""
    actions: list[str]
    parked_runs: int = 0
    """If it is about many runs that wait for a worker or a model, how many they were.

    `run_id` is the oldest.
    """
    approvals_needed: int = 1
    """How many different people must approve."""
    approvers: list[str] = []
    """The names of those who may. If it is empty, anyone may."""
    approvals: list[Resolution] = []
    """Those given so far to the arguments that `call` now has."""
    proposed: dict[str, Any] | None = None
    """While it is open after an approver's edit: the arguments as the agent first proposed them."""
    revision: int = 0
    """How often the arguments have been edited while it was open."""
    reads_notes: bool = True
    """Whether a model will read the answer's `note`. If not, it is only kept for the record."""
    rejection_ends_run: bool = False
    """For an approval: nothing could find another way, so that `reject` ends the run as failed."""
    priority: float
    """From 0 to 1. The inbox lists the highest first, then the oldest."""
    created_at: datetime
    expires_at: datetime | None = None
    closed_at: datetime | None = None
    resolution: Resolution | None = None
    notify: list[dict[str, Any]] = []
    """Who is to be told of it: `{"slack": channel}`, perhaps with `approvers`, or `{"email": address}`."""
    notified: list[dict[str, str]] = []
    """Those who have been, each with the message's `channel` and `ts`, or its `message_id`."""

    @property
    def schema(self) -> Schema | None:  # type: ignore[override]
        """The JSON Schema that an answer's value must follow or, for an approval, the arguments."""
        return self.answer_schema

    @property
    def tally(self) -> str:
        """How far an approval by several people has got, as in `1 of 2 approvals (ann)`."""
        names = ", ".join(str(each.by) for each in self.approvals)
        return f"{len(self.approvals)} of {self.approvals_needed} approvals" + (
            f" ({names})" if names else ""
        )

    def check(self, resolution: Resolution) -> None:
        """Raise InvalidInput if `resolution` does not answer this escalation, which then stays open."""
        action, value = resolution.action, resolution.value
        fault = None
        if action not in self.actions:
            fault = f'"{action}" does not answer it. Choose from: {", ".join(self.actions)}'
        elif resolution.args is not None:
            edited = (self.call.args if self.call else {}) | resolution.args
            fault = (
                schema_mismatch(edited, self.answer_schema, "args")
                if action == "approve"
                else "args is for approve"
            )
        elif action == "answer" and value is None:
            fault = "an answer needs a value"
        elif action == "answer" and self.choices and value not in self.choices:
            fault = f"the value must be one of {as_json(self.choices)}"
        elif action == "happened" and value is None and (self.answer_schema or {}).get("required"):
            needed = ", ".join((self.answer_schema or {})["required"])
            fault = f"the run goes on from the call's result, so give a value that has: {needed}"
        elif action in ("answer", "finish") or (action == "happened" and value is not None):
            fault = schema_mismatch(value, self.answer_schema, "value")
        if fault:
            raise InvalidInput(f"Escalation {self.id} ({self.reason}) is still open: {fault}.")
