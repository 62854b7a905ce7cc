"""Acting on many runs or escalations at once: what would be done, and what was."""

from datetime import datetime
from typing import Any

from prao.base.records import Record
from prao.run.calls import Call

MOST_ITEMS = 10_000
"""In one preview."""


class BulkItem(Record):
    """One run or escalation in a bulk action.

    - `id` is the run's or the escalation's. `run_id`, `agent` and `tenant` say whose it is.
    - `status` is as it was when it was counted or, in a result, once it had been acted on.
    - `about` is a line on what it is: the run's subject and text, or the escalation's summary.
    - `call` is the call that an approval would allow, with all its arguments.
    - `why` says why it was skipped.
    """

    id: str
    run_id: str
    agent: str
    tenant: str | None = None
    status: str
    about: str = ""
    call: Call | None = None
    why: str | None = None


class BulkPreview(Record):
    """What a bulk action would do. Nothing has changed until `Client.confirm` is given this.

    - `id` names it until `expires_at`.
    - `kind` is `retry`, `cancel` or `resolve`, and `action` is the answer that `resolve` would give.
      `latest` is true if a retry would start each run over, on today's definition.
    - `items` would be acted on, and `count` is how many they are. Nothing else will be.
    - `skipped` match too, but would be left alone. Each says `why`.
    - `more` is true if even more match than the 10,000 that one preview holds.
    - `all_tenants` is true if it crosses tenants.
    """

    id: str
    kind: str
    action: str | None = None
    latest: bool = False
    count: int
    items: list[BulkItem]
    skipped: list[BulkItem]
    more: bool = False
    all_tenants: bool = False
    expires_at: datetime


class BulkResult(Record):
    """What came of a bulk action: the items that were `done`, and those `skipped`, each with `why`."""

    done: list[BulkItem]
    skipped: list[BulkItem]


class Counted(Record):
    """An item, as it is stored until it is confirmed. It holds nothing of a subject's."""

    item: BulkItem
    version: str = ""
    """Changes if what was shown no longer holds."""


class BulkPlan(Record):
    kind: str
    options: dict[str, Any] = {}
    """The keywords of the client's method."""
    counted: list[Counted]
