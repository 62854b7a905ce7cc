"""Tool calls: as planned, as recorded, and as clients see them."""

from typing import Any, Literal

from pydantic import computed_field

from prao.agent.tools import Effect
from prao.base.records import Record, Scratch
from prao.base.values import shortened

CallStatus = Literal["done", "replayed", "drafted", "failed", "denied", "uncertain"]
SUCCEEDED = ("done", "replayed")
_WORKER_WENT_SILENT = "its worker went silent during the call"


class Call(Record):
    """One call of a tool in a run.

    - `id` names it within the run, and `step` is the id of the plan's step that made it.
    - `tool` is the tool's name, and `args` are the arguments.
    - `status` is done, replayed (an equal write was already made, so its result was used), drafted (a dry
      run), failed, denied, or uncertain (nobody knows whether it happened).
    - `result` is what the tool returned, and `error` says why it failed or was denied.
    """

    id: str = ""
    step: str | None = None
    tool: str
    args: dict[str, Any] = {}
    status: str
    result: Any = None
    error: str | None = None
    approvers: list[str] = []
    """The people who approved it."""
    code: str | None = None
    """A hash of the tool's code that ran, which tells calls before a deploy from those after it."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        """Whether the call took effect: its status is done or replayed."""
        return self.status in SUCCEEDED


def spelled(tool: str, args: dict[str, Any], limit: int = 200) -> str:
    """A call in one line, as in code."""
    return f"{tool}({shortened(', '.join(f'{name}={value!r}' for name, value in args.items()), limit)})"


class StoredValue(Record):
    """A value that is held in place while it is small, and beside the run under `name` when it is not."""

    value: Any = None
    name: str | None = None
    head: str = ""
    size: int = 0
    """Of the value as JSON, where it is kept beside the run."""
    decimals: str = ""
    """Which of its strings were Decimals: see `results.decimals_in`."""
    digest: str = ""
    """Likewise, to tell whether two such values are equal."""


class CallRecord(Record):
    number: int
    step: str | None = None
    tool: str
    args: dict[str, Any] = {}
    status: CallStatus
    result: StoredValue = StoredValue()
    error: str | None = None
    effect: Effect = "read"
    by_model: bool = False
    trusted: bool = False
    """The tool is marked `trusted`."""
    vouched: list[str] = []
    """Values in the result that come from a person, or from another trusted place."""
    checked: list[str] = []
    """The arguments' values that the tool vouches for."""
    planted: list[str] = []
    """For `delegate`: the values that a model had the child write."""
    files: list[str] = []
    """Those that it attached, by the names that a model knows them by."""
    nothing_found: bool = False
    edit: str | None = None
    """What a person changed before approving it, in words."""
    asked: dict[str, Any] | None = None
    """The arguments before that edit."""
    approvers: list[str] = []
    from_model: bool = False
    """A model had a hand in the result."""
    code: str = ""
    """A hash of the tool's code that ran."""
    reuses: int | None = None
    """The number of the call whose result it took, after the run had started over."""

    @property
    def id(self) -> str:
        return f"c{self.number}"

    def public(self, result: Any) -> Call:
        shared = self.model_dump(include={"step", "tool", "args", "status", "error", "approvers"})
        return Call(id=self.id, result=result, code=self.code or None, **shared)

    def line(self, limit: int = 160) -> str:
        detail = self.error or self.result.head or self.result.value
        said = "" if detail is None else f": {' '.join(shortened(detail, limit).split())}"
        return f"{spelled(self.tool, self.args, limit)} {self.status}{said}"


class Outcome(Record):
    """How a step went, as `steps.ID` reads it."""

    status: CallStatus | Literal["skipped"]
    result: StoredValue = StoredValue()
    error: str | None = None
    by_model: bool = False
    """A model had a hand in the result, so a target taken from it counts as the model's choice."""
    informs: bool = False
    """Its error is news for the model that chose the call, and no divergence."""
    nothing_found: bool = False
    edit: str | None = None
    at: float = 0
    """When it came, for a Python playbook's `now`."""


class Reservation(Record):
    """A call's share of a quota."""

    bucket: str
    amount: float
    limit: float | None
    """None once a person has allowed the call to go over."""
    per: float | None
    also: list[str] = []
    """Buckets in which release 0.1 may have counted the same owner, under another spelling."""


class Intent(Record):
    """Written to the ledger before a write, so that a crash leaves a question and never a gap."""

    args: dict[str, Any]
    effect: Effect
    at: float
    authority: str
    """The rule that allows it, or who approved."""
    reservation: Reservation | None = None
    may_repeat: bool = True
    """An idempotent tool has retries left."""
    ended: bool = False
    """The function is known to have returned or raised, so it cannot land later."""
    why: str = _WORKER_WENT_SILENT
    """Why it has no result. The default is what a later step must assume."""

    @property
    def is_in_doubt(self) -> bool:
        return self.why != _WORKER_WENT_SILENT


class ToolResult(Record):
    """What is known to have come of a call. With an error, nothing happened."""

    result: Any = None
    error: str | None = None
    decimals: str = ""
    """As for `Kept`."""
    nothing_found: bool = False
    """The error is an answer: the tool looked, and there is none."""
    files: list[str] = []
    """The names of those that it attached."""

    @property
    def status(self) -> CallStatus:
        return "done" if self.error is None else "failed"


class Approval(Record):
    args: dict[str, Any]
    over_quota: bool = False
    by: str | None = None
    """None while it is only asked for."""
    others: list[str] = []
    """Those who approved before `by`, where it takes several."""

    @property
    def approvers(self) -> list[str]:
        return [*self.others, self.by] if self.by else []


class Correction(Record):
    """That a person has edited or rejected a call to these targets."""

    tool: str
    targets: dict[str, Any]
    what: str


class Pending(Scratch):
    """A call whose arguments are filled in, and which has not been observed yet."""

    number: int
    step: str | None = None
    tool: str
    args: dict[str, Any] = {}
    expect: str | bool | None = None
    confidence: float | None = None
    tolerant: bool = False
    """`on_error: continue`."""
    deniable: bool = False
    """`on_denied: continue`."""
    item: int | None = None
    """Its place in a `for_each` over this one step."""
    by_model: bool = False
    """A model chose the call itself."""
    chosen: list[str] = []
    """The arguments that a model had a hand in."""
    identity: str = ""
    """For a Python playbook: a fingerprint of what it awaited."""
    since: float | None = None
    """When a wait in a `gather` began, or a Celery task that reads was sent."""

    counted: bool = False
    cleared: bool = False
    """A meta tool has passed the guards, and is under way."""
    tries: int = 0
    approval: Approval | None = None
    edit: str | None = None
    asked: dict[str, Any] | None = None
    intent: Intent | None = None
    """Set while it is not known whether the write happened."""
    absent_at: float = 0
    """When a person last said that it had not happened."""
    reservation: Reservation | None = None
    until: float | None = None
    looked: float | None = None
    """How far a wait has read the event log."""
    child: str | None = None
    wrote: bool = False
    """For a `solve`: its model made a write."""
    adopted: bool = False
    """The child was started by an earlier call, which has counted what it spent."""
    outcome: Outcome | None = None

    @property
    def id(self) -> str:
        return f"c{self.number}"

    @property
    def approvers(self) -> list[str]:
        return self.approval.approvers if self.approval else []

    def record(self, status: CallStatus, **fields: Any) -> CallRecord:
        planned = {"number": self.number, "step": self.step, "tool": self.tool, "args": self.args}
        decided = {"edit": self.edit, "asked": self.asked, "approvers": self.approvers}
        return CallRecord(status=status, by_model=self.by_model, **planned | decided | fields)

    def in_doubt(self) -> CallRecord:
        assert self.intent
        error = f"It is not known whether this happened: {self.intent.why}"
        return self.record("uncertain", args=self.intent.args, error=error, effect=self.intent.effect)

    def survives(self, outcome: Outcome) -> bool:
        """Whether the plan goes on after this outcome."""
        return not outcome.error or self.tolerant or (self.deniable and outcome.status == "denied")

    def again(self, number: int) -> "Pending":
        """The same step as a new call."""
        planned = {"step", "tool", "args", "expect", "confidence", "tolerant", "item", "by_model", "chosen"}
        return Pending(number=number, **self.model_dump(include=planned), deniable=self.deniable)
